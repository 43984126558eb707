#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace sennet::runtime {

/// Memory that is needed from layer `first` to layer `last`.
struct Interval {
  uint64_t bytes;
  uint32_t first, last;
  /// Lower ones are placed earlier.
  uint64_t priority;
  uint64_t offset;
  /// The caller's own.
  uint32_t owner;
};

/// Entries of working memory that place_intervals needs.
constexpr size_t placement_workspace(size_t intervals) { return 6 * intervals + 2; }

/// Gives each interval the lowest offset that is free for all its time, and returns the bytes that they span.
/// Reorders `intervals`.
uint64_t place_intervals(std::span<Interval> intervals, uint32_t* workspace);

}  // namespace sennet::runtime

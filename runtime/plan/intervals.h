#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// Packs pieces of memory that are needed at different times into one block. The best packing is too hard to find, so
// this is greedy: one piece after the other, each as low as it fits. It knows nothing of tensors, and allocates
// nothing.
namespace sennet::runtime {

/// Memory that is needed from layer `first` to layer `last`, both included.
struct Interval {
  uint64_t bytes = 0;
  uint32_t first = 0;
  uint32_t last = 0;
  /// Lower ones are placed earlier.
  uint64_t priority = 0;
  /// The result.
  uint64_t offset = 0;
  /// The caller's own. No two may have the same, since it settles ties.
  uint32_t owner = 0;
};

/// Entries of working memory that place_intervals needs: two lists of the intervals, and a binary tree that has up to
/// twice as many leaves.
constexpr size_t placement_workspace(size_t intervals) { return 6 * intervals + 2; }

/// Gives each interval the lowest offset that is free for all its time, and returns the bytes that they span.
/// Leaves `intervals` sorted by `first`.
uint64_t place_intervals(std::span<Interval> intervals, uint32_t* workspace);

}  // namespace sennet::runtime

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "plan/allowance.h"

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
  /// It has its offset already. Such intervals must have the lowest priorities.
  bool is_pinned = false;
};

/// Entries of working memory that a Packing needs: two lists of the intervals, and a binary tree that has up to
/// twice as many leaves.
constexpr size_t placement_workspace(size_t intervals) { return 6 * intervals + 2; }

/// Gives each interval the lowest offset that is free for all its time.
class Packing {
 public:
  /// Sorts `intervals` by `first`. Both arrays must last until the packing is done.
  void start(std::span<Interval> intervals, uint32_t* workspace);
  /// Whether all have their offsets, after placing those that the allowance covers.
  bool go_on(Allowance& allowance);
  /// What the placed intervals span.
  uint64_t bytes() const { return bytes_; }

 private:
  std::span<Interval> intervals_;
  uint32_t* workspace_ = nullptr;
  size_t placed_ = 0;
  uint64_t bytes_ = 0;
  size_t neighbours_in_all_ = 0;
  bool is_crowded_ = false;
};

}  // namespace sennet::runtime

#pragma once

#include <algorithm>
#include <span>

#include "core/memory.h"
#include "platform/assert.h"

namespace sennet::runtime {

/// An entry for each value or layer, in the result of one of the planner's steps. Its size depends only on the asset,
/// so it is allocated once and filled again by each prepare. Unlike a span, a const table has const entries: that is
/// what keeps a step from editing the results of another.
template <class Entry>
class PlanTable {
 public:
  PlanTable() = default;
  PlanTable(const PlanTable&) = delete;
  PlanTable& operator=(const PlanTable&) = delete;

  /// False if there is no memory. The entries last as long as `pool`.
  bool allocate(Pool& pool, size_t count) {
    entries_ = pool.array<Entry>(count);
    size_ = entries_ ? count : 0;
    return entries_ != nullptr;
  }
  void reset() { std::fill(begin(), end(), Entry{}); }

  size_t size() const { return size_; }
  Entry& operator[](size_t index) {
    SENNET_ASSERT(index < size_);
    return entries_[index];
  }
  const Entry& operator[](size_t index) const {
    SENNET_ASSERT(index < size_);
    return entries_[index];
  }

  Entry* begin() { return entries_; }
  Entry* end() { return entries_ + size_; }
  const Entry* begin() const { return entries_; }
  const Entry* end() const { return entries_ + size_; }

 private:
  Entry* entries_ = nullptr;
  size_t size_ = 0;
};

}  // namespace sennet::runtime

#include "plan/intervals.h"

#include <algorithm>
#include <numeric>

namespace sennet::runtime {
namespace {

// Once one interval has this many neighbours, or all together have, the rest are stacked on top. That wastes memory,
// but keeps a very wide graph from taking quadratic time.
constexpr size_t kMostNeighbours = 2048;
constexpr size_t kMostNeighboursInAll = 1 << 25;

/// Neighbours that are found and sorted in one unit of an Allowance.
constexpr int64_t kNeighboursPerUnit = 16;

/// More than any heap gives, and far enough from overflow to add a tensor to.
constexpr uint64_t kMostBytes = uint64_t{1} << 62;

/// Finds the placed intervals that overlap a time. Its leaves are the intervals in the order of their starts, and each
/// node holds the latest end below it, so a search leaves out whatever ends too early or starts too late.
class PlacedIntervals {
 public:
  PlacedIntervals(std::span<const Interval> by_start, uint32_t* nodes) : intervals_(by_start), ends_(nodes) {
    while (leaves_ < by_start.size()) leaves_ *= 2;
  }

  void clear() { std::fill_n(ends_, 2 * leaves_, 0); }

  void add(size_t index) {
    for (size_t node = leaves_ + index; node >= kRoot; node /= 2) {
      ends_[node] = std::max(ends_[node], intervals_[index].last + 1);
    }
  }

  /// Lists their indices in `found`.
  std::span<uint32_t> overlapping(const Interval& during, uint32_t* found) const {
    return {found, collect(during, found, kRoot, 0, leaves_)};
  }

 private:
  /// The children of node n are 2n and 2n + 1.
  static constexpr size_t kRoot = 1;

  /// Searches below `node`, which has `width` leaves from `first_leaf` on. Returns the new end of the list.
  uint32_t* collect(const Interval& during, uint32_t* found, size_t node, size_t first_leaf, size_t width) const {
    if (ends_[node] <= during.first || intervals_[first_leaf].first > during.last) return found;
    if (width == 1) {
      *found = static_cast<uint32_t>(first_leaf);
      return found + 1;
    }
    found = collect(during, found, 2 * node, first_leaf, width / 2);
    return collect(during, found, 2 * node + 1, first_leaf + width / 2, width / 2);
  }

  std::span<const Interval> intervals_;
  /// 1 + the latest `last`, or 0 where nothing is placed.
  uint32_t* ends_;
  size_t leaves_ = 1;
};

/// Ties go by index, so that the result does not depend on the standard library.
void sort_by(std::span<uint32_t> indices, std::span<const Interval> intervals, uint64_t Interval::*key) {
  std::sort(indices.begin(), indices.end(), [&](uint32_t a, uint32_t b) {
    return intervals[a].*key != intervals[b].*key ? intervals[a].*key < intervals[b].*key : a < b;
  });
}

/// The start of the lowest gap between the neighbours that holds `bytes`.
uint64_t lowest_free_offset(uint64_t bytes, std::span<uint32_t> neighbours, std::span<const Interval> intervals) {
  sort_by(neighbours, intervals, &Interval::offset);
  uint64_t offset = 0;
  for (const uint32_t index : neighbours) {
    const Interval& neighbour = intervals[index];
    if (neighbour.offset >= offset + bytes) break;
    offset = std::max(offset, neighbour.offset + neighbour.bytes);
  }
  return offset;
}

}  // namespace

void Packing::start(std::span<Interval> intervals, uint32_t* workspace) {
  *this = {};
  intervals_ = intervals;
  workspace_ = workspace;
  std::sort(intervals.begin(), intervals.end(), [](const Interval& a, const Interval& b) {
    return a.first != b.first ? a.first < b.first : a.owner < b.owner;
  });
  const std::span<uint32_t> order(workspace, intervals.size());
  std::iota(order.begin(), order.end(), 0);
  sort_by(order, intervals, &Interval::priority);
  PlacedIntervals(intervals, workspace + 2 * intervals.size()).clear();
}

bool Packing::go_on(Allowance& allowance) {
  // The workspace holds the order, a list of neighbours, and the tree.
  const size_t count = intervals_.size();
  PlacedIntervals placed(intervals_, workspace_ + 2 * count);
  for (; placed_ < count && !allowance.is_spent(); ++placed_) {
    const uint32_t index = workspace_[placed_];
    Interval& interval = intervals_[index];
    if (interval.is_pinned) {
      placed.add(index);
    } else if (is_crowded_) {
      interval.offset = bytes_;
    } else {
      const std::span<uint32_t> neighbours = placed.overlapping(interval, workspace_ + count);
      interval.offset = lowest_free_offset(interval.bytes, neighbours, intervals_);
      placed.add(index);
      neighbours_in_all_ += neighbours.size();
      is_crowded_ = neighbours.size() > kMostNeighbours || neighbours_in_all_ > kMostNeighboursInAll;
      allowance.spend(1 + std::ssize(neighbours) / kNeighboursPerUnit);
    }
    bytes_ = std::min(std::max(bytes_, interval.offset + interval.bytes), kMostBytes);
  }
  return placed_ == count;
}

}  // namespace sennet::runtime

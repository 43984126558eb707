#include "plan/placement.h"

#include <algorithm>
#include <numeric>

namespace sennet::runtime {
namespace {

/// Finds the placed intervals that overlap a time, in a tree over their starts that holds each subtree's latest end.
struct PlacedIntervals {
  std::span<const Interval> intervals;
  size_t leaves;
  /// 1 + the latest `last`, or 0 where nothing is placed.
  uint32_t* ends;

  void add(size_t index) const {
    for (size_t node = leaves + index; node > 0; node /= 2)
      ends[node] = std::max(ends[node], intervals[index].last + 1);
  }

  uint32_t* collect(const Interval& during, uint32_t* found, size_t node, size_t first_leaf, size_t width) const {
    if (ends[node] <= during.first || intervals[first_leaf].first > during.last) return found;
    if (width == 1) {
      *found = static_cast<uint32_t>(first_leaf);
      return found + 1;
    }
    found = collect(during, found, 2 * node, first_leaf, width / 2);
    return collect(during, found, 2 * node + 1, first_leaf + width / 2, width / 2);
  }
};

/// Once an interval has this many neighbours, or all together have, the rest are stacked, which keeps a very wide graph
/// from taking long.
constexpr ptrdiff_t kMostNeighbours = 2048, kMostInAll = 1 << 25;

}  // namespace

uint64_t place_intervals(std::span<Interval> intervals, uint32_t* workspace) {
  const size_t count = intervals.size();
  std::sort(intervals.begin(), intervals.end(), [](const Interval& a, const Interval& b) {
    return a.first != b.first ? a.first < b.first : a.owner < b.owner;
  });
  uint32_t *order = workspace, *neighbours = workspace + count;
  PlacedIntervals placed = {intervals, 1, workspace + 2 * count};
  while (placed.leaves < count) placed.leaves *= 2;
  std::fill_n(placed.ends, 2 * placed.leaves, 0);
  const auto sort_by = [&](uint32_t* begin, uint32_t* end, uint64_t Interval::*key) {
    std::sort(begin, end, [&](uint32_t a, uint32_t b) {
      return intervals[a].*key != intervals[b].*key ? intervals[a].*key < intervals[b].*key : a < b;
    });
  };
  std::iota(order, order + count, 0);
  sort_by(order, order + count, &Interval::priority);

  uint64_t total = 0;
  bool crowded = false;
  ptrdiff_t all_neighbours = 0;
  for (const uint32_t index : std::span(order, count)) {
    Interval& interval = intervals[index];
    uint32_t* end = crowded ? neighbours : placed.collect(interval, neighbours, 1, 0, placed.leaves);
    interval.offset = crowded ? total : 0;
    all_neighbours += end - neighbours;
    crowded |= end - neighbours > kMostNeighbours || all_neighbours > kMostInAll;
    sort_by(neighbours, end, &Interval::offset);
    for (const uint32_t* other = neighbours;
         other != end && intervals[*other].offset < interval.offset + interval.bytes; ++other) {
      interval.offset = std::max(interval.offset, intervals[*other].offset + intervals[*other].bytes);
    }
    placed.add(index);
    total = std::min(std::max(total, interval.offset + interval.bytes), uint64_t{1} << 62);
  }
  return total;
}

}  // namespace sennet::runtime

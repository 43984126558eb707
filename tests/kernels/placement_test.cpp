#include "plan/intervals.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "support/guarded_memory.h"

namespace sennet::runtime {
namespace {

using Intervals = std::vector<Interval>;

/// Leaves the intervals in the order of their owners.
uint64_t place(Intervals& intervals) {
  const test::GuardedMemory workspace(placement_workspace(intervals.size()) * sizeof(uint32_t));
  Packing packing;
  packing.start(intervals, reinterpret_cast<uint32_t*>(workspace.data()));
  // It rests after every interval.
  Allowance allowance;
  allowance.set(1);
  while (!packing.go_on(allowance)) allowance.set(1);
  std::ranges::sort(intervals, {}, &Interval::owner);
  return packing.bytes();
}

bool collide(const Interval& a, const Interval& b) {
  return a.first <= b.last && b.first <= a.last && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
}

/// Tries each offset in turn.
uint64_t place_by_search(Intervals& intervals) {
  std::ranges::sort(intervals, {}, &Interval::priority);
  uint64_t total = 0;
  for (auto next = intervals.begin(); next != intervals.end(); ++next) {
    next->offset = 0;
    const auto is_in_the_way = [&](const Interval& other) { return collide(*next, other); };
    while (std::any_of(intervals.begin(), next, is_in_the_way)) ++next->offset;
    total = std::max(total, next->offset + next->bytes);
  }
  std::ranges::sort(intervals, {}, &Interval::owner);
  return total;
}

Intervals random_intervals(uint32_t count, uint32_t seed) {
  std::mt19937 random(seed);
  Intervals intervals;
  for (uint32_t i = 0; i < count; ++i) {
    const auto first = static_cast<uint32_t>(random() % 20);
    const auto length = static_cast<uint32_t>(random() % 6);
    const uint64_t bytes = 1 + random() % 9;
    intervals.push_back(
        {.bytes = bytes, .first = first, .last = first + length, .priority = (9 - bytes) * count + i, .owner = i});
  }
  return intervals;
}

TEST_CASE("placement: each interval gets the lowest offset that is free") {
  for (uint32_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    Intervals got = random_intervals(seed % 35, seed);
    Intervals expected = got;
    CHECK(place(got) == place_by_search(expected));
    CHECK(std::ranges::equal(got, expected, {}, &Interval::offset, &Interval::offset));
  }
}

TEST_CASE("placement: smaller tensors fit in a plan when placed in the order of its offsets") {
  for (uint32_t seed = 0; seed < 200; ++seed) {
    Intervals intervals = random_intervals(30, seed);
    const uint64_t reserved = place(intervals);
    std::mt19937 random(seed);
    for (Interval& interval : intervals) {
      interval.priority = interval.offset;
      interval.bytes = random() % (interval.bytes + 1);
    }
    CHECK(place(intervals) <= reserved);
  }
}

TEST_CASE("placement: thousands of tensors that are alive at once do not overlap") {
  Intervals intervals;
  for (uint32_t i = 0; i < 2200; ++i) {
    intervals.push_back({.bytes = 64, .first = i, .last = 5000, .priority = i, .owner = i});
  }
  CHECK(place(intervals) == 2200 * 64);
  std::ranges::sort(intervals, {}, &Interval::offset);
  CHECK((std::ranges::adjacent_find(intervals, collide) == intervals.end()));
}

}  // namespace
}  // namespace sennet::runtime

#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

// The order that the sorting layers share, and a heap and a sort that can rest after any step. The order is total: NaN
// is larger than every number, and ties go by index. So no input can confuse a sort, and any method gives one result.
namespace sennet::runtime {

/// A key whose order as an integer is the order of the numbers. Its complement, ~key, has the reverse order.
inline int64_t sort_key(int64_t value) { return value; }
inline int64_t sort_key(float value) {
  if (std::isnan(value)) return INT32_MAX;
  // A float is a sign and a size. Negating the size also makes the two zeros equal.
  int32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  const int32_t sign = bits >> 31;
  return ((bits & INT32_MAX) ^ sign) - sign;
}

/// The keys of a tensor of float32 or int64.
struct SortKeys {
  const void* values;
  bool holds_floats;

  int64_t operator[](int64_t position) const {
    return holds_floats ? sort_key(static_cast<const float*>(values)[position])
                        : static_cast<const int64_t*>(values)[position];
  }
};

struct SortEntry {
  int64_t key;
  int64_t index;

  /// Keys seldom tie, or else nearly always do, so that branch is foreseen and the comparisons need none.
  bool operator<(const SortEntry& other) const { return key != other.key ? key < other.key : index < other.index; }
};

/// How often `count` things can be halved: the depth of their heap, and the passes of their merge sort.
inline int64_t sort_levels(int64_t count) { return count > 1 ? std::bit_width(static_cast<uint64_t>(count - 1)) : 0; }

/// Puts `entry` at `place` in a heap with its largest entry on top, and moves it down to where it belongs. Doing so
/// with each entry of the first half of a list, from the last to the first, makes it a heap.
void sink_in_heap(SortEntry* heap, int64_t size, int64_t place, SortEntry entry);

/// Sorts by key, and keeps ties in their order. It takes count x sort_levels(count) moves, whatever the keys are.
class MergeSort {
 public:
  /// `entries` has room for twice `count`, and may be filled later.
  MergeSort(SortEntry* entries, int64_t count);

  /// Does at least so many moves, unless the sort ends. At most one more.
  void advance(int64_t moves);
  /// For entries that stand for rows of `width` keys, and hold the first. Orders them as a dictionary orders words. A
  /// step is a move, or the comparison of two keys that tie.
  void advance_rows(int64_t steps, const SortKeys& keys, int64_t width);

  bool done() const { return run_ >= count_; }
  /// Once it is done.
  const SortEntry* sorted() const { return from_; }

 private:
  /// What is left of two sorted runs, or of the place of their merger.
  struct Rest {
    SortEntry* begin;
    SortEntry* end;

    int64_t size() const { return end - begin; }
  };

  void begin_pair(int64_t first);

  SortEntry* from_;
  SortEntry* to_;
  int64_t count_;
  /// The length of the sorted runs in `from_`.
  int64_t run_ = 1;
  int64_t next_pair_ = 0;
  Rest left_ = {};
  Rest right_ = {};
  Rest merged_ = {};
  /// The keys in which the first rows of the two runs are known to tie.
  int64_t tied_keys_ = 0;
};

}  // namespace sennet::runtime

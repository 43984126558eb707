#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "layers/item_tiles.h"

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
inline void sink_in_heap(SortEntry* heap, int64_t size, int64_t place, SortEntry entry) {
  for (int64_t child = 2 * place + 1; child < size; child = 2 * place + 1) {
    if (child + 1 < size) child += static_cast<int64_t>(heap[child] < heap[child + 1]);
    if (heap[child] < entry) break;
    heap[place] = heap[child];
    place = child;
  }
  heap[place] = entry;
}

/// Sorts by key, one digit after the other from the lowest, and keeps ties in their order. It skips the bits in which
/// all keys agree. Its memory needs no initialization.
class RadixSort {
 public:
  /// For the keys of float32 or of int64.
  static int64_t most_work(int64_t count, bool holds_floats);
  /// Does the window's part. `entries` has room for twice `count`, which is above 0. Returns the half that the result
  /// lies in, for the stages that follow.
  const SortEntry* run(WorkWindow& window, SortEntry* entries, int64_t count);

 private:
  static constexpr int kDigitBits = 8;
  static constexpr int kDigitValues = 1 << kDigitBits;

  void survey(const SortEntry* entries, StepRange steps);
  void sort_by_digit(WorkWindow& window, const SortEntry* from, SortEntry* to, int64_t count, int shift);

  int64_t lowest_;
  int64_t highest_;
  uint64_t differing_bits_;
  /// For each value of a digit, first how many keys have it, and then where the next of them goes.
  int64_t places_[kDigitValues];
};

}  // namespace sennet::runtime

#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

// The order that the sorting layers share. It is total: NaN is larger than every number, and ties go by index. So every
// standard library sorts alike, and no input can confuse a sort.
namespace sennet::runtime {

/// A key whose order as an integer is the order of the numbers. Its complement, ~key, has the reverse order.
inline int64_t sort_key(int64_t value) { return value; }
inline int64_t sort_key(float value) {
  if (std::isnan(value)) return INT32_MAX;
  // A float is a sign and a size. Negating the size also makes the two zeros equal.
  int32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits < 0 ? -int64_t{bits & INT32_MAX} : bits;
}

struct SortEntry {
  int64_t key;
  int64_t index;

  bool operator<(const SortEntry& other) const { return key < other.key || (key == other.key && index < other.index); }
};

}  // namespace sennet::runtime

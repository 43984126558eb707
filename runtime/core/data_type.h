#pragma once

#include "sennet/tensor.h"

namespace sennet::runtime {

constexpr bool is_float(DataType type) {
  return type == DataType::float32 || type == DataType::float16 || type == DataType::bfloat16 ||
         type == DataType::float64;
}
constexpr bool is_4_bit(DataType type) { return type == DataType::int4 || type == DataType::uint4; }
constexpr bool is_signed_integer(DataType type) {
  return type == DataType::int4 || type == DataType::int8 || type == DataType::int16 || type == DataType::int32 ||
         type == DataType::int64;
}

/// Not for the 4-bit types.
inline int64_t element_size(DataType type) { return type_bits(type) / 8; }

constexpr int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

/// Of the axes [first, last).
int64_t product(const Shape& shape, int first, int last = kMaxRank);

}  // namespace sennet::runtime

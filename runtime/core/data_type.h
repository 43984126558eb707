#pragma once

#include "sennet/tensor.h"

// Small questions about element types and shapes, beyond those that the public tensor.h answers.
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

/// In bytes. Not for the 4-bit types.
inline int64_t element_size(DataType type) { return type_bits(type) / 8; }

/// For a count that is not negative, and a positive divisor.
constexpr int64_t divide_up(int64_t count, int64_t divisor) { return (count + divisor - 1) / divisor; }

/// Of the axes [first, last). The shape must have a valid count(), so that this cannot overflow.
int64_t product(const Shape& shape, int first, int last = kMaxRank);

}  // namespace sennet::runtime

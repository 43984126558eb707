#include "core/data_type.h"

#include <algorithm>

// The name and size of each element type, and counts of elements and bytes that cannot overflow, whatever a file
// claims.
namespace sennet {
namespace {

struct TypeFacts {
  DataType type;
  int bits;
  const char* name;
};

/// The search is linear, so the common types come first.
constexpr TypeFacts kTypes[] = {
    {DataType::float32, 32, "float32"}, {DataType::int64, 64, "int64"},     {DataType::boolean, 8, "bool"},
    {DataType::int32, 32, "int32"},     {DataType::uint8, 8, "uint8"},      {DataType::int8, 8, "int8"},
    {DataType::uint16, 16, "uint16"},   {DataType::int16, 16, "int16"},     {DataType::uint32, 32, "uint32"},
    {DataType::uint64, 64, "uint64"},   {DataType::float16, 16, "float16"}, {DataType::bfloat16, 16, "bfloat16"},
    {DataType::float64, 64, "float64"}, {DataType::uint4, 4, "uint4"},      {DataType::int4, 4, "int4"},
};

TypeFacts facts_of(DataType type) {
  for (const TypeFacts& facts : kTypes) {
    if (facts.type == type) return facts;
  }
  return {DataType::undefined, 0, "undefined"};
}

}  // namespace

const char* type_name(DataType type) { return facts_of(type).name; }

int type_bits(DataType type) { return facts_of(type).bits; }

size_t byte_size(DataType type, int64_t count) {
  const uint64_t bytes = (static_cast<uint64_t>(std::max<int64_t>(count, 0)) * type_bits(type) + 7) / 8;
  return static_cast<size_t>(std::min<uint64_t>(bytes, SIZE_MAX));
}

int64_t Shape::count() const {
  // More than any memory holds, and little enough to multiply by an element's bits.
  constexpr int64_t kMaxCount = int64_t{1} << 48;
  int64_t count = 1;
  bool empty = false;
  for (const int64_t size : *this) {
    if (size < 0 || size > kMaxCount) return -1;
    // Two numbers of 31 bits cannot overflow, which spares the usual shape a division.
    const bool may_overflow = (size | count) > INT32_MAX;
    if (may_overflow && size > kMaxCount / count) return -1;
    // An empty shape's other sizes must fit too, since strides are made of them.
    empty |= size == 0;
    count *= std::max<int64_t>(size, 1);
    if (count > kMaxCount) return -1;
  }
  return empty ? 0 : count;
}

int64_t runtime::product(const Shape& shape, int first, int last) {
  int64_t count = 1;
  for (int axis = first; axis < std::min(last, shape.rank()); ++axis) count *= shape[axis];
  return count;
}

}  // namespace sennet

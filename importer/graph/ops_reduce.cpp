#include "graph/ops.h"

// Formulas over whole axes. The layers that add up or compare elements exist for float32 and int64, and Reduce for a
// few more. Other types travel through those, by a mapping that keeps their order.
namespace sennet::importer {
namespace {

// Of a float64.
constexpr int64_t kInfinityBits = int64_t{0x7ff} << 52;
constexpr int64_t kQuietBit = int64_t{1} << 51;

Expr top_bit_flipped(Expr x) { return integer(IntegerParams::bit_xor, x, x.graph().scalar_int(INT64_MIN)); }

Expr same_bits_as(DataType type, Expr x) {
  return x.graph().add({LayerType::BitCast, {x}, {static_cast<int64_t>(type)}});
}

/// Numbers in the order of a float64 tensor's, with both zeros alike and NaN on top.
Expr ordered_bits(Expr x) {
  Graph& graph = x.graph();
  const Expr bits = same_bits_as(DataType::int64, x);
  const Expr magnitude = bits & graph.scalar_int(INT64_MAX);
  const Expr ordered = where(less(bits, like(bits, 0)), 0 - magnitude, magnitude);
  return where(equal(x, x), ordered, graph.scalar_int(kInfinityBits | kQuietBit));
}

Expr from_ordered_bits(Expr ordered) {
  // The extreme of no elements is an end of int64's range, and becomes an infinity.
  Graph& graph = ordered.graph();
  const Expr is_highest = equal(ordered, graph.scalar_int(INT64_MAX));
  const Expr infinity = graph.scalar_int(kInfinityBits);
  ordered = where(is_highest, infinity, maximum(ordered, 0 - infinity));

  const Expr bits = where(less(ordered, like(ordered, 0)), top_bit_flipped(0 - ordered), ordered);
  return same_bits_as(DataType::float64, bits);
}

/// The maximum or minimum of no elements is an end of its type's range. Moves it to the end of a narrower type's.
Expr within_range_of(DataType type, ReduceParams::Kind kind, Expr extreme) {
  const bool is_signed = is_signed_integer(type);
  int magnitude_bits = type == DataType::boolean ? 1 : type_bits(type);
  if (is_signed) --magnitude_bits;
  const int64_t highest = (int64_t{1} << magnitude_bits) - 1;
  const int64_t lowest = is_signed ? -highest - 1 : 0;
  if (kind == ReduceParams::maximum) return maximum(extreme, extreme.graph().scalar_int(lowest, extreme.type()));
  return minimum(extreme, extreme.graph().scalar_int(highest, extreme.type()));
}

/// In the narrowest type that Reduce takes, and that gives the same result.
Expr to_reducible(ReduceParams::Kind kind, Expr x) {
  const DataType type = x.type();
  if (type == DataType::float32 || (type == DataType::float64 && kind == ReduceParams::sum)) return x;
  // A mean must not wrap before its division, and a product of sizes stays symbolic only in int64.
  if (kind == ReduceParams::mean || kind == ReduceParams::multiply) return to_int64(x);
  if (type == DataType::int32 || (type_bits(type) < 32 && !is_float(type))) return cast(x, DataType::int32);
  return kind == ReduceParams::maximum || kind == ReduceParams::minimum ? to_ordered(x) : to_int64(x);
}

}  // namespace

Expr to_ordered(Expr x) {
  switch (x.type()) {
    case DataType::float32: return x;
    case DataType::float64: return ordered_bits(x);
    case DataType::uint64: return top_bit_flipped(to_int64(x));
    default: return to_int64(x);
  }
}

Expr from_ordered(Expr x, DataType type) {
  if (type == DataType::float64) return from_ordered_bits(x);
  return cast(type == DataType::uint64 ? top_bit_flipped(x) : x, type);
}

Expr reduce(ReduceParams::Kind kind, Expr x, Expr axes, bool keeps_axes, bool none_if_empty) {
  const DataType type = x.type();
  const bool compares = kind == ReduceParams::maximum || kind == ReduceParams::minimum;
  const Expr wide = to_reducible(kind, x);
  const ReduceParams params = {.kind = kind, .keeps_axes = keeps_axes, .none_if_empty = none_if_empty};
  Expr result = x.graph().add({LayerType::Reduce, {wide, to_int64(axes)}, numbers(params)});
  if (!compares) return cast(result, type);

  const bool is_narrow = type_bits(type) < type_bits(wide.type());
  if (is_narrow && !(x.count() - 1).non_negative()) result = within_range_of(type, kind, result);
  return from_ordered(result, type);
}

Expr softmax(Expr x, int64_t axis, bool logarithm) {
  const SoftmaxParams params = {.axis = axis, .logarithm = logarithm};
  return x.graph().add({LayerType::Softmax, {x}, numbers(params)});
}

Expr normalize(Expr x, NormalizeParams::Kind kind, int64_t first, int64_t last, double epsilon) {
  const NormalizeParams params = {.kind = kind, .first = first, .last = last, .epsilon = epsilon};
  return x.graph().add({LayerType::Normalize, {x}, numbers(params)});
}

}  // namespace sennet::importer

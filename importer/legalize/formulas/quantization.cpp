#include "legalize/formulas/quantization.h"

namespace sennet::importer {
namespace {

struct LevelRange {
  double lowest;
  double highest;
};

bool holds_levels(DataType type) {
  return !is_float(type) && type != DataType::boolean && in_range(type_bits(type), 4, 16);
}

LevelRange range_of(DataType type) {
  const double count = 1 << std::min(type_bits(type), 16);
  return is_signed_integer(type) ? LevelRange{-count / 2, count / 2 - 1} : LevelRange{0, count - 1};
}

Expr saturated(Expr levels, DataType type) {
  const LevelRange range = range_of(type);
  return apply(Op::clamp, levels, range.lowest, range.highest);
}

Expr as_scalar(Expr x) { return x.rank() == 0 ? x : reshape(x, std::vector<Entry>()); }

Expr rounded_and_shifted(Expr steps, Expr zero) {
  const Expr rounded = apply(Op::round, steps);
  return zero.scalar() == 0 ? rounded : rounded + zero;
}

}  // namespace

Expr levels_of(Call& call, int input) {
  const Expr value = call.in(input);
  const Binding& binding = call.binding(input);
  call.require(holds_levels(binding.declared), "input {} has type {}, expected a quantized type", input,
               binding.declared);
  return binding.twin && binding.twin->type() == DataType::float32 ? *binding.twin : to_float(value);
}

Expr single_number(Call& call, int input) {
  const Expr x = call.in(input);
  const Dim count = x.count();
  call.require(!count.known() || count == 1, "input {} has {} elements, expected one", input, count);
  return as_scalar(to_float(x));
}

Expr zero_point(Call& call, int input, DataType type) {
  if (!call.has(input)) return call.graph.scalar(0);
  call.require(call.declared(input) == type, "a zero point has type {}, expected {}", call.declared(input), type);
  const Expr zero = levels_of(call, input);
  return zero.count() == 1 ? as_scalar(zero) : zero;
}

Expr along_axis(Call& call, Expr parameter, Expr x, int64_t axis) {
  parameter = to_float(parameter);
  if (parameter.count() == 1) return as_scalar(parameter);
  // Counted from the end, an axis needs no rank.
  if (x.has_rank() || axis >= 0) {
    const int rank = call.rank(x);
    axis = call.axis(axis, rank) - rank;
  }
  const Dim count = parameter.count();
  const Dim size = x.size(axis);
  call.require(axis >= -kMaxRank, "axis {} is out of range", axis);
  call.require(!count.known() || !size.known() || count == size,
               "found {} scales or zero points for an axis of size {}", count, size);
  if (call.failed()) return call.graph.absent();
  std::vector<Entry> shape(-axis, 1);
  shape[0] = -1;
  return reshape(parameter, shape);
}

Quantization per_tensor(Call& call, int input, DataType fallback) {
  const DataType type = call.has(input + 1) ? call.declared(input + 1) : fallback;
  return {.scale = single_number(call, input), .zero = as_scalar(zero_point(call, input + 1, type)), .type = type};
}

Expr bytes_at(Call& call, int input) {
  const DataType type = call.declared(input);
  call.require(is_8_bit(type), "input {} has type {}, expected int8 or uint8", input, type);
  return call.in(input);
}

Expr dequantized(Call& call, int input) {
  const Expr levels = bytes_at(call, input);
  const Expr zero = as_scalar(zero_point(call, input + 2, call.declared(input)));
  return dequantize(levels, {.scale = single_number(call, input + 1), .zero = zero});
}

WholeNumbers centered(const Levels& levels) {
  const LevelRange range = range_of(levels.values.type());
  LevelRange zeros = range;
  if (const auto known = levels.zero.reals(); known && !known->empty()) {
    const auto [lowest, highest] = std::minmax_element(known->begin(), known->end());
    zeros = {*lowest, *highest};
  }
  const Expr numbers = to_float(levels.values);
  return {.value = levels.zero.scalar() == 0 ? numbers : numbers - levels.zero,
          .below = zeros.highest - range.lowest,
          .above = range.highest - zeros.lowest};
}

void out_levels(Call& call, int output, Expr levels, DataType type) {
  if (!call.require(holds_levels(type), "cannot quantize to {}", type)) return;
  call.bind(output, {.value = cast(levels, compute_type(type)), .declared = type, .twin = levels});
}

void out_steps(Call& call, Expr steps, const Quantization& to) {
  if (is_8_bit(to.type) && to.zero.rank() == 0) {
    call.out_as(quantize(steps, {.scale = call.graph.scalar(1), .zero = to.zero, .type = to.type}), to.type);
  } else {
    out_levels(call, kFirstOutput, saturated(rounded_and_shifted(steps, to.zero), to.type), to.type);
  }
}

void out_quantized(Call& call, Expr x, const Quantization& to) {
  if (is_8_bit(to.type) && to.scale.rank() == 0 && to.zero.rank() == 0) {
    call.out_as(quantize(x, to), to.type);
  } else {
    out_steps(call, x / to.scale, to);
  }
}

}  // namespace sennet::importer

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

Expr dequantized(Call& call, int input) {
  const Expr zero = as_scalar(zero_point(call, input + 2, call.declared(input)));
  const Expr steps = centered(call, input, zero).value;
  return steps * single_number(call, input + 1);
}

WholeNumbers centered(Call& call, int input, Expr zero) {
  const DataType type = call.declared(input);
  call.require(type == DataType::uint8 || type == DataType::int8, "input {} has type {}, expected int8 or uint8", input,
               type);
  const LevelRange range = range_of(type);
  LevelRange zeros = range;
  if (const auto known = zero.reals(); known && !known->empty()) {
    const auto [lowest, highest] = std::minmax_element(known->begin(), known->end());
    zeros = {*lowest, *highest};
  }
  const Expr levels = levels_of(call, input);
  return {.value = zero.scalar() == 0 ? levels : levels - zero,
          .below = zeros.highest - range.lowest,
          .above = range.highest - zeros.lowest};
}

void out_levels(Call& call, int output, Expr levels, DataType type) {
  if (!call.require(holds_levels(type), "cannot quantize to {}", type)) return;
  call.bind(output, {.value = cast(levels, compute_type(type)), .declared = type, .twin = levels});
}

void out_saturated(Call& call, Expr levels, DataType type) {
  out_levels(call, kFirstOutput, saturated(levels, type), type);
}

void out_steps(Call& call, Expr steps, const Quantization& to) {
  out_saturated(call, rounded_and_shifted(steps, to.zero), to.type);
}

Quantization fitted_to(Expr x) {
  const Expr all = x.graph().absent();
  const Expr zero = like(x, 0);
  const Expr lowest = minimum(reduce(ReduceParams::minimum, x, all, false), zero);
  const Expr width = maximum(reduce(ReduceParams::maximum, x, all, false), zero) - lowest;
  // Any scale serves a tensor of zeros, but for 0.
  const Expr scale = where(equal(width, zero), like(x, 1), width / kHighestByte);
  const Expr zero_level = saturated(apply(Op::round, 0.0 - lowest / scale), DataType::uint8);
  return {.scale = scale, .zero = zero_level, .type = DataType::uint8};
}

Expr quantize(Expr x, const Quantization& to) { return saturated(rounded_and_shifted(x / to.scale, to.zero), to.type); }

}  // namespace sennet::importer

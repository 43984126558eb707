#include "graph/build_quantized_product.h"
#include "legalize/formulas/quantization.h"
#include "legalize/operators.h"
#include "legalize/shared.h"

// Convolutions and matrix products of 8-bit tensors. Each takes the exact sums of products of steps, and scales those
// once. The sums come from an integer layer, or where that takes no such product, from formulas/integer_product.h.
namespace sennet::importer {
namespace {

/// The position of a quantized input, and that of its zero point.
struct LevelInputs {
  int levels;
  int zero;
};

/// With one zero point for all, or one for each index of `axis`.
Levels levels_along(Call& call, LevelInputs at, int64_t axis) {
  const Expr levels = bytes_at(call, at.levels);
  Expr zero = zero_point(call, at.zero, call.declared(at.levels));
  if (zero.rank() == 1) zero = along_axis(call, zero, levels, axis);
  return {levels, zero};
}

/// The scales of a matrix's rows (-2) or columns (-1), lined up with it and with a product that has the same.
Expr matrix_scale(Call& call, int input, Expr matrix, int64_t axis) {
  const Expr scale = call.in(input);
  return scale.rank() == 1 || scale.count() == 1 ? along_axis(call, scale, matrix, axis) : to_float(scale);
}

Expr integer_bias(Call& call, int input) {
  const Expr bias = call.optional(input);
  call.require(!bias || bias.type() == DataType::int32, "the bias has type {}, expected int32", bias.type());
  return bias;
}

/// Channels first.
Expr convolved_steps(Call& call, const Levels& x, const Levels& weights, Expr bias) {
  const int rank = call.rank(weights.values);
  if (!call.require(rank >= 3, "the weights have {} axes, expected at least 3", rank)) return call.graph.absent();
  const ConvolutionSpec spec = read_convolution_spec(call, x.values, weights.values);
  // The layer knows the channels only to the nearest word, so it cannot tell that they differ.
  const Dim channels = x.values.size(1);
  if (!call.failed() && x.values.rank() == rank && channels == weights.values.size(1) * spec.groups) {
    const Levels image = {to_channels_last(x.values, rank), x.zero};
    if (const Expr sums = integer_convolution(image, weights, bias, spec.window, spec.groups))
      return to_channels_first(sums, rank);
  }
  Axes summed = identity_permutation(rank);
  summed.erase(summed.begin());
  const auto compute = [&](Expr image, Expr filters, Expr offsets) {
    return build_convolution(image, filters, offsets, spec);
  };
  return exact_product(call, {.compute = compute, .summed_axes = summed, .axes_after_channels = rank - 2}, centered(x),
                       centered(weights), bias);
}

/// `bias` is absent, or a vector for the columns of a matrix `b`.
Expr multiplied_steps(Call& call, const Levels& a, const Levels& b, Expr bias) {
  if (call.failed()) return call.graph.absent();
  if (const Expr sums = integer_matmul(a, b, bias)) return sums;
  const auto compute = [](Expr left, Expr right, Expr offsets) {
    return offsets ? dense(left, right, true, offsets) : matmul(left, right);
  };
  return exact_product(call, {compute, {b.values.rank() == 1 ? -1 : -2}}, centered(a), centered(b), bias);
}

Expr multiplied_steps(Call& call, LevelInputs a, LevelInputs b) {
  const Levels left = levels_along(call, a, -2);
  return multiplied_steps(call, left, levels_along(call, b, -1), call.graph.absent());
}

void conv_integer(Call& call) {
  enum : uint8_t { kImage, kWeights, kImageZero, kWeightZero };
  const Levels x = levels_along(call, {kImage, kImageZero}, 1);
  call.out_as(convolved_steps(call, x, levels_along(call, {kWeights, kWeightZero}, 0), call.graph.absent()),
              DataType::int32);
}

void qlinear_conv(Call& call) {
  enum : uint8_t {
    kImage,
    kImageScale,
    kImageZero,
    kWeights,
    kWeightScale,
    kWeightZero,
    kResultScale,
    kResultZero,
    kBias
  };
  const bool channels_last = call.node.domain == kMicrosoft && call.flag("channels_last");
  const int rank = call.rank(call.in(kWeights));
  Levels x = levels_along(call, {kImage, kImageZero}, channels_last ? -1 : 1);
  if (channels_last) {
    x.values = to_channels_first(x.values, rank);
    if (x.zero.rank() > 0) x.zero = to_channels_first(raise_rank(x.zero, rank), rank);
  }
  const Levels weights = levels_along(call, {kWeights, kWeightZero}, 0);
  Expr sums = to_float(convolved_steps(call, x, weights, integer_bias(call, kBias)));
  if (channels_last) sums = to_channels_last(sums, rank);
  const Quantization to = per_tensor(call, kResultScale, call.declared(kImage));
  const Expr weight_scale = along_axis(call, call.in(kWeightScale), sums, channels_last ? -1 : 1);
  out_steps(call, sums * (single_number(call, kImageScale) * weight_scale / to.scale), to);
}

void matmul_integer(Call& call) {
  enum : uint8_t { kLeft, kRight, kLeftZero, kRightZero };
  call.out_as(multiplied_steps(call, {kLeft, kLeftZero}, {kRight, kRightZero}), DataType::int32);
}

void qlinear_matmul(Call& call) {
  enum : uint8_t { kLeft, kLeftScale, kLeftZero, kRight, kRightScale, kRightZero, kResultScale, kResultZero };
  const Expr sums = to_float(multiplied_steps(call, {kLeft, kLeftZero}, {kRight, kRightZero}));
  const Quantization to = per_tensor(call, kResultScale, call.declared(kLeft));
  const Expr row_scale = matrix_scale(call, kLeftScale, call.in(kLeft), -2);
  out_steps(call, sums * (row_scale * matrix_scale(call, kRightScale, call.in(kRight), -1) / to.scale), to);
}

Levels as_matrix(const Levels& levels, bool transposes) {
  if (!transposes) return {with_rank(levels.values, 2), levels.zero};
  const Expr zero = levels.zero.rank() == 0 ? levels.zero : transpose(raise_rank(levels.zero, 2), {1, 0});
  return {transpose(levels.values, {1, 0}), zero};
}

void qgemm(Call& call) {
  enum : uint8_t { kLeft, kLeftScale, kLeftZero, kRight, kRightScale, kRightZero, kBias, kResultScale, kResultZero };
  const bool transposes_a = call.is_nonzero("transA");
  const bool transposes_b = call.is_nonzero("transB");
  Levels a = levels_along(call, {kLeft, kLeftZero}, transposes_a ? 1 : 0);
  Levels b = levels_along(call, {kRight, kRightZero}, transposes_b ? 0 : 1);
  a = as_matrix(a, transposes_a);
  b = as_matrix(b, transposes_b);

  // A bias for each column joins the product. Any other is added after it.
  const Expr bias = integer_bias(call, kBias);
  const bool is_per_column = bias.rank() == 1 && bias.size(0) == b.values.size(1);
  Expr sums = multiplied_steps(call, a, b, is_per_column ? bias : call.graph.absent());
  if (bias && !is_per_column) sums = cast(sums, DataType::int32) + bias;
  sums = to_float(sums);

  const Expr row_scale = single_number(call, kLeftScale) * call.real("alpha", 1);
  const Expr scale = row_scale * along_axis(call, call.in(kRightScale), b.values, 1);
  if (!call.has(kResultScale)) {
    call.out_as(sums * scale, DataType::float32);
    return;
  }
  const Quantization to = per_tensor(call, kResultScale, call.declared(kLeft));
  out_steps(call, sums * (scale / to.scale), to);
}

Expr plus_bias(Expr x, Expr bias) { return bias ? x + bias : x; }

void matmul_integer_to_float(Call& call) {
  enum : uint8_t { kLeft, kRight, kLeftScale, kRightScale, kLeftZero, kRightZero, kBias };
  const Expr sums = to_float(multiplied_steps(call, {kLeft, kLeftZero}, {kRight, kRightZero}));
  const Expr row_scale = matrix_scale(call, kLeftScale, call.in(kLeft), -2);
  const Expr y = sums * (row_scale * matrix_scale(call, kRightScale, call.in(kRight), -1));
  call.out_as(plus_bias(y, call.optional(kBias)), call.declared(kLeftScale));
}

void dynamic_quantize_matmul(Call& call) {
  enum : uint8_t { kLeft, kRight, kRightScale, kRightZero, kBias };
  const auto [levels, rows] = quantize_dynamically(call.in(kLeft));
  const Levels a = {levels, rows.zero};
  const Expr sums =
      to_float(multiplied_steps(call, a, levels_along(call, {kRight, kRightZero}, -1), call.graph.absent()));
  call.out(plus_bias(sums * (rows.scale * matrix_scale(call, kRightScale, call.in(kRight), -1)), call.optional(kBias)));
}

constexpr std::string_view kExactSums =
    "Sums are exact up to 2^20 terms, or 2^16 where the model leaves their number open. More are an error.";

constexpr OperatorDef kOperators[] = {
    {"ConvInteger", 10, conv_integer, kExactSums},
    {"DynamicQuantizeMatMul", 0, dynamic_quantize_matmul, kExactSums, kMicrosoft},
    {"MatMulInteger", 10, matmul_integer, kExactSums},
    {"MatMulIntegerToFloat", 0, matmul_integer_to_float, kExactSums, kMicrosoft},
    {"QGemm", 0, qgemm, kExactSums, kMicrosoft},
    {"QLinearConv", 10, qlinear_conv, kExactSums},
    {"QLinearConv", 0, qlinear_conv, kExactSums, kMicrosoft},
    {"QLinearMatMul", 10, qlinear_matmul, kExactSums},
};

}  // namespace

std::span<const OperatorDef> quantized_linear_operators() { return kOperators; }

}  // namespace sennet::importer

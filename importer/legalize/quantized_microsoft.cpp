#include "legalize/operators.h"
#include "legalize/quantization.h"
#include "legalize/shared.h"

// The other operators that ONNX Runtime's quantizer writes. No specification fixes how they round, so each has the
// order of operations that gives ONNX Runtime's levels at a tie.
namespace sennet::importer {
namespace {

/// Rounds after the zero point is added, so that an odd zero point turns ties the other way.
void out_rounded(Call& call, Expr levels, const Quantization& to) {
  out_saturated(call, apply(Op::round, levels), to.type);
}

void add(Call& call) {
  const Quantization a = per_tensor(call, 1, call.declared(0)), b = per_tensor(call, 4, call.declared(3));
  const Quantization to = per_tensor(call, 6, a.type);
  const Expr a_ratio = a.scale / to.scale, b_ratio = b.scale / to.scale;
  const Expr b_offset = b_ratio * b.zero;
  const Expr offset = to.zero - scale_bias(a_ratio, a.zero, b_offset);
  const Expr b_share = scale_bias(levels_of(call, 3), b_ratio, offset);
  out_rounded(call, scale_bias(levels_of(call, 0), a_ratio, b_share), to);
}

void mul(Call& call) {
  const Quantization a = per_tensor(call, 1, call.declared(0)), b = per_tensor(call, 4, call.declared(3));
  const Quantization to = per_tensor(call, 6, a.type);
  const Expr left = centered(call, 0, a.zero).value;
  const Expr product = left * centered(call, 3, b.zero).value;
  out_rounded(call, product * (a.scale * b.scale / to.scale) + to.zero, to);
}

/// For the operators whose inputs are x, its scale and zero point, and those of the result.
void out_unary(Call& call, Expr y) { out_quantized(call, y, per_tensor(call, 3, call.declared(0))); }

void leaky_relu(Call& call) { out_unary(call, apply(Op::leaky_relu, dequantized(call, 0), call.real("alpha", 0.01))); }

void sigmoid(Call& call) { out_unary(call, apply(Op::sigmoid, dequantized(call, 0))); }

void qlinear_softmax(Call& call) {
  const Expr x = dequantized(call, 0);
  const int64_t axis = call.integer("axis", -1);
  if (call.integer("opset") >= 13) return out_unary(call, softmax(x, axis));
  const Expr rows = softmax(flatten(x, axis), 1);
  out_unary(call, reshape(rows, shape_of(x)));
}

/// Sums the levels exactly, and rounds once.
void out_mean(Call& call, const Axes& axes, bool keeps_axes) {
  const Quantization from = per_tensor(call, 1, call.declared(0)), to = per_tensor(call, 3, from.type);
  const Expr x = centered(call, 0, from.zero).value;
  Expr count = call.graph.scalar_int(1);
  for (const int64_t axis : axes) count = count * size_of(x, axis);
  const bool fits_float = count.scalar().value_or(kMostExactBytes + 1) <= kMostExactBytes;
  const Expr sums = to_float(reduce(ReduceParams::sum, fits_float ? x : to_int64(x), axes, keeps_axes));
  out_steps(call, sums * (from.scale / (to.scale * to_float(count))), to);
}

void reduce_mean(Call& call) {
  Axes axes = call.ints("axes");
  if (axes.empty()) axes = identity_permutation(call.rank(call.in(0)));
  out_mean(call, axes, call.flag("keepdims", true));
}

Axes image_axes(Call& call) {
  Axes axes = identity_permutation(call.rank(call.in(0)) - 2);
  const int first = call.flag("channels_last") ? 1 : 2;
  for (int64_t& axis : axes) axis += first;
  call.require(!axes.empty(), "the input has no spatial axis");
  return axes;
}

void global_average_pool(Call& call) { out_mean(call, image_axes(call), true); }

bool window_is_whole_image(Call& call, const Axes& axes) {
  const std::vector<int64_t> taps = call.ints("kernel_shape"), pads = call.ints("pads");
  const auto covers = [&](int64_t axis, int64_t size) { return call.in(0).size(axis) == size; };
  return std::ranges::equal(axes, taps, covers) && std::ranges::count(pads, 0) == std::ssize(pads) &&
         !call.text("auto_pad", "").starts_with("SAME");
}

void average_pool(Call& call) {
  const Axes axes = image_axes(call);
  const bool channels_last = call.flag("channels_last");
  const int rank = call.rank(call.in(0));
  const Expr x = dequantized(call, 0);
  // This also checks the attributes, where the mean below takes its place.
  Expr y = pool(call, channels_last ? to_channels_first(x, rank) : x, PoolParams::average);
  if (window_is_whole_image(call, axes)) return out_mean(call, axes, true);
  if (channels_last) y = to_channels_last(y, rank);
  const Quantization to = per_tensor(call, 3, call.declared(0));
  out_rounded(call, y / to.scale + to.zero, to);
}

/// The levels of the tensor at `input`, whose scale and zero point follow it, in another quantization.
Expr requantized(Call& call, int input, const Quantization& to) {
  const Quantization from = per_tensor(call, input + 1, call.declared(input));
  const bool is_same = from.scale == to.scale && from.zero == to.zero && from.type == to.type;
  return is_same ? levels_of(call, input) : quantize(dequantized(call, input), to);
}

void qlinear_concat(Call& call) {
  const int count = call.input_count();
  if (!call.require(count >= 5 && count % 3 == 2, "found {} inputs, expected 2 and then 3 for each tensor", count))
    return;
  const Quantization to = per_tensor(call, 0, call.declared(2));
  std::vector<Expr> parts;
  for (int input = 2; input < count; input += 3) parts.push_back(requantized(call, input, to));
  out_levels(call, 0, concat(parts, call.integer("axis")), to.type);
}

void qlinear_where(Call& call) {
  const Quantization to = per_tensor(call, 7, call.declared(1));
  const Expr yes = requantized(call, 1, to), no = requantized(call, 4, to);
  out_levels(call, 0, where(call.in(0), yes, no), to.type);
}

constexpr OperatorDef kOperators[] = {
    {"QLinearAdd", 0, add, {}, kMicrosoft},
    {"QLinearAveragePool", 0, average_pool,
     "At a tie, a window that covers an image of dynamic size may be one level from ONNX Runtime.", kMicrosoft},
    {"QLinearConcat", 0, qlinear_concat, {}, kMicrosoft},
    {"QLinearGlobalAveragePool", 0, global_average_pool, {}, kMicrosoft},
    {"QLinearLeakyRelu", 0, leaky_relu, {}, kMicrosoft},
    {"QLinearMul", 0, mul, {}, kMicrosoft},
    {"QLinearReduceMean", 0, reduce_mean, {}, kMicrosoft},
    {"QLinearSigmoid", 0, sigmoid, {}, kMicrosoft},
    {"QLinearSoftmax", 0, qlinear_softmax, {}, kMicrosoft},
    {"QLinearWhere", 0, qlinear_where, {}, kMicrosoft},
};

}  // namespace

std::span<const OperatorDef> quantized_microsoft_operators() { return kOperators; }

}  // namespace sennet::importer

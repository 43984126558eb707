#include "legalize/formulas/quantization.h"
#include "legalize/operators.h"
#include "legalize/shared.h"

// The other operators that ONNX Runtime's quantizer writes. No specification fixes how they round, so each turns
// an exact tie the way that ONNX Runtime does.
namespace sennet::importer {
namespace {

/// The inputs of the operators on one tensor.
struct QLinearInput {
  enum : uint8_t { kLevels, kScale, kZero, kResultScale, kResultZero };
};

/// The inputs of the operators on two tensors.
struct QLinearPair {
  enum : uint8_t { kLeft, kLeftScale, kLeftZero, kRight, kRightScale, kRightZero, kResultScale, kResultZero };
};

/// Rounds after the zero point is added, so that an odd zero point turns ties the other way. An even one makes no
/// difference, so only the odd rest is added first.
void out_rounded(Call& call, Expr steps, const Quantization& to) {
  const Expr even_zero = apply(Op::floor, to.zero * 0.5) * 2;
  out_steps(call, steps + (to.zero - even_zero), {.scale = to.scale, .zero = even_zero, .type = to.type});
}

/// The steps of the tensor at `input`, times a factor.
Expr scaled_steps(Call& call, int input, const Quantization& from, Expr factor) {
  return dequantize(bytes_at(call, input), {.scale = factor, .zero = from.zero});
}

void qlinear_add(Call& call) {
  const Quantization a = per_tensor(call, QLinearPair::kLeftScale, call.declared(QLinearPair::kLeft));
  const Quantization b = per_tensor(call, QLinearPair::kRightScale, call.declared(QLinearPair::kRight));
  const Quantization to = per_tensor(call, QLinearPair::kResultScale, a.type);
  const Expr left = scaled_steps(call, QLinearPair::kLeft, a, a.scale / to.scale);
  out_rounded(call, left + scaled_steps(call, QLinearPair::kRight, b, b.scale / to.scale), to);
}

void qlinear_mul(Call& call) {
  const Quantization a = per_tensor(call, QLinearPair::kLeftScale, call.declared(QLinearPair::kLeft));
  const Quantization b = per_tensor(call, QLinearPair::kRightScale, call.declared(QLinearPair::kRight));
  const Quantization to = per_tensor(call, QLinearPair::kResultScale, a.type);
  const Expr one = call.graph.scalar(1);
  const Expr left = scaled_steps(call, QLinearPair::kLeft, a, one);
  const Expr product = left * scaled_steps(call, QLinearPair::kRight, b, one);
  out_rounded(call, product * (a.scale * b.scale / to.scale), to);
}

void out_unary(Call& call, Expr y) {
  out_quantized(call, y, per_tensor(call, QLinearInput::kResultScale, call.declared(QLinearInput::kLevels)));
}

void leaky_relu(Call& call) {
  out_unary(call, apply(Op::leaky_relu, dequantized(call, QLinearInput::kLevels), call.real("alpha", 0.01)));
}

void sigmoid(Call& call) { out_unary(call, apply(Op::sigmoid, dequantized(call, QLinearInput::kLevels))); }

void qlinear_softmax(Call& call) {
  const Expr x = dequantized(call, QLinearInput::kLevels);
  const int64_t axis = call.integer("axis", -1);
  if (call.integer("opset") >= 13) {
    out_unary(call, softmax(x, axis));
    return;
  }
  const Expr rows = softmax(flatten(x, axis), 1);
  out_unary(call, reshape(rows, shape_of(x)));
}

void out_mean(Call& call, const Axes& axes, bool keeps_axes) {
  const Quantization from = per_tensor(call, QLinearInput::kScale, call.declared(QLinearInput::kLevels));
  const Quantization to = per_tensor(call, QLinearInput::kResultScale, from.type);
  const Expr steps = scaled_steps(call, QLinearInput::kLevels, from, call.graph.scalar(1));
  out_steps(call, reduce(ReduceParams::mean, steps, axes, keeps_axes) * (from.scale / to.scale), to);
}

void reduce_mean(Call& call) {
  Axes axes = call.ints("axes");
  if (axes.empty()) axes = identity_permutation(call.rank(call.in(QLinearInput::kLevels)));
  out_mean(call, axes, call.flag("keepdims", true));
}

Axes image_axes(Call& call) {
  Axes axes = identity_permutation(call.rank(call.in(QLinearInput::kLevels)) - 2);
  const int first = call.flag("channels_last") ? 1 : 2;
  for (int64_t& axis : axes) axis += first;
  call.require(!axes.empty(), "the input has no spatial axis");
  return axes;
}

void global_average_pool(Call& call) { out_mean(call, image_axes(call), true); }

bool window_is_whole_image(Call& call, const Axes& axes) {
  const std::vector<int64_t> taps = call.ints("kernel_shape");
  const std::vector<int64_t> pads = call.ints("pads");
  const auto covers = [&](int64_t axis, int64_t size) { return call.in(QLinearInput::kLevels).size(axis) == size; };
  return std::ranges::equal(axes, taps, covers) && std::ranges::count(pads, 0) == std::ssize(pads) &&
         !call.text("auto_pad", "").starts_with("SAME");
}

void average_pool(Call& call) {
  const Axes axes = image_axes(call);
  const bool channels_last = call.flag("channels_last");
  const int rank = call.rank(call.in(QLinearInput::kLevels));
  const Expr x = dequantized(call, QLinearInput::kLevels);
  // This also checks the attributes, where the mean below takes its place.
  Expr y = pool(call, channels_last ? to_channels_first(x, rank) : x, PoolParams::average);
  if (window_is_whole_image(call, axes)) {
    out_mean(call, axes, true);
    return;
  }
  if (channels_last) y = to_channels_last(y, rank);
  const Quantization to = per_tensor(call, QLinearInput::kResultScale, call.declared(QLinearInput::kLevels));
  out_rounded(call, y / to.scale, to);
}

/// The levels of the tensor at `input`, whose scale and zero point follow it, in another quantization.
Expr requantized(Call& call, int input, const Quantization& to) {
  if (!call.require(is_8_bit(to.type), "cannot quantize to {}", to.type)) return call.graph.absent();
  const Quantization from = per_tensor(call, input + 1, call.declared(input));
  const bool is_same = from.scale == to.scale && from.zero == to.zero && from.type == to.type;
  return is_same ? bytes_at(call, input) : quantize(dequantized(call, input), to);
}

void qlinear_concat(Call& call) {
  enum : uint8_t { kResultScale, kResultZero, kFirstTensor };
  // Each tensor is followed by its scale and its zero point.
  constexpr int kInputsPerTensor = 3;
  const int count = call.input_count();
  const bool has_whole_tensors = count > kFirstTensor && (count - kFirstTensor) % kInputsPerTensor == 0;
  if (!call.require(has_whole_tensors, "found {} inputs, expected 2 and then 3 for each tensor", count)) return;
  const Quantization to = per_tensor(call, kResultScale, call.declared(kFirstTensor));
  std::vector<Expr> parts;
  for (int input = kFirstTensor; input < count; input += kInputsPerTensor) {
    parts.push_back(requantized(call, input, to));
  }
  call.out_as(concat(parts, call.integer("axis")), to.type);
}

void qlinear_where(Call& call) {
  enum : uint8_t {
    kCondition,
    kIfTrue,
    kTrueScale,
    kTrueZero,
    kIfFalse,
    kFalseScale,
    kFalseZero,
    kResultScale,
    kResultZero
  };
  const Quantization to = per_tensor(call, kResultScale, call.declared(kIfTrue));
  const Expr yes = requantized(call, kIfTrue, to);
  const Expr no = requantized(call, kIfFalse, to);
  call.out_as(where(call.in(kCondition), yes, no), to.type);
}

constexpr OperatorDef kOperators[] = {
    {"QLinearAdd", 0, qlinear_add, {}, kMicrosoft},
    {"QLinearAveragePool", 0, average_pool,
     "At a tie, a window that covers an image of dynamic size may be one level from ONNX Runtime.", kMicrosoft},
    {"QLinearConcat", 0, qlinear_concat, {}, kMicrosoft},
    {"QLinearGlobalAveragePool", 0, global_average_pool, {}, kMicrosoft},
    {"QLinearLeakyRelu", 0, leaky_relu, {}, kMicrosoft},
    {"QLinearMul", 0, qlinear_mul, {}, kMicrosoft},
    {"QLinearReduceMean", 0, reduce_mean, {}, kMicrosoft},
    {"QLinearSigmoid", 0, sigmoid, {}, kMicrosoft},
    {"QLinearSoftmax", 0, qlinear_softmax, {}, kMicrosoft},
    {"QLinearWhere", 0, qlinear_where, {}, kMicrosoft},
};

}  // namespace

std::span<const OperatorDef> quantized_microsoft_operators() { return kOperators; }

}  // namespace sennet::importer

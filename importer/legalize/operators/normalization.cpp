#include "legalize/operators.h"
#include "legalize/shared.h"

// Normalizations. Those that take their statistics from the input are a Normalize layer and a ScaleBias.
// BatchNormalization has them stored, so it is a ScaleBias alone, which passes can fold into the weights before it.
namespace sennet::importer {
namespace {

/// ONNX's default for what is added to a variance.
constexpr double kDefaultEpsilon = 1e-5;

/// Lines a vector up with axis 1 of `x`, whose rank may be unknown.
Expr along_channels(Expr vector, Expr x) {
  if (x.has_rank()) return per_channel(vector, x.rank());
  return reshape(vector, {-1, expand(x.graph().ints({1}), shape_of(shape_of(x, 2)))});
}

/// Whether it is a constant that may join a bias. Subtracting a mean is exact, but x scale - mean scale cancels digits.
bool is_small_shift(Expr shift) {
  constexpr double kLargestShift = 8;  // In deviations. Rounding it costs 5e-7.
  const std::optional<std::vector<double>> elements = shift.reals();
  return elements && std::all_of(elements->begin(), elements->end(),
                                 [](double element) { return in_range(element, -kLargestShift, kLargestShift); });
}

void batch_norm(Call& call) {
  enum : uint8_t { kValues, kScale, kBias, kMean, kVariance };
  enum : uint8_t { kResult, kRunningMean, kRunningVariance, kBatchMean, kBatchVariance };
  const double epsilon = call.real("epsilon", kDefaultEpsilon);
  const double momentum = call.real("momentum", 0.9);
  const bool per_element = call.opset < 9 && !call.flag("spatial", true) && call.in(kScale).rank() > 1;
  if (call.opset < 7 || call.node.op_type == "SpatialBN") call.attribute("is_test");
  Expr x = call.in(kValues);
  Expr mean = call.in(kMean);
  Expr variance = call.in(kVariance);

  // In training, the batch's own statistics normalize it, and move the stored ones.
  if (call.flag("training_mode") || call.wants(kRunningMean)) {
    const Expr axes = per_element ? call.graph.ints({0}) : list(call.graph, {0, spatial_axes(x)});
    const Expr deviation = x - reduce(ReduceParams::mean, x, axes, true);
    const Expr batch_mean = reduce(ReduceParams::mean, x, axes, false);
    const Expr batch_variance = reduce(ReduceParams::mean, deviation * deviation, axes, false);
    call.out_as(kRunningMean, mean * momentum + batch_mean * (1 - momentum), call.declared(kMean));
    call.out_as(kRunningVariance, variance * momentum + batch_variance * (1 - momentum), call.declared(kMean));
    mean = batch_mean;
    variance = batch_variance;
    call.out(kBatchMean, mean);
    call.out(kBatchVariance, variance);
  }

  const Expr scale = call.in(kScale) / apply(Op::sqrt, variance + epsilon);
  Expr bias = call.in(kBias);
  const Expr scaled_mean = mean * scale;
  if (is_small_shift(scaled_mean)) {
    bias = bias - scaled_mean;
  } else {
    x = x - (per_element ? mean : along_channels(mean, x));
  }
  if (per_element) {
    call.out(scale_bias(x, scale, bias));
    return;
  }
  const Expr channel_scale = along_channels(scale, x);
  call.out(scale_bias(x, channel_scale, along_channels(bias, x)));
}

void instance_norm(Call& call) {
  enum : uint8_t { kValues, kScale, kBias };
  const Expr y = normalize(call.in(kValues), NormalizeParams::standard, 2, -1, call.real("epsilon", kDefaultEpsilon));
  const Expr scale = along_channels(call.in(kScale), y);
  call.out(scale_bias(y, scale, along_channels(call.in(kBias), y)));
}

void group_norm(Call& call) {
  enum : uint8_t { kValues, kScale, kBias };
  call.attribute("stash_type");  // Every float is computed as float32.
  const int64_t groups = call.integer("num_groups");
  if (!call.require(in_range(groups, 1, kMaxSize), "num_groups is {}", groups)) return;
  const Expr x = call.in(kValues);
  const Expr group_size = reduce(ReduceParams::multiply, shape_of(x, 1), Axes{0}, false) / static_cast<double>(groups);
  const Expr grouped = reshape(x, {size_of(x, 0), groups, group_size});
  const Expr y =
      reshape(normalize(grouped, NormalizeParams::standard, 2, 2, call.real("epsilon", kDefaultEpsilon)), shape_of(x));
  // Before opset 21 there is one scale for each group.
  const auto for_channels = [&](Expr given) {
    const Expr repeated = expand(unsqueeze(given, {1}), list(call.graph, {1, size_of(x, 1) / size_of(given, 0)}));
    return along_channels(reshape(repeated, {-1}), x);
  };
  const Expr scale = for_channels(call.in(kScale));
  call.out(scale_bias(y, scale, for_channels(call.in(kBias))));
}

void layer_norm(Call& call) {
  enum : uint8_t { kValues, kScale, kBias };
  enum : uint8_t { kResult, kMean, kInverseDeviation };
  const DataType statistics = call.type("stash_type", DataType::float32);
  const int64_t axis = call.integer("axis", -1);
  const double epsilon = call.real("epsilon", kDefaultEpsilon);
  const Expr x = call.in(kValues);
  const Expr y = normalize(x, NormalizeParams::standard, axis, -1, epsilon);
  call.out(call.has(kBias) ? scale_bias(y, call.in(kScale), call.in(kBias)) : y * call.in(kScale));
  if (!call.wants(kMean) && !call.wants(kInverseDeviation)) return;

  // The layer does not give its statistics, so they are computed again.
  const Expr axes = slice(iota(size_of(shape_of(x), 0)), 0, axis, kToTheEnd);
  const Expr mean = reduce(ReduceParams::mean, x, axes, true);
  const Expr deviation = x - mean;
  call.out_as(kMean, mean, statistics);
  call.out_as(kInverseDeviation,
              apply(Op::rsqrt, reduce(ReduceParams::mean, deviation * deviation, axes, true) + epsilon), statistics);
}

void skip_layer_norm(Call& call) {
  enum : uint8_t { kValues, kSkip, kScale, kBias, kInputBias };
  enum : uint8_t { kResult, kMean, kInverseDeviation, kSum };
  Expr sum = call.in(kValues) + call.in(kSkip);
  if (call.has(kInputBias)) sum = sum + call.in(kInputBias);
  const Expr y = normalize(sum, NormalizeParams::standard, -1, -1, call.real("epsilon", 1e-12));
  call.out(call.has(kBias) ? scale_bias(y, call.in(kScale), call.in(kBias)) : y * call.in(kScale));
  call.out(kSum, sum);
}

void rms_norm(Call& call) {
  enum : uint8_t { kValues, kScale };
  call.attribute("stash_type");  // Every float is computed as float32.
  const int64_t axis = call.integer("axis", -1);
  const Expr scale = call.in(kScale);
  const Expr y =
      normalize(call.in(kValues), NormalizeParams::root_mean_square, axis, -1, call.real("epsilon", kDefaultEpsilon));
  call.out_as(y * scale, call.declared(kScale));
}

void lp_norm(Call& call) {
  const int64_t axis = call.integer("axis", -1);
  const int64_t order = call.integer("p", 2);
  const Expr x = call.in(kFirstInput);
  if (order == 2) {
    call.out(normalize(x, NormalizeParams::length, axis, axis, 0));
    return;
  }
  call.require(order == 1, "p is {}, expected 1 or 2", order);
  const Expr total = reduce(ReduceParams::sum_abs, x, Axes{axis}, true);
  call.out(x / where(equal(total, like(x, 0)), like(x, 1), total));
}

void mean_variance_norm(Call& call) {
  const Axes axes = call.ints("axes", call.flag("across_channels") ? Axes{0, 1, 2, 3} : Axes{0, 2, 3});
  const Expr x = call.in(kFirstInput);
  const Expr deviation = x - reduce(ReduceParams::mean, x, axes, true);
  if (!call.flag("normalize_variance", true)) {
    call.out(deviation);
    return;
  }
  // ONNX adds this to the deviation, and not to the variance.
  constexpr double kLeastDeviation = 1e-9;
  const Expr variance = reduce(ReduceParams::mean, deviation * deviation, axes, true);
  call.out(deviation / (apply(Op::sqrt, variance) + kLeastDeviation));
}

void local_response_norm(Call& call) {
  const LrnParams params = {
      .size = call.integer("size"),
      .alpha = call.real("alpha", 1e-4),
      .beta = call.real("beta", 0.75),
      .bias = call.real("bias", 1),
  };
  const Expr x = call.in(kFirstInput);
  const int rank = call.rank(x);
  const Expr y = call.graph.add({LayerType::Lrn, {to_channels_last(x, rank)}, numbers(params)});
  call.out(to_channels_first(y, rank));
}

void image_scaler(Call& call) {
  std::vector<float> bias = call.reals("bias");
  if (bias.empty()) bias = {0};
  const Expr x = call.in(kFirstInput);
  const Expr scale = like(x, call.real("scale", 1));
  const Expr biases = call.graph.constant({bias.data(), {std::ssize(bias)}}, DataType::float32);
  call.out(scale_bias(x, scale, along_channels(biases, x)));
}

constexpr OperatorDef kOperators[] = {
    {"BatchNormalization", 1, batch_norm},
    {"GroupNormalization", 18, group_norm},
    {"ImageScaler", 0, image_scaler},
    {"InstanceNormalization", 1, instance_norm},
    {"LRN", 1, local_response_norm},
    {"LayerNormalization", 17, layer_norm},
    {"LpNormalization", 1, lp_norm, "A vector of zeros stays zero."},
    {"MeanVarianceNormalization", 9, mean_variance_norm},
    {"RMSNormalization", 23, rms_norm},
    {"SimplifiedLayerNormalization", 0, rms_norm},
    {"SpatialBN", 0, batch_norm},
    {"SkipLayerNormalization", 0, skip_layer_norm, "Without the outputs for training.", kMicrosoft},
};

}  // namespace

std::span<const OperatorDef> normalization_operators() { return kOperators; }

}  // namespace sennet::importer

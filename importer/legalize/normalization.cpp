#include "legalize/operators.h"
#include "legalize/shared.h"

namespace sennet::importer {
namespace {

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
  const double epsilon = call.real("epsilon", 1e-5), momentum = call.real("momentum", 0.9);
  const bool per_element = call.opset < 9 && !call.flag("spatial", true) && call.in(1).rank() > 1;
  if (call.opset < 7 || call.node.op_type == "SpatialBN") call.attribute("is_test");
  Expr x = call.in(0);
  Expr mean = call.in(3), variance = call.in(4);
  if (call.flag("training_mode") || call.wants(1)) {
    const Expr axes = per_element ? call.graph.ints({0}) : list(call.graph, {0, spatial_axes(x)});
    const Expr deviation = x - reduce(ReduceParams::mean, x, axes, true);
    const Expr batch_mean = reduce(ReduceParams::mean, x, axes, false),
               batch_variance = reduce(ReduceParams::mean, deviation * deviation, axes, false);
    call.out_as(1, mean * momentum + batch_mean * (1 - momentum), call.declared(3));
    call.out_as(2, variance * momentum + batch_variance * (1 - momentum), call.declared(3));
    call.out(3, mean = batch_mean);
    call.out(4, variance = batch_variance);
  }
  const Expr scale = call.in(1) / apply(Op::sqrt, variance + epsilon);
  Expr bias = call.in(2);
  if (const Expr scaled_mean = mean * scale; is_small_shift(scaled_mean)) {
    bias = bias - scaled_mean;
  } else {
    x = x - (per_element ? mean : along_channels(mean, x));
  }
  if (per_element) return call.out(scale_bias(x, scale, bias));
  const Expr channel_scale = along_channels(scale, x);
  call.out(scale_bias(x, channel_scale, along_channels(bias, x)));
}

void instance_norm(Call& call) {
  const Expr y = normalize(call.in(0), NormalizeParams::standard, 2, -1, call.real("epsilon", 1e-5));
  const Expr scale = along_channels(call.in(1), y);
  call.out(scale_bias(y, scale, along_channels(call.in(2), y)));
}

void group_norm(Call& call) {
  call.attribute("stash_type");
  const int64_t groups = call.integer("num_groups");
  if (!call.require(in_range(groups, 1, kMaxSize), "num_groups is {}", groups)) return;
  const Expr x = call.in(0),
             group_size = reduce(ReduceParams::multiply, shape_of(x, 1), Axes{0}, false) / static_cast<double>(groups);
  const Expr grouped = reshape(x, {size_of(x, 0), groups, group_size});
  const Expr y = reshape(normalize(grouped, NormalizeParams::standard, 2, 2, call.real("epsilon", 1e-5)), shape_of(x));
  // Before opset 21 there is one scale for each group.
  const auto for_channels = [&](Expr given) {
    const Expr repeated = expand(unsqueeze(given, {1}), list(call.graph, {1, size_of(x, 1) / size_of(given, 0)}));
    return along_channels(reshape(repeated, {-1}), x);
  };
  const Expr scale = for_channels(call.in(1));
  call.out(scale_bias(y, scale, for_channels(call.in(2))));
}

void layer_norm(Call& call) {
  const DataType statistics = call.type("stash_type", DataType::float32);
  const int64_t axis = call.integer("axis", -1);
  const double epsilon = call.real("epsilon", 1e-5);
  const Expr x = call.in(0), y = normalize(x, NormalizeParams::standard, axis, -1, epsilon);
  call.out(call.has(2) ? scale_bias(y, call.in(1), call.in(2)) : y * call.in(1));
  if (!call.wants(1) && !call.wants(2)) return;
  const Expr axes = slice(iota(size_of(shape_of(x), 0)), 0, axis, kToTheEnd);
  const Expr mean = reduce(ReduceParams::mean, x, axes, true), deviation = x - mean;
  call.out_as(1, mean, statistics);
  call.out_as(2, apply(Op::rsqrt, reduce(ReduceParams::mean, deviation * deviation, axes, true) + epsilon), statistics);
}

void skip_layer_norm(Call& call) {
  Expr sum = call.in(0) + call.in(1);
  if (call.has(4)) sum = sum + call.in(4);
  const Expr y = normalize(sum, NormalizeParams::standard, -1, -1, call.real("epsilon", 1e-12));
  call.out(call.has(3) ? scale_bias(y, call.in(2), call.in(3)) : y * call.in(2));
  call.out(3, sum);
}

void rms_norm(Call& call) {
  call.attribute("stash_type");
  const int64_t axis = call.integer("axis", -1);
  call.out_as(
      0, normalize(call.in(0), NormalizeParams::root_mean_square, axis, -1, call.real("epsilon", 1e-5)) * call.in(1),
      call.declared(1));
}

void lp_norm(Call& call) {
  const int64_t axis = call.integer("axis", -1), p = call.integer("p", 2);
  const Expr x = call.in(0);
  if (p == 2) return call.out(normalize(x, NormalizeParams::length, axis, axis, 0));
  call.require(p == 1, "p is {}, expected 1 or 2", p);
  const Expr total = reduce(ReduceParams::sum_abs, x, Axes{axis}, true);
  call.out(x / where(equal(total, like(x, 0)), like(x, 1), total));
}

void mean_variance_norm(Call& call) {
  const Axes axes = call.ints("axes", call.flag("across_channels") ? Axes{0, 1, 2, 3} : Axes{0, 2, 3});
  const Expr x = call.in(0), deviation = x - reduce(ReduceParams::mean, x, axes, true);
  if (!call.flag("normalize_variance", true)) return call.out(deviation);
  call.out(deviation / (apply(Op::sqrt, reduce(ReduceParams::mean, deviation * deviation, axes, true)) + 1e-9));
}

void local_response_norm(Call& call) {
  const LrnParams params = {call.integer("size"), call.real("alpha", 1e-4), call.real("beta", 0.75),
                            call.real("bias", 1)};
  const int rank = call.rank(call.in(0));
  call.out(
      to_channels_first(call.graph.add({LayerType::Lrn, {to_channels_last(call.in(0), rank)}, numbers(params)}), rank));
}

void image_scaler(Call& call) {
  std::vector<float> bias = call.reals("bias");
  if (bias.empty()) bias = {0};
  const Expr x = call.in(0), scale = like(x, call.real("scale", 1));
  call.out(scale_bias(
      x, scale,
      along_channels(call.graph.constant({bias.data(), {static_cast<int64_t>(bias.size())}}, DataType::float32), x)));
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

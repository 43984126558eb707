#include "graph/build_convolution.h"
#include "graph/build_pool.h"
#include "graph/build_quantized.h"
#include "legalize/operators.h"
#include "legalize/shared.h"

// Operators that slide a window over a channels-first image. This file reads their attributes, and the builders in
// graph/ add the layers.
namespace sennet::importer {
namespace {

/// Conv, ConvTranspose and FusedConv. Only the last has an addend.
struct OnnxConvInput {
  enum : uint8_t { kImage, kWeights, kBias, kAddend };
};

/// The number of spatial axes, from whatever tells it. After an error it is 1, so that the legalizer can carry on.
int spatial_rank(Call& call, const Axes& kernel, Expr weights, Expr image) {
  int rank = static_cast<int>(kernel.size());
  if (weights.has_rank()) {
    rank = weights.rank() - kBatchAndChannelAxes;
  } else if (kernel.empty()) {
    rank = call.rank(image) - kBatchAndChannelAxes;
  }
  if (in_range(rank, 1, kMostSpatialAxes)) return rank;
  const ErrorCode code = rank > kMostSpatialAxes ? ErrorCode::unsupported : ErrorCode::invalid_input;
  call.graph.fail(error(code, "found {} spatial axes, expected 1 to 3", rank));
  return 1;
}

/// A list attribute, with exactly `count` entries even after an error.
Axes read_per_axis(Call& call, const char* name, size_t count, int64_t fallback) {
  Axes values = call.ints(name);
  call.require(values.empty() || values.size() == count, "{} has {} entries, expected {}", name, values.size(), count);
  values.resize(count, fallback);
  return values;
}

void check_kernel_shape(Call& call, const Axes& kernel, Expr weights) {
  for (int64_t axis = 0; axis < std::ssize(kernel); ++axis) {
    const Dim taps = weights.size(axis + kBatchAndChannelAxes);
    call.require(!taps.known() || taps == kernel[axis], "kernel_shape disagrees with the weights' shape {}",
                 weights.shape());
  }
}

void read_transposed_output(Call& call, int rank, ConvolutionSpec& spec) {
  const Axes padding = read_per_axis(call, "output_padding", rank, 0);
  std::copy(padding.begin(), padding.end(), spec.output_padding.begin());
  // Some exporters list the batch and the channels in front.
  const Axes sizes = call.ints("output_shape");
  if (!sizes.empty() && call.require(std::ssize(sizes) >= rank, "output_shape has too few entries")) {
    std::copy(sizes.end() - rank, sizes.end(), spec.output_size.begin());
  }
}

Expr convolve_inputs(Call& call, bool is_transposed) {
  const Expr bias = call.optional(OnnxConvInput::kBias);
  const Expr weights = call.in(OnnxConvInput::kWeights);
  const Expr image = call.in(OnnxConvInput::kImage);
  return build_convolution(image, weights, bias, read_convolution_spec(call, image, weights, is_transposed));
}

void legalize_conv(Call& call) { call.out(convolve_inputs(call, /*is_transposed=*/false)); }

void legalize_conv_transpose(Call& call) { call.out(convolve_inputs(call, /*is_transposed=*/true)); }

void legalize_fused_conv(Call& call) {
  Expr y = convolve_inputs(call, /*is_transposed=*/false);
  if (call.has(OnnxConvInput::kAddend)) y = y + call.in(OnnxConvInput::kAddend);
  // One list holds alpha and then beta.
  std::vector<float> parameters = call.reals("activation_params");
  Activation activation = {};
  if (call.has_attribute("activation")) {
    activation = named_activation(call, call.text("activation"), parameters, parameters);
  }
  call.out(apply(static_cast<Op>(activation.op), y, activation.alpha, activation.beta));
}

PoolParams read_pool(Call& call, Expr image, PoolParams::Kind kind) {
  const Axes kernel = call.ints("kernel_shape");
  call.require(!kernel.empty(), "the attribute 'kernel_shape' is missing");
  const int rank = spatial_rank(call, kernel, call.graph.absent(), image);
  PoolParams params = {.window = read_window(call, rank), .kind = kind, .ceil_mode = call.flag("ceil_mode")};
  // After an error, the kernel may be longer than `taps`.
  if (!call.failed()) std::copy(kernel.begin(), kernel.end(), params.taps);
  if (kind == PoolParams::average && call.flag("count_include_pad")) params.kind = PoolParams::average_with_padding;
  return params;
}

void legalize_average_pool(Call& call) { call.out(pool(call, call.in(kOnlyInput), PoolParams::average)); }

/// ONNX also allows int8 and uint8. Those are pooled as quantized tensors whose numbers are their levels.
Quantization plain_levels(Call& call, DataType type) { return {call.graph.scalar(1), call.graph.scalar(0), type}; }

void bind_maxima(Call& call, const Binding& input, Expr maxima) {
  const DataType type = input.value.type();
  const Expr result = is_8_bit(type) ? quantize(maxima, plain_levels(call, type)) : cast(maxima, type);
  call.bind(0, {.value = result, .declared = input.declared});
}

void legalize_max_pool(Call& call) {
  constexpr int kIndicesOutput = 1;
  const Binding& input = call.binding(kOnlyInput);
  const DataType type = input.value.type();
  const Expr image = is_8_bit(type) ? dequantize(input.value, plain_levels(call, type)) : to_float(input.value);
  PoolParams params = read_pool(call, image, PoolParams::maximum);
  params.column_major_indices = call.flag("storage_order");
  if (!call.wants(kIndicesOutput)) {
    bind_maxima(call, input, build_pool(image, params, ChannelOrder::first));
    return;
  }
  const PooledMaxima maxima = build_max_pool_with_indices(image, params);
  bind_maxima(call, input, maxima.values);
  call.out(kIndicesOutput, maxima.indices);
}

void legalize_lp_pool(Call& call) {
  const double exponent = call.real("p", 2);
  const Expr image = call.in(kOnlyInput);
  const PoolParams params = read_pool(call, image, PoolParams::sum);
  call.out(build_norm_pool(image, params, exponent, ChannelOrder::first));
}

template <ReduceParams::Kind kKind>
void legalize_global_pool(Call& call) {
  call.out(build_global_pool(call.in(kOnlyInput), kKind, ChannelOrder::first));
}

void legalize_global_lp_pool(Call& call) {
  const double exponent = call.real("p", 2);
  call.out(build_global_norm_pool(call.in(kOnlyInput), exponent, ChannelOrder::first));
}

constexpr const char* kUpToThree = "1 to 3 spatial axes.";

constexpr OperatorDef kOperators[] = {
    {"AveragePool", 1, legalize_average_pool, kUpToThree},
    {"Conv", 1, legalize_conv, kUpToThree},
    {"ConvTranspose", 1, legalize_conv_transpose, kUpToThree},
    {"GlobalAveragePool", 1, legalize_global_pool<ReduceParams::mean>},
    {"GlobalLpPool", 1, legalize_global_lp_pool},
    {"GlobalMaxPool", 1, legalize_global_pool<ReduceParams::maximum>},
    {"LpPool", 1, legalize_lp_pool, kUpToThree},
    {"MaxPool", 1, legalize_max_pool, "1 to 3 spatial axes. NaN is skipped."},
    {"FusedConv", 0, legalize_fused_conv, {}, kMicrosoft},
};

}  // namespace

std::span<const OperatorDef> convolution_operators() { return kOperators; }

Window read_window(Call& call, int rank) {
  const Axes strides = read_per_axis(call, "strides", rank, 1);
  const Axes dilations = read_per_axis(call, "dilations", rank, 1);
  // All that go before, then all that go after.
  Axes pads = read_per_axis(call, "pads", 2 * static_cast<size_t>(rank), 0);

  // Any mode but the first overrides the pads, so VALID is no padding at all.
  constexpr AutoPad kPadOfMode[] = {AutoPad::none, AutoPad::same_upper, AutoPad::same_lower, AutoPad::none};
  const int mode = call.choice("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"});
  if (mode != 0) pads.assign(pads.size(), 0);

  Window window = {.rank = rank, .auto_pad = kPadOfMode[mode]};
  for (int i = 0; i < std::min(rank, kMostSpatialAxes); ++i) {
    const WindowAxis axis = {
        .stride = strides[i], .dilation = dilations[i], .before = pads[i], .after = pads[rank + i]};
    call.require(axis.stride >= 1 && axis.dilation >= 1 && axis.before >= 0 && axis.after >= 0,
                 "a stride or dilation is below 1, or a pad is negative");
    window.axes[i] = axis;
  }
  return window;
}

ConvolutionSpec read_convolution_spec(Call& call, Expr image, Expr weights, bool is_transposed) {
  const Axes kernel = call.ints("kernel_shape");
  const int rank = spatial_rank(call, kernel, weights, image);
  check_kernel_shape(call, kernel, with_rank(weights, rank + kBatchAndChannelAxes));

  ConvolutionSpec spec = {
      .channels = ChannelOrder::first, .groups = call.integer("group", 1), .is_transposed = is_transposed};
  spec.window = read_window(call, rank);
  if (is_transposed) read_transposed_output(call, rank, spec);
  return spec;
}

Expr pool(Call& call, Expr x, PoolParams::Kind kind) {
  return build_pool(x, read_pool(call, x, kind), ChannelOrder::first);
}

}  // namespace sennet::importer

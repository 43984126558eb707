#include "legalize/operators.h"
#include "legalize/shared.h"

// Operators that slide a window. Each becomes Transpose, channels-last layer, Transpose.
namespace sennet::importer {
namespace {

/// The number of spatial axes, from whatever tells it.
int spatial_rank(Call& call, const Axes& kernel, Expr weights, Expr x) {
  const int rank = weights.has_rank() ? weights.rank() - 2
                   : !kernel.empty()  ? static_cast<int>(kernel.size())
                                      : call.rank(x) - 2;
  if (in_range(rank, 1, 3)) return rank;
  call.graph.fail(error(rank > 3 ? ErrorCode::unsupported : ErrorCode::invalid_input,
                        "found {} spatial axes, expected 1 to 3", rank));
  return 1;
}

Axes per_axis(Call& call, const char* name, size_t count, int64_t fallback) {
  Axes values = call.ints(name);
  call.require(values.empty() || values.size() == count, "{} has {} entries, expected {}", name, values.size(), count);
  values.resize(count, fallback);
  return values;
}

Expr conv_layer(Call& call, LayerType type, Expr x, Expr weights, Expr bias) {
  const bool transposed = type == LayerType::ConvTranspose;
  const Axes kernel = call.ints("kernel_shape");
  const int rank = spatial_rank(call, kernel, weights, x);
  weights = with_rank(weights, rank + 2);
  for (size_t i = 0; i < kernel.size(); ++i) {
    const Dim taps = weights.size(static_cast<int64_t>(i) + 2);
    call.require(!taps.known() || taps == kernel[i], "kernel_shape disagrees with the weights' shape {}",
                 weights.shape());
  }
  const int64_t groups = call.integer("group", 1);
  const bool depthwise = groups > 1 && weights.size(0) == groups && weights.size(1) == 1;
  ConvParams params = {read_window(call, rank), depthwise ? WeightLayout::depthwise : WeightLayout::panels};
  if (transposed) {
    const Axes padding = per_axis(call, "output_padding", rank, 0), size = call.ints("output_shape");
    call.require(size.empty() || static_cast<int>(size.size()) >= rank, "output_shape has too few entries");
    std::copy(padding.begin(), padding.end(), params.output_padding);
    if (static_cast<int>(size.size()) >= rank) std::copy(size.end() - rank, size.end(), params.output_size);
  }

  x = to_channels_last(x, rank + 2);
  const Expr packed =
      call.graph.add({LayerType::Pack, {weights}, numbers(PackParams{params.layout, groups, transposed})});
  if (!bias) bias = zeros(transposed ? shape_of(weights, 1, 2) * static_cast<double>(groups) : shape_of(weights, 0, 1));
  check_bias(bias, transposed ? weights.size(1) * groups : weights.size(0));
  call.graph.bake(bias);
  return to_channels_first(call.graph.add({type, {x, packed, bias}, numbers(params)}), rank + 2);
}

void fused_conv(Call& call) {
  Expr y = convolve(call, call.in(0), call.in(1), call.optional(2));
  if (call.has(3)) y = y + call.in(3);
  std::vector<float> given = call.reals("activation_params");
  const Activation a =
      call.has_attribute("activation") ? named_activation(call, call.text("activation"), given, given) : Activation{};
  call.out(apply(static_cast<Op>(a.op), y, a.alpha, a.beta));
}

PoolParams read_pool(Call& call, Expr x, PoolParams::Kind kind) {
  const Axes kernel = call.ints("kernel_shape");
  call.require(!kernel.empty(), "the attribute 'kernel_shape' is missing");
  const int rank = spatial_rank(call, kernel, call.graph.absent(), x);
  PoolParams params = {read_window(call, rank), {}, kind, call.flag("ceil_mode")};
  if (!call.failed()) std::copy(kernel.begin(), kernel.end(), params.taps);
  if (kind == PoolParams::average && call.flag("count_include_pad")) params.kind = PoolParams::average_with_padding;
  return params;
}

void max_pool(Call& call) {
  const Binding& input = call.binding(0);
  const Expr x = converted(input, is_float(input.declared) ? input.declared : DataType::float32).value;
  PoolParams params = read_pool(call, x, PoolParams::maximum);
  params.column_major_indices = call.flag("storage_order");
  const int rank = static_cast<int>(params.window.rank) + 2;
  const std::vector<Expr> results =
      call.graph.add({LayerType::Pool, {to_channels_last(x, rank)}, numbers(params)}, call.wants(1) ? 2 : 1);
  const Expr y = to_channels_first(results[0], rank);
  call.bind(0,
            {cast(y, input.value.type()), input.declared, is_float(input.declared) ? std::nullopt : std::optional(y)});
  if (!call.wants(1)) return;
  // ONNX's indices also count the images and channels before.
  const Expr plane_size = reduce(ReduceParams::multiply, shape_of(x, 2), Axes{0}, false);
  const Expr starts = iota(size_of(x, 0) * size_of(x, 1)) * plane_size;
  const Expr start_shape = list(call.graph, {shape_of(x, 0, 2), call.graph.ints(Axes(rank - 2, 1))});
  call.out(1, to_channels_first(results[1], rank) + reshape(starts, start_shape));
}

/// The p-norm, where `sum` adds up over the window.
template <class Sum>
void lp_pool(Call& call, Sum sum) {
  const double p = call.real("p", 2);
  const Expr x = call.in(0);
  call.out(power(sum(power(apply(Op::abs, x), like(x, p))), like(x, 1 / p)));
}

Expr pool_all(ReduceParams::Kind kind, Expr x) { return reduce(kind, x, spatial_axes(x), true, true); }

constexpr const char* kUpToThree = "1 to 3 spatial axes.";

constexpr OperatorDef kOperators[] = {
    {"AveragePool", 1, [](Call& c) { c.out(pool(c, c.in(0), PoolParams::average)); }, kUpToThree},
    {"Conv", 1, [](Call& c) { c.out(convolve(c, c.in(0), c.in(1), c.optional(2))); }, kUpToThree},
    {"ConvTranspose", 1,
     [](Call& c) { c.out(conv_layer(c, LayerType::ConvTranspose, c.in(0), c.in(1), c.optional(2))); }, kUpToThree},
    {"GlobalAveragePool", 1, [](Call& c) { c.out(pool_all(ReduceParams::mean, c.in(0))); }},
    {"GlobalLpPool", 1, [](Call& c) { lp_pool(c, [](Expr x) { return pool_all(ReduceParams::sum, x); }); }},
    {"GlobalMaxPool", 1, [](Call& c) { c.out(pool_all(ReduceParams::maximum, c.in(0))); }},
    {"LpPool", 1, [](Call& c) { lp_pool(c, [&](Expr x) { return pool(c, x, PoolParams::sum); }); }, kUpToThree},
    {"MaxPool", 1, max_pool, "1 to 3 spatial axes. NaN is skipped."},
    {"FusedConv", 0, fused_conv, {}, kMicrosoft},
};

}  // namespace

std::span<const OperatorDef> convolution_operators() { return kOperators; }

Window read_window(Call& call, int rank) {
  const Axes strides = per_axis(call, "strides", rank, 1), dilations = per_axis(call, "dilations", rank, 1);
  Axes pads = per_axis(call, "pads", 2 * static_cast<size_t>(rank), 0);
  const int mode = call.choice("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"});
  if (mode != 0) pads.assign(pads.size(), 0);
  Window window = {rank, static_cast<AutoPad>(mode % 3)};
  for (int i = 0; i < std::min(rank, 3); ++i) {
    call.require(strides[i] >= 1 && dilations[i] >= 1 && pads[i] >= 0 && pads[rank + i] >= 0,
                 "a stride or dilation is below 1, or a pad is negative");
    window.axes[i] = {strides[i], dilations[i], pads[i], pads[rank + i]};
  }
  return window;
}

Expr convolve(Call& call, Expr x, Expr weights, Expr bias) {
  return conv_layer(call, LayerType::Conv, x, weights, bias);
}

Expr pool(Call& call, Expr x, PoolParams::Kind kind) {
  const PoolParams params = read_pool(call, x, kind);
  const int rank = static_cast<int>(params.window.rank) + 2;
  return to_channels_first(call.graph.add({LayerType::Pool, {to_channels_last(x, rank)}, numbers(params)}), rank);
}

Expr spatial_axes(Expr x) { return slice(iota(size_of(shape_of(x), 0)), 0, 2, kToTheEnd); }

Expr per_channel(Expr vector, int rank) {
  Axes trailing;
  for (int axis = 2; axis < rank; ++axis) trailing.push_back(1 - axis);
  return unsqueeze(vector, trailing);
}

}  // namespace sennet::importer

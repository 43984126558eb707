#include "passes/select/select.h"
#include "passes/shared/patterns.h"
#include "passes/shared/unbounded_values.h"
#include "passes/shared/weights.h"
#include "platform/assert.h"

// Vector lanes go across output channels, so a convolution with few of them wastes most lanes. These rewrites give it
// more outputs: those of several groups, of neighbouring pixels, or of a ConvTranspose's whole block.
//
// The first two pay with weights that are zero. Each sum keeps its terms and gains products with 0, and 0 times an
// infinity is NaN, so they apply only if the input is not unbounded.
namespace sennet::importer {
namespace {

using kernels::kPanel;

/// Below this many multiply-adds a layer is not worth larger weights.
constexpr int64_t kLeastWork = 1 << 17;
/// Beyond this many weights, copies in double would take much of the global heap.
constexpr int64_t kMostCopiedWeights = 1 << 18;
/// Groups are merged, and a ConvTranspose is shuffled, up to this many output channels: a quarter of a panel.
constexpr int64_t kFewOutputs = 4;

/// What half a panel costs, in lanes of a whole one. It has too few sums to run at twice the speed.
constexpr int64_t kHalfPanelCost = 11;
/// Relative costs of a row of merged pixels that comes out even, and of one whose surplus a Slice must cut off.
constexpr int64_t kEvenRowCost = 8;
constexpr int64_t kCutRowCost = 9;
/// Keeps the fraction of a cost per pixel, in integers, which compare alike on every machine.
constexpr int64_t kCostResolution = 1024;
/// A row may compute one surplus pixel for this many that it keeps.
constexpr int64_t kPixelsPerSurplusPixel = 8;
/// The weights grow, so merging pixels must save more than one part in this many.
constexpr int64_t kLeastSavingOfMerging = 5;

Expr float_constant(Graph& graph, const std::vector<double>& elements, const Shape& shape) {
  SENNET_ASSERT(std::ssize(elements) == shape.count());
  return graph.constant({elements.data(), shape}, DataType::float32);
}

/// A scale or a bias, that many times in a row. Absent stays absent.
Expr replicated(Expr vector, int64_t times) {
  if (!vector) return vector;
  const std::vector<double> once = to_doubles(vector);
  std::vector<double> all;
  for (int64_t copy = 0; copy < times; ++copy) all.insert(all.end(), once.begin(), once.end());
  return float_constant(vector.graph(), all, {std::ssize(all)});
}

Expr add_panel_conv(Expr x, const ConvParams& params, int64_t groups, Expr weights, Expr scale, Expr bias) {
  const PackParams packing = {.layout = WeightLayout::panels, .groups = groups};
  const Expr packed = x.graph().add({LayerType::Pack, {weights, scale}, numbers(packing)});
  return x.graph().add({LayerType::Conv, {x, packed, bias}, numbers(params)});
}

/// A Conv of one group whose outputs are the layer's own, `copies` times over. `weights` has rows for them all.
Expr add_replicated_conv(const Node& layer, const Node& pack, const ConvParams& params, Expr weights, int64_t copies) {
  const Expr scale = replicated(pack.in(PackInput::kScale), copies);
  const Expr bias = replicated(layer.in(ProductInput::kBias), copies);
  return add_panel_conv(layer.in(ProductInput::kValues), params, 1, weights, scale, bias);
}

/// Several small groups become one, with block-diagonal weights.
Expr merge_groups(const Node& layer, const Node& pack) {
  Graph& graph = layer.out().graph();
  const int64_t groups = pack.as<PackParams>().groups;
  Shape shape = pack.in(PackInput::kWeights).shape().to_shape();
  const int64_t group_outputs = shape[0] / groups;

  // As many as fit a panel, and divide the groups evenly.
  int64_t merged = std::min(kPanel / group_outputs, groups);
  while (merged > 1 && groups % merged != 0) --merged;
  if (merged <= 1 || group_outputs > kFewOutputs) return graph.absent();

  // Each output's row has room for the inputs of all merged groups, and its weights stand at those of its own.
  const int64_t row_length = product(shape, 1);
  const std::vector<double> weights = to_doubles(pack.in(PackInput::kWeights));
  std::vector<double> blocks(weights.size() * merged);
  for (int64_t row = 0; row < shape[0]; ++row) {
    const int64_t own_block = row / group_outputs % merged;
    std::copy_n(weights.data() + row * row_length, row_length, blocks.data() + (row * merged + own_block) * row_length);
  }
  shape[1] *= merged;
  return add_panel_conv(layer.in(ProductInput::kValues), layer.as<ConvParams>(), groups / merged,
                        float_constant(graph, blocks, shape), pack.in(PackInput::kScale),
                        layer.in(ProductInput::kBias));
}

/// A convolution along its last spatial axis.
struct PixelRow {
  int64_t outputs;
  int64_t taps;
  int64_t stride;
  /// Of the result.
  Dim width;

  /// Of a kernel that covers the windows of that many neighbouring pixels.
  int64_t merged_taps(int64_t pixels) const { return taps + (pixels - 1) * stride; }
  /// How many pixels past the end the last merged one computes, at most.
  int64_t surplus(int64_t pixels) const {
    return width.known() ? round_up(width.factor, pixels) - width.factor : pixels - 1;
  }
};

int64_t cost_per_pixel(const PixelRow& row, int64_t pixels) {
  const int64_t lanes = pixels * row.outputs <= kPanel / 2 ? kHalfPanelCost : kPanel;
  const int64_t cutting = row.surplus(pixels) == 0 ? kEvenRowCost : kCutRowCost;
  return row.merged_taps(pixels) * lanes * cutting * kCostResolution / pixels;
}

/// How many neighbouring pixels to compute as one. 1 leaves the layer as it is.
int64_t best_pixel_count(const PixelRow& row) {
  // Windows that do not overlap have no taps to share.
  if (row.stride >= row.taps) return 1;
  int64_t best = 1;
  for (int64_t pixels = 2; pixels * row.outputs <= kPanel && !row.width.known_below(pixels); ++pixels) {
    const bool overshoots = row.width.known() && row.surplus(pixels) > row.width.factor / kPixelsPerSurplusPixel;
    if (!overshoots && cost_per_pixel(row, pixels) < cost_per_pixel(row, best)) best = pixels;
  }
  const bool pays =
      cost_per_pixel(row, best) * kLeastSavingOfMerging < cost_per_pixel(row, 1) * (kLeastSavingOfMerging - 1);
  return pays ? best : 1;
}

/// Writes out automatic padding, which would change with the kernel and the stride. False if only a run knows it.
bool make_padding_explicit(Window& window, const Node& layer, const Shape& weights) {
  if (window.auto_pad == AutoPad::none) return true;
  for (int i = 0; i < window.rank; ++i) {
    WindowAxis& axis = window.axes[i];
    const Dim covered = (layer.out().size(i + 1) - 1) * axis.stride + (weights[i + 2] - 1) * axis.dilation + 1;
    const Dim total = max(covered - layer.in(ProductInput::kValues).size(i + 1), 0);
    if (!total.known()) return false;
    axis.before = (total.factor + (window.auto_pad == AutoPad::same_lower ? 1 : 0)) / 2;
    axis.after = total.factor - axis.before;
  }
  window.auto_pad = AutoPad::none;
  return true;
}

/// One copy of the weights for each pixel, each a stride further along in a wider kernel.
Expr shifted_copies(Expr weights, const PixelRow& row, int64_t pixels) {
  Shape shape = weights.shape().to_shape();
  const int64_t wide_taps = row.merged_taps(pixels);
  const int64_t lines = shape.count() / row.taps;
  const std::vector<double> narrow = to_doubles(weights);
  std::vector<double> wide(static_cast<size_t>(pixels * lines * wide_taps));
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    for (int64_t line = 0; line < lines; ++line) {
      double* wide_line = wide.data() + (pixel * lines + line) * wide_taps;
      std::copy_n(narrow.data() + line * row.taps, row.taps, wide_line + pixel * row.stride);
    }
  }
  shape[0] *= pixels;
  shape[shape.rank() - 1] = wide_taps;
  return float_constant(weights.graph(), wide, shape);
}

/// Neighbouring pixels become the channels of one. Channels-last, that is the same order in memory.
Expr merge_pixels(const Node& layer, const Node& pack) {
  Graph& graph = layer.out().graph();
  auto params = layer.as<ConvParams>();
  WindowAxis& axis = params.window.axes[params.window.rank - 1];
  const Shape shape = pack.in(PackInput::kWeights).shape().to_shape();
  const PixelRow row = {
      .outputs = shape[0], .taps = shape[shape.rank() - 1], .stride = axis.stride, .width = layer.out().size(-2)};
  const int64_t pixels = best_pixel_count(row);
  const Expr kept_width = sizes_from_inputs(graph, {row.width});
  if (pixels == 1 || axis.dilation != 1 || !kept_width) return graph.absent();
  if (!make_padding_explicit(params.window, layer, shape)) return graph.absent();

  // More padding completes the last merged pixel.
  axis.after += row.surplus(pixels) * row.stride;
  axis.stride *= pixels;
  const Expr weights = shifted_copies(pack.in(PackInput::kWeights), row, pixels);
  const Expr merged = add_replicated_conv(layer, pack, params, weights, pixels);

  // Take the pixels apart again, and drop the surplus.
  const Dim full_width = merged.size(-2) * pixels;
  const Expr all =
      try_reshape(merged, Dims().append(merged.shape(), 0, merged.rank() - 2).append({full_width, row.outputs}));
  return all ? slice(all, -2, 0, kept_width) : graph.absent();
}

/// Of a plain two-dimensional convolution that moves by that stride.
ConvParams unpadded_square_window(int64_t stride, AutoPad auto_pad) {
  const WindowAxis axis = {.stride = stride, .dilation = 1, .before = 0, .after = 0};
  return {.window = {.rank = 2, .auto_pad = auto_pad, .axes = {axis, axis}}};
}

/// A transposed convolution whose taps do not overlap is a 1 x 1 convolution and a pixel shuffle.
Expr shuffle_instead(const Node& layer, const Node& pack) {
  Graph& graph = layer.out().graph();
  const Shape shape = pack.in(PackInput::kWeights).shape().to_shape();
  const int64_t inputs = shape[0];
  const int64_t outputs = shape[1];
  const int64_t block = shape[2];
  if (shape.rank() != kImageRank || shape[3] != block || outputs > kFewOutputs) return graph.absent();
  // Without overlap there is nothing to crop, so every kind of automatic padding is none.
  const ConvParams tiling = unpadded_square_window(block, layer.as<ConvParams>().window.auto_pad);
  if (pack.as<PackParams>().groups != 1 || layer.params != numbers(tiling)) return graph.absent();

  // Each tap of each output becomes a channel, in the order that DepthToSpace takes them.
  const int64_t area = block * block;
  const Expr taps_first = transpose(pack.in(PackInput::kWeights), {2, 3, 1, 0});
  const Expr weights = try_reshape(taps_first, {area * outputs, inputs, 1, 1});
  const Expr blocks = add_replicated_conv(layer, pack, unpadded_square_window(1, AutoPad::none), weights, area);
  return graph.add({LayerType::DepthToSpace, {blocks}, numbers(DepthToSpaceParams{.block = block})});
}

bool is_worth_filling(const Node& layer, const Node& pack) {
  if (layer.as<ConvParams>().layout != WeightLayout::panels || !layer.in(ProductInput::kValues).has_rank())
    return false;
  const Expr weights = pack.in(PackInput::kWeights);
  if (!in_range(weights.count().factor, 1, kMostCopiedWeights)) return false;
  const Dim work = layer.out().count() * weights.shape().product(1);
  return !work.known_below(kLeastWork);
}

Expr with_full_vectors(const Node& layer, const UnboundedValues& unbounded) {
  Graph& graph = layer.out().graph();
  const Node* pack = constant_pack_of(layer);
  if (!pack || layer.type == LayerType::Dense || !is_worth_filling(layer, *pack)) return graph.absent();
  if (layer.type == LayerType::ConvTranspose) return shuffle_instead(layer, *pack);
  if (unbounded.contains(layer.in(ProductInput::kValues))) return graph.absent();
  return pack->as<PackParams>().groups > 1 ? merge_groups(layer, *pack) : merge_pixels(layer, *pack);
}

}  // namespace

int fill_vectors(Graph& graph) {
  if (graph.session.options.prefer_size) return 0;
  const UnboundedValues unbounded(graph);
  return graph.rewrite([&](const Node& node) { return with_full_vectors(node, unbounded); });
}

}  // namespace sennet::importer

#include "passes/linear.h"
#include "passes/passes.h"
#include "passes/patterns.h"
#include "passes/sensitivity.h"

// Vector lanes go across output channels, so a convolution with few of them wastes most lanes. These rewrites give it
// more outputs, at the price of weights that are zero.
namespace sennet::importer {
namespace {

using Eigen::ArrayXd;
using kernels::kPanel;

/// Below this many multiply-adds a layer is not worth larger weights.
constexpr int64_t kLeastWork = 1 << 17;
/// Beyond this many weights, copies in double would take much of the global heap.
constexpr int64_t kMostCopied = 1 << 18;

Expr replicated(Expr vector, int64_t times) {
  return vector ? from_array(vector.graph(), to_array(vector).replicate(times, 1), {vector.count().factor * times})
                : vector;
}

Expr conv(Expr x, const ConvParams& p, int64_t groups, Expr weights, Expr scale, Expr bias) {
  const Expr packed =
      x.graph().add({LayerType::Pack, {weights, scale}, numbers(PackParams{WeightLayout::panels, groups})});
  return x.graph().add({LayerType::Conv, {x, packed, bias}, numbers(p)});
}

/// Several small groups become one, with block-diagonal weights.
Expr merge_groups(const Node& layer, const Node& pack) {
  const int64_t groups = pack.as<PackParams>().groups;
  Shape shape = pack.in(0).shape().to_shape();
  const int64_t outputs = shape[0] / groups, width = product(shape, 1);
  int64_t merged = std::min(kPanel / outputs, groups);
  while (merged > 1 && groups % merged != 0) --merged;
  if (merged <= 1 || outputs > 4) return layer.out().graph().absent();
  const ArrayXd weights = to_array(pack.in(0));
  ArrayXd blocks = ArrayXd::Zero(weights.size() * merged);
  for (int64_t row = 0; row < shape[0]; ++row) {
    blocks.segment((row * merged + row / outputs % merged) * width, width) = weights.segment(row * width, width);
  }
  shape[1] *= merged;
  return conv(layer.in(0), layer.as<ConvParams>(), groups / merged, from_array(layer.out().graph(), blocks, shape),
              pack.in(1), layer.in(2));
}

/// How many neighbouring pixels to compute as one, under a kernel wide enough for them all.
int64_t best_pixel_count(int64_t outputs, int64_t taps, int64_t stride, Dim width) {
  // Half a panel has too few sums to run at twice the speed of a whole one.
  const auto cost = [&](int64_t pixels) {
    const int64_t lanes = pixels * outputs <= kPanel / 2 ? 11 : kPanel;
    const int64_t cutting = pixels == 1 || (width.known() && width.factor % pixels == 0) ? 8 : 9;
    return (taps + (pixels - 1) * stride) * lanes * cutting * 1024 / pixels;
  };
  int64_t best = 1;
  for (int64_t pixels = 2; pixels * outputs <= kPanel && !width.known_below(pixels); ++pixels) {
    const bool overshoots = width.known() && round_up(width.factor, pixels) - width.factor > width.factor / 8;
    if (!overshoots && cost(pixels) < cost(best)) best = pixels;
  }
  return cost(best) * 5 < cost(1) * 4 ? best : 1;
}

Expr merge_pixels(const Node& layer, const Node& pack) {
  Graph& graph = layer.out().graph();
  auto p = layer.as<ConvParams>();
  Shape shape = pack.in(0).shape().to_shape();
  WindowAxis& axis = p.window.axes[p.window.rank - 1];
  const int64_t outputs = shape[0], taps = shape[shape.rank() - 1];
  const Dim width = layer.out().size(-2);
  const int64_t pixels = axis.stride < taps ? best_pixel_count(outputs, taps, axis.stride, width) : 1;
  const Expr kept = sizes_from_inputs(graph, {width});
  if (pixels == 1 || axis.dilation != 1 || !kept) return graph.absent();
  for (int i = 0; p.window.auto_pad != AutoPad::none && i < p.window.rank; ++i) {
    WindowAxis& a = p.window.axes[i];
    const Dim total = max(
        (layer.out().size(i + 1) - 1) * a.stride + (shape[i + 2] - 1) * a.dilation + 1 - layer.in(0).size(i + 1), 0);
    if (!total.known()) return graph.absent();
    a.before = (total.factor + (p.window.auto_pad == AutoPad::same_lower)) / 2;
    a.after = total.factor - a.before;
  }
  p.window.auto_pad = AutoPad::none;

  const int64_t wide = taps + (pixels - 1) * axis.stride, rows = shape.count() / taps;
  const ArrayXd weights = to_array(pack.in(0));
  ArrayXd shifted = ArrayXd::Zero(pixels * rows * wide);
  for (int64_t row = 0; row < pixels * rows; ++row) {
    shifted.segment(row * wide + row / rows * axis.stride, taps) = weights.segment(row % rows * taps, taps);
  }
  shape[0] *= pixels;
  shape[shape.rank() - 1] = wide;
  axis.after += (width.known() ? round_up(width.factor, pixels) - width.factor : pixels - 1) * axis.stride;
  axis.stride *= pixels;
  const Expr wide_weights = from_array(graph, shifted, shape), scale = replicated(pack.in(1), pixels);
  const Expr y = conv(layer.in(0), p, 1, wide_weights, scale, replicated(layer.in(2), pixels));
  const Expr all = try_reshape(y, Dims().append(y.shape(), 0, y.rank() - 2).append({y.size(-2) * pixels, outputs}));
  return all ? slice(all, -2, 0, kept) : all;
}

/// A transposed convolution whose taps do not overlap is a 1 x 1 convolution and a pixel shuffle.
Expr shuffle_instead(const Node& layer, const Node& pack) {
  Graph& graph = layer.out().graph();
  const Shape w = pack.in(0).shape().to_shape();
  const int64_t block = w[2];
  const WindowAxis tiling = {block, 1, 0, 0}, unit = {1, 1, 0, 0};
  // Without overlap there is nothing to crop, so every kind of automatic padding is none.
  const ConvParams expected = {{2, layer.as<ConvParams>().window.auto_pad, {tiling, tiling}}};
  if (w.rank() != 4 || w[3] != block || w[1] > 4 || pack.as<PackParams>().groups != 1 ||
      layer.params != numbers(expected))
    return graph.absent();
  const int64_t area = block * block;
  const Expr weights = try_reshape(transpose(pack.in(0), {2, 3, 1, 0}), {area * w[1], w[0], 1, 1}),
             scale = replicated(pack.in(1), area);
  const Expr y =
      conv(layer.in(0), {{2, AutoPad::none, {unit, unit}}}, 1, weights, scale, replicated(layer.in(2), area));
  return graph.add({LayerType::DepthToSpace, {y}, numbers(DepthToSpaceParams{block})});
}

}  // namespace

int fill_vectors(Graph& graph) {
  if (graph.session.options.prefer_size) return 0;
  const UnboundedValues unbounded(graph);
  return graph.rewrite([&](const Node& node) {
    const Node* pack = node.type != LayerType::Dense ? constant_pack_of(&node) : nullptr;
    if (!pack || node.as<ConvParams>().layout != WeightLayout::panels || !node.in(0).has_rank() ||
        !in_range(pack->in(0).count().factor, 1, kMostCopied) ||
        (node.out().count() * pack->in(0).shape().product(1)).known_below(kLeastWork)) {
      return graph.absent();
    }
    if (node.type == LayerType::ConvTranspose) return shuffle_instead(node, *pack);
    // A zero weight times an infinity would be NaN.
    if (unbounded.contains(node.in(0))) return graph.absent();
    return pack->as<PackParams>().groups > 1 ? merge_groups(node, *pack) : merge_pixels(node, *pack);
  });
}

}  // namespace sennet::importer

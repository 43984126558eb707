#include "passes/select/convolution_costs.h"

#include "layers/conv.h"

namespace sennet::importer {
namespace {

using kernels::kPanel;

/// Stands for a size that only the run knows.
constexpr int64_t kUsualSize = 48;
/// Channels are computed in vectors of at least this many.
constexpr int64_t kChannelStep = 8;
/// What up to that many cost, in lanes at full speed. They have a load for every multiply-add, and may fill half a
/// vector.
constexpr int64_t kHalfPanelCost = 13;

/// This many weights (256 KB) stay in the second-level cache.
constexpr int64_t kCachedWeights = 1 << 16;
/// Fetching a weight takes as long as using it this many times, from that cache and from beyond it.
constexpr int64_t kCachedFetchCost = 6;
constexpr int64_t kUncachedFetchCost = 14;

/// Of one element of an input or an output in Winograd's transforms, and of making one of its weights.
constexpr int64_t kTransformCost = 12;
constexpr int64_t kWeightTransformCost = 6;
/// The squares that share a weight that the run has made.
constexpr int64_t kSquaresPerTransform = 48;

/// Of moving one element between pixels and planes.
constexpr int64_t kTransposingCost = 10;
/// Across pixels, fewer outputs than this take as long, since they wait for their loads.
constexpr int64_t kFewestPaidOutputs = 2;
/// The rows of a tile that share what their windows reach beyond them.
constexpr int64_t kUsualTileRows = 4;

int64_t count_taps(const ConvSizes& conv) {
  int64_t taps = 1;
  for (const ConvSizes::Axis& axis : conv.axes) taps = capped_product({taps, axis.taps});
  return taps;
}

/// With few rows, a product waits for its weights.
int64_t product_cost(int64_t weights, int64_t rows) {
  return capped_product({weights, std::max(rows, weights <= kCachedWeights ? kCachedFetchCost : kUncachedFetchCost)});
}

/// Strides that the windows reach beyond the last output.
int64_t overhang(const ConvSizes::Axis& axis) { return capped_product({axis.taps - 1, axis.dilation}) / axis.stride; }

}  // namespace

int64_t paid_lanes(int64_t outputs) { return std::max(round_up(outputs, kChannelStep), kHalfPanelCost); }

int64_t usual_size(Dim size) { return size.known() ? size.factor : kUsualSize; }

ConvSizes sizes_of(const Node& conv, const Node& pack) {
  const Shape weights = pack.in(PackInput::kWeights).shape().to_shape();
  const Window window = conv.as<ConvParams>().window;
  const int64_t groups = pack.as<PackParams>().groups;
  ConvSizes sizes = {.groups = groups, .inputs = weights[1], .outputs = weights[0] / groups};
  for (int axis = 0; axis < window.rank; ++axis) {
    sizes.axes.push_back({.taps = weights[2 + axis],
                          .stride = window.axes[axis].stride,
                          .dilation = window.axes[axis].dilation,
                          .size = usual_size(conv.out().size(1 + axis))});
  }
  return sizes;
}

int64_t cost_across_channels(const ConvSizes& conv) {
  int64_t pixels = 1;
  for (const ConvSizes::Axis& axis : conv.axes) pixels = capped_product({pixels, axis.size});
  return product_cost(capped_product({conv.groups, count_taps(conv), conv.inputs, paid_lanes(conv.outputs)}), pixels);
}

int64_t cost_across_pixels(const ConvSizes& conv) {
  // A tile lies in one plane of the last two axes, which axes of one tap and one pixel stand in for.
  std::vector<ConvSizes::Axis> axes = conv.axes;
  axes.insert(axes.begin(), 3 - axes.size(), {.taps = 1, .stride = 1, .dilation = 1, .size = 1});
  const ConvSizes::Axis& z = axes[0];
  const ConvSizes::Axis& y = axes[1];
  const ConvSizes::Axis& x = axes[2];
  const int64_t rows = std::min(y.size, kUsualTileRows);
  const int64_t pitch = x.size + overhang(x);
  const int64_t lanes = round_up(capped_product({std::max<int64_t>(rows - 1, 0), pitch}) + x.size, kPanel);

  const int64_t sums =
      capped_product({lanes, count_taps(conv), conv.inputs, std::max(conv.outputs, kFewestPaidOutputs)});
  const int64_t patch = capped_product({z.taps, rows + overhang(y), y.stride, pitch, x.stride, conv.inputs});
  const int64_t moved = patch + capped_product({rows, x.size, conv.outputs});
  const int64_t tile = sums + moved * kTransposingCost;
  return capped_product({conv.groups, z.size, y.size, tile}) / std::max<int64_t>(rows, 1);
}

int64_t winograd_cost(const ConvSizes& conv, WeightLayout layout, bool transforms_in_run) {
  const WinogradShape shape = winograd_shape(layout);
  const int64_t positions = int64_t{shape.side} * shape.side;
  int64_t squares = 1;
  for (const ConvSizes::Axis& axis : conv.axes) {
    squares = capped_product({squares, winograd_squares(axis.size, shape.m, axis.dilation)});
  }
  const int64_t weights = capped_product({positions, conv.inputs, paid_lanes(conv.outputs)});
  const int64_t channels = round_up(conv.inputs, kChannelStep) + round_up(conv.outputs, kChannelStep);
  const int64_t transforms = capped_product({positions, squares, channels, kTransformCost});
  if (!transforms_in_run) return transforms + product_cost(weights, squares);
  const int64_t making = divide_up(squares, kSquaresPerTransform) * kWeightTransformCost;
  return transforms + capped_product({weights, std::max(squares, kCachedFetchCost) + making});
}

}  // namespace sennet::importer

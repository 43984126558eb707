#include "legalize/formulas/positions.h"
#include "legalize/formulas/sliding.h"
#include "legalize/operators.h"

// Operators that sample an image at computed places. The places are formulas, and the GridSample layer reads the
// pixels.
namespace sennet::importer {
namespace {

/// What the GridSample layer takes.
constexpr int kMostSampledAxes = 3;

/// Of an image [batch, channels, sizes...] at a grid [batch, points..., axes]. The result has its channels last.
Expr sample(Expr image, int rank, Expr grid, const GridSampleParams& params) {
  return image.graph().add({LayerType::GridSample, {to_channels_last(image, rank), grid}, numbers(params)});
}

void grid_sample(Call& call) {
  enum : uint8_t { kImage, kGrid };
  constexpr ResizeParams::Filter kFilters[] = {ResizeParams::linear, ResizeParams::linear, ResizeParams::nearest,
                                               ResizeParams::cubic, ResizeParams::cubic};
  const GridSampleParams params = {
      .filter = kFilters[call.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"})],
      .border = static_cast<GridSampleParams::Border>(call.choice("padding_mode", {"zeros", "border", "reflection"})),
      .units = call.flag("align_corners") ? GridSampleParams::corner_centers : GridSampleParams::image_edges,
  };
  const Expr x = to_float(call.in(kImage));
  const Expr grid = call.in(kGrid);
  const int rank = call.rank(x.has_rank() ? x : grid);
  if (rank - 2 > kMostSampledAxes) {
    call.refuse("found {} spatial axes, at most {} are supported", rank - 2, kMostSampledAxes);
    return;
  }
  call.out_as(to_channels_first(sample(x, rank, grid, params), rank), call.declared(kImage));
}

void affine_grid(Call& call) {
  enum : uint8_t { kTheta, kSize };
  Graph& graph = call.graph;
  const Expr theta = with_rank(call.in(kTheta), 3);
  const Expr size = with_rank(call.in(kSize), 1);
  const bool aligns_corners = call.flag("align_corners");
  const Dim spatial = size.count().known() ? size.count() - 2 : theta.size(1);
  if (!spatial.known()) {
    call.refuse("the number of spatial axes must be known at import");
    return;
  }
  const int64_t rank = spatial.factor;
  const auto may_be = [](Dim found, int64_t expected) { return !found.known() || found == expected; };
  if (!call.require(in_range(rank, 2, 3) && may_be(theta.size(1), rank) && may_be(theta.size(2), rank + 1),
                    "theta of shape {} does not suit {} spatial axes", theta.shape(), rank)) {
    return;
  }

  // Each sample's matrix, with an axis of size 1 for each spatial axis.
  std::vector<Entry> spread(rank + 1, 1);
  spread[0] = slice(size, 0, 0, 1);
  spread.insert(spread.end(), {rank, rank + 1});
  const Expr matrices = reshape(theta, spread);

  // Theta's columns weigh the innermost axis first. Adding one axis at a time keeps all but the last sum small.
  Expr grid = gather(matrices, graph.scalar_int(rank), -1);
  for (int64_t column = 0; column < rank; ++column) {
    const Expr count = gather(size, graph.scalar_int(rank + 1 - column), 0);
    const Expr last = to_float(count - 1);
    const Expr span = aligns_corners ? maximum(last, like(last, 1)) : last + 1;
    std::vector<Entry> along_axis(column + 2, 1);
    along_axis[0] = count;
    const Expr coordinates = reshape((to_float(iota(count)) * 2 - last) / span, along_axis);
    grid = grid + coordinates * gather(matrices, graph.scalar_int(column), -1);
  }
  call.out(grid);
}

/// [stops, taps, axes]: the pixel under each tap of the window.
Expr tap_pixels(const Sliding& window, Expr stops) {
  const Expr corners = transpose(lattice(stops, window.strides), {1, 0}) - window.before;
  const Expr taps = transpose(lattice(window.taps, window.dilations), {1, 0});
  const Expr real_corners = unsqueeze(to_float(corners), {1});
  return real_corners + to_float(taps);
}

/// Multiplies [batch, points, inputs] by [outputs, inputs of a group]. `bias` may be absent.
Expr grouped_product(Expr x, Expr weights, int64_t groups, Expr bias) {
  if (groups == 1) return dense(x, weights, false, bias);
  const Expr leading = shape_of(x, 0, 2);
  const Expr outputs = size_of(weights, 0);
  const Expr inputs = size_of(weights, 1);
  const Expr rows = transpose(reshape(x, {leading, groups, inputs}), {0, 2, 1, 3});
  const Expr matrices = transpose(reshape(weights, {groups, outputs / like(outputs, groups), inputs}), {0, 2, 1});
  const Expr y = reshape(transpose(matmul(rows, matrices), {0, 2, 1, 3}), {leading, outputs});
  return bias ? y + reshape(bias, std::vector<Entry>{outputs}) : y;
}

/// Samples the image under each displaced tap, and multiplies those columns by the weights.
void deform_conv(Call& call) {
  enum : uint8_t { kImage, kWeights, kOffsets, kBias, kMask };
  Graph& graph = call.graph;
  const Expr weights = call.in(kWeights);
  const int rank = call.rank(weights);
  const int spatial = rank - 2;
  const int64_t groups = call.integer("group", 1);
  const int64_t offset_groups = call.integer("offset_group", 1);
  if (spatial > kMostSampledAxes) {
    call.refuse("found {} spatial axes, at most {} are supported", spatial, kMostSampledAxes);
    return;
  }
  if (!call.require(spatial >= 1, "weights of shape {} have no spatial axes", weights.shape()) ||
      !call.require(in_range(groups, 1, kMaxSize) && in_range(offset_groups, 1, kMaxSize), "groups must be positive")) {
    return;
  }

  const Expr x = with_rank(call.in(kImage), rank);
  const Sliding window = Sliding::read(call, shape_of(weights, 2), spatial);
  if (call.has_attribute("kernel_shape")) {
    const std::vector<int64_t> stated = call.ints("kernel_shape");
    call.require(window.taps.ints().value_or(stated) == stated, "kernel_shape differs from weights of shape {}",
                 weights.shape());
  }

  const Expr batch = size_of(x, 0);
  const Expr channels = size_of(x, 1);
  const Expr sizes = shape_of(x, 2);
  const Expr stops = window.stops(sizes);
  const Expr points = product_of(stops);
  const Expr taps = product_of(window.taps);
  // Each group of channels that shares its offsets is sampled as an image of its own.
  const Expr images = batch * graph.scalar_int(offset_groups);
  const Expr depth = channels / graph.scalar_int(offset_groups);

  // The grid has a point for each tap at each stop, and lists its coordinates from the innermost axis.
  const Expr offsets = transpose(reshape(call.in(kOffsets), {images, taps, spatial, points}), {0, 3, 1, 2});
  const Expr innermost_first = slice(offsets + tap_pixels(window, stops), 3, -1, INT64_MIN, -1);
  std::vector<Entry> grid_shape(rank, 1);
  grid_shape[0] = images;
  grid_shape[1] = points * taps;
  grid_shape.back() = spatial;
  const Expr grid = reshape(innermost_first, grid_shape);
  Expr columns =
      sample(reshape(x, {images, depth, sizes}), rank, grid,
             {.filter = ResizeParams::linear, .border = GridSampleParams::zeros, .units = GridSampleParams::pixels});
  columns = reshape(columns, {batch, offset_groups, points, taps, depth});
  if (call.has(kMask)) {
    columns = columns * transpose(reshape(call.in(kMask), {batch, offset_groups, taps, points, 1}), {0, 1, 3, 2, 4});
  }

  // A row for each stop, in the order of the weights: channels, then taps.
  columns = transpose(columns, {0, 2, 1, 4, 3});
  columns = reshape(columns, {batch, points, channels * taps});
  const Expr y = grouped_product(columns, flatten(weights, 1), groups, call.optional(kBias));
  call.out(to_channels_first(reshape(y, {batch, stops, size_of(weights, 0)}), rank));
}

constexpr OperatorDef kOperators[] = {
    {"AffineGrid", 20, affine_grid},
    {"DeformConv", 19, deform_conv, "One to three spatial axes."},
    {"GridSample", 16, grid_sample, "One to three spatial axes. Integers are sampled as float32."},
    {"GridSample", 0, grid_sample, {}, kMicrosoft},
};

}  // namespace

std::span<const OperatorDef> vision_operators() { return kOperators; }

}  // namespace sennet::importer

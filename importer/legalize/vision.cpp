#include "legalize/operators.h"
#include "legalize/positions.h"

// Operators that sample, crop and assemble images, and those of object detection.
namespace sennet::importer {
namespace {

/// Of an image [batch, channels, sizes...] at a grid [batch, points..., axes]. The result has its channels last.
Expr sample(Expr image, int rank, Expr grid, const GridSampleParams& params) {
  return image.graph().add({LayerType::GridSample, {to_channels_last(image, rank), grid}, numbers(params)});
}

void grid_sample(Call& call) {
  constexpr ResizeParams::Filter kFilters[] = {ResizeParams::linear, ResizeParams::linear, ResizeParams::nearest,
                                               ResizeParams::cubic, ResizeParams::cubic};
  const GridSampleParams params = {
      kFilters[call.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"})],
      static_cast<GridSampleParams::Border>(call.choice("padding_mode", {"zeros", "border", "reflection"})),
      call.flag("align_corners") ? GridSampleParams::corner_centers : GridSampleParams::image_edges};
  const Expr x = to_float(call.in(0)), grid = call.in(1);
  const int rank = call.rank(x.has_rank() ? x : grid);
  if (rank > 5) return call.refuse("found {} spatial axes, at most 3 are supported", rank - 2);
  call.out_as(0, to_channels_first(sample(x, rank, grid, params), rank), call.declared(0));
}

void affine_grid(Call& call) {
  Graph& graph = call.graph;
  const Expr theta = with_rank(call.in(0), 3), size = with_rank(call.in(1), 1);
  const bool aligns_corners = call.flag("align_corners");
  const Dim spatial = size.count().known() ? size.count() - 2 : theta.size(1);
  if (!spatial.known()) return call.refuse("the number of spatial axes must be known at import");
  const int64_t rank = spatial.factor;
  const auto may_be = [](Dim found, int64_t expected) { return !found.known() || found == expected; };
  if (!call.require(in_range(rank, 2, 3) && may_be(theta.size(1), rank) && may_be(theta.size(2), rank + 1),
                    "theta of shape {} does not suit {} spatial axes", theta.shape(), rank)) {
    return;
  }
  std::vector<Entry> spread(rank + 1, 1);
  spread[0] = slice(size, 0, 0, 1);
  spread.insert(spread.end(), {rank, rank + 1});
  const Expr matrices = reshape(theta, spread);

  // Theta's columns weigh the innermost axis first. Adding one axis at a time keeps all but the last sum small.
  Expr grid = gather(matrices, graph.scalar_int(rank), -1);
  for (int64_t column = 0; column < rank; ++column) {
    const Expr count = gather(size, graph.scalar_int(rank + 1 - column), 0), last = to_float(count - 1);
    const Expr span = aligns_corners ? maximum(last, like(last, 1)) : last + 1;
    std::vector<Entry> along_axis(column + 2, 1);
    along_axis[0] = count;
    const Expr coordinates = reshape((to_float(iota(count)) * 2 - last) / span, along_axis);
    grid = grid + coordinates * gather(matrices, graph.scalar_int(column), -1);
  }
  call.out(grid);
}

Expr roi_pool(Expr x, Expr boxes, Expr images, const RoiPoolParams& params) {
  return to_channels_first(
      x.graph().add({LayerType::RoiPool, {to_channels_last(x, 4), boxes, to_int64(images)}, numbers(params)}), 4);
}

void roi_align(Call& call) {
  const RoiPoolParams params = {
      .kind = call.choice("mode", {"avg", "max"}) == 0 ? RoiPoolParams::align_average : RoiPoolParams::align_max,
      .height = call.integer("output_height", 1),
      .width = call.integer("output_width", 1),
      .samples = call.integer("sampling_ratio", 0),
      .scale = call.real("spatial_scale", 1),
      .half_pixel =
          call.choice("coordinate_transformation_mode", {"output_half_pixel", "half_pixel"}, call.opset >= 16)};
  const Expr x = call.in(0), boxes = call.in(1), images = call.in(2);
  call.out(roi_pool(x, boxes, images, params));
}

void max_roi_pool(Call& call) {
  const std::vector<int64_t> size = call.ints("pooled_shape");
  if (!call.require(size.size() == 2, "pooled_shape must hold a height and a width")) return;
  const Expr x = call.in(0), regions = with_rank(call.in(1), 2);
  const Expr images = gather(regions, call.graph.scalar_int(0), 1), boxes = slice(regions, 1, 1, kToTheEnd);
  call.out(
      roi_pool(x, boxes, images, {RoiPoolParams::max_of_pixels, size[0], size[1], 0, call.real("spatial_scale", 1)}));
}

void non_max_suppression(Call& call) {
  Graph& graph = call.graph;
  const Expr most = call.has(2) ? call.in(2) : graph.scalar_int(0);
  const Expr overlap = call.has(3) ? call.in(3) : graph.scalar(0);
  const Expr triples =
      filled_rows({LayerType::NonMaxSuppression,
                   {with_rank(call.in(0), 3), with_rank(call.in(1), 3), most, overlap, call.optional(4)},
                   numbers(SuppressionParams{call.flag("center_point_box")})});
  call.out_as(0, triples, DataType::int64);
}

/// An attribute of `count` numbers that are at least `least`, which is also their default.
Expr read_list(Call& call, std::string_view name, int count, int64_t least) {
  const std::vector<int64_t> entries = call.ints(name, std::vector<int64_t>(count, least));
  const auto fits = [&](int64_t entry) { return in_range(entry, least, kMaxSize); };
  call.require(std::ssize(entries) == count && std::all_of(entries.begin(), entries.end(), fits),
               "{} must hold {} numbers of at least {}", name, count, least);
  return call.graph.ints(entries);
}

/// How a window slides over an image. Each member is a list with an entry for each spatial axis.
struct Sliding {
  Expr taps, strides, dilations, before, after;

  static Sliding read(Call& call, Expr taps, int rank) {
    const Expr pads = read_list(call, "pads", 2 * rank, 0);
    return {taps, read_list(call, "strides", rank, 1), read_list(call, "dilations", rank, 1), slice(pads, 0, 0, rank),
            slice(pads, 0, rank, kToTheEnd)};
  }

  /// At how many places it stops in an image of these sizes.
  Expr stops(Expr sizes) const {
    const Expr reach = (taps - 1) * dilations + 1;
    return (sizes + (before + after - reach + strides)) / strides;
  }
};

/// [axes, count]: the coordinates of all the points of a lattice, with these distances between neighbours.
Expr lattice(Expr counts, Expr distances) {
  const Expr points = coordinates_of(iota(product_of(counts)), counts);
  return points * unsqueeze(distances, {1});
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
  const Expr leading = shape_of(x, 0, 2), outputs = size_of(weights, 0), inputs = size_of(weights, 1);
  const Expr rows = transpose(reshape(x, {leading, groups, inputs}), {0, 2, 1, 3});
  const Expr matrices = transpose(reshape(weights, {groups, outputs / like(outputs, groups), inputs}), {0, 2, 1});
  const Expr y = reshape(transpose(matmul(rows, matrices), {0, 2, 1, 3}), {leading, outputs});
  return bias ? y + reshape(bias, std::vector<Entry>{outputs}) : y;
}

/// Samples the image under each displaced tap, and multiplies those columns by the weights.
void deform_conv(Call& call) {
  Graph& graph = call.graph;
  const Expr weights = call.in(1);
  const int rank = call.rank(weights), spatial = rank - 2;
  const int64_t groups = call.integer("group", 1), offset_groups = call.integer("offset_group", 1);
  if (spatial > 3) return call.refuse("found {} spatial axes, at most 3 are supported", spatial);
  if (!call.require(spatial >= 1, "weights of shape {} have no spatial axes", weights.shape()) ||
      !call.require(in_range(groups, 1, kMaxSize) && in_range(offset_groups, 1, kMaxSize), "groups must be positive")) {
    return;
  }
  const Expr x = with_rank(call.in(0), rank);
  const Sliding window = Sliding::read(call, shape_of(weights, 2), spatial);
  if (call.has_attribute("kernel_shape")) {
    const std::vector<int64_t> stated = call.ints("kernel_shape");
    call.require(window.taps.ints().value_or(stated) == stated, "kernel_shape differs from weights of shape {}",
                 weights.shape());
  }
  const Expr batch = size_of(x, 0), channels = size_of(x, 1), sizes = shape_of(x, 2);
  const Expr stops = window.stops(sizes), points = product_of(stops), taps = product_of(window.taps);
  // Each group of channels that shares its offsets is sampled as an image of its own.
  const Expr images = batch * graph.scalar_int(offset_groups), depth = channels / graph.scalar_int(offset_groups);

  const Expr offsets = transpose(reshape(call.in(2), {images, taps, spatial, points}), {0, 3, 1, 2});
  const Expr innermost_first = slice(offsets + tap_pixels(window, stops), 3, -1, INT64_MIN, -1);
  std::vector<Entry> grid_shape(rank, 1);
  grid_shape[0] = images;
  grid_shape[1] = points * taps;
  grid_shape.back() = spatial;
  const Expr grid = reshape(innermost_first, grid_shape);
  Expr columns = sample(reshape(x, {images, depth, sizes}), rank, grid,
                        {ResizeParams::linear, GridSampleParams::zeros, GridSampleParams::pixels});
  columns = reshape(columns, {batch, offset_groups, points, taps, depth});
  if (call.has(4)) {
    columns = columns * transpose(reshape(call.in(4), {batch, offset_groups, taps, points, 1}), {0, 1, 3, 2, 4});
  }
  columns = transpose(columns, {0, 2, 1, 4, 3});
  columns = reshape(columns, {batch, points, channels * taps});
  const Expr y = grouped_product(columns, flatten(weights, 1), groups, call.optional(3));
  call.out(to_channels_first(reshape(y, {batch, stops, size_of(weights, 0)}), rank));
}

/// Adds the blocks into a padded image whose pixels hold all of the batch's channels, and crops it.
void col_to_im(Call& call) {
  Graph& graph = call.graph;
  const Expr x = with_rank(call.in(0), 3), sizes = with_rank(call.in(1), 1), taps = with_rank(call.in(2), 1);
  const Dim spatial = sizes.count().known() ? sizes.count() : taps.count();
  if (!spatial.known()) return call.refuse("the number of spatial axes must be known at import");
  if (!call.require(in_range(spatial.factor, 1, kMaxRank - 2), "found {} spatial axes", spatial)) return;
  const auto rank = static_cast<int>(spatial.factor);
  const Sliding window = Sliding::read(call, reshape(taps, {rank}), rank);

  const Expr padded = sizes + (window.before + window.after), pitches = strides_in(padded);
  const Expr within_block = sum_of(lattice(window.taps, window.dilations * pitches));
  const Expr stops = window.stops(sizes);
  const Expr corners = sum_of(lattice(stops, window.strides * pitches));
  const Expr pixels = unsqueeze(within_block, {1}) + corners;

  const Expr block = product_of(window.taps);
  const Expr planes = list(graph, {size_of(x, 0), size_of(x, 1) / block});
  const Expr blocks = transpose(reshape(x, {planes, block, size_of(x, 2)}), {2, 3, 0, 1});
  const Expr blank = zeros(list(graph, {product_of(padded), planes}), x.type());
  Expr image = reshape(scatter(blank, pixels, blocks, 1, ScatterParams::add), {padded, planes});
  image = pad(image, 0 - window.before, 0 - window.after, graph.ints(identity_permutation(rank)), PadMode::constant,
              graph.absent());
  Axes planes_first = identity_permutation(rank + 2);
  std::rotate(planes_first.begin(), planes_first.begin() + rank, planes_first.end());
  call.out(transpose(image, planes_first));
}

void max_unpool(Call& call) {
  const Expr x = call.in(0), indices = call.in(1);
  const auto rank = static_cast<int>(call.ints("kernel_shape").size());
  if (!call.require(in_range(rank, 1, kMaxRank - 2), "kernel_shape has {} entries", rank)) return;
  const Sliding window = Sliding::read(call, read_list(call, "kernel_shape", rank, 1), rank);
  const Expr planes = shape_of(with_rank(x, rank + 2), 0, 2);
  const Expr margin = window.taps - window.strides - window.before - window.after;
  const Expr shape = call.has(2) ? reshape(call.in(2), {rank + 2})
                                 : list(call.graph, {planes, shape_of(x, 2) * window.strides + margin});
  const Expr blank = zeros(list(call.graph, {product_of(shape)}), x.type());
  call.out(reshape(scatter(blank, indices, x, 1), shape));
}

void center_crop_pad(Call& call) {
  Graph& graph = call.graph;
  const Expr x = call.in(0), axes = call.has_attribute("axes") ? graph.ints(call.ints("axes")) : graph.absent();
  const Expr sizes = axes ? gather(shape_of(x), axes, 0) : shape_of(x);
  const Expr wanted = to_int64(call.in(1));
  const Expr growth = reshape(wanted, shape_of(sizes)) - sizes;
  // Division truncates, which leaves the odd pixel to the end both in cropping and in padding.
  const Expr before = growth / 2;
  call.out(pad(x, before, growth - before, axes, PadMode::constant, graph.absent()));
}

constexpr OperatorDef kOperators[] = {
    {"AffineGrid", 20, affine_grid},
    {"CenterCropPad", 18, center_crop_pad},
    {"Col2Im", 18, col_to_im},
    {"DeformConv", 19, deform_conv, "One to three spatial axes."},
    {"GridSample", 16, grid_sample, "One to three spatial axes. Integers are sampled as float32."},
    {"MaxRoiPool", 1, max_roi_pool},
    {"MaxUnpool", 9, max_unpool, "With output_shape, indices count in that shape, as those of the MaxPool do."},
    {"NonMaxSuppression", 10, non_max_suppression},
    {"RoiAlign", 10, roi_align, "At most 4,096 samples along each axis of a bin."},
};

}  // namespace

std::span<const OperatorDef> vision_operators() { return kOperators; }

}  // namespace sennet::importer

#include "layers/grid_axis.h"
#include "layers/prepare.h"

// GridSample reads an image at the points that a grid lists. The filters are separable, so each axis gives a few
// indices with weights, and all their combinations are the pixels to blend. A sample outside the image is left out,
// which is the same as reading a zero. Points with equally many pixels are blended in one call.
namespace sennet::runtime {
namespace {

/// The scalar work of finding one tap along one axis, and of listing one pixel.
constexpr int64_t kGridTapWork = 4 * kScalarWork;
constexpr int64_t kGridPixelWork = kScalarWork;
/// Pixels that are listed before they are blended: 4 KB of stack.
constexpr int kListedGridPixels = 512;

struct GridPoints {
  GridSampleParams params;
  int axes;
  int32_t sizes[3];
  int64_t channels;
  int64_t pixels_per_image;
  int64_t points_per_image;

  /// Lists the pixels of a point, and returns how many they are. The grid gives the innermost axis first.
  template <ResizeParams::Filter kFilter>
  int list_pixels(const float* point, int32_t* indices, float* weights) const {
    int pixels = 1;
    indices[0] = 0;
    weights[0] = 1;
    for (int axis = 0; axis < axes; ++axis) {
      const AxisSamples<kFilter> along(params, point[axes - 1 - axis], sizes[axis]);
      pixels = along.spread(pixels, sizes[axis], indices, weights);
    }
    return pixels;
  }

  /// The same for the usual point, which lies between four pixels of a picture. False for any other.
  bool list_four_pixels(const float* point, int32_t* indices, float* weights) const {
    const auto last_y = static_cast<float>(sizes[0] - 1);
    const auto last_x = static_cast<float>(sizes[1] - 1);
    const double y = within_border(params, grid_position(params.units, point[1], last_y), last_y);
    const double x = within_border(params, grid_position(params.units, point[0], last_x), last_x);
    if (y < 0 || y >= sizes[0] - 1 || x < 0 || x >= sizes[1] - 1) return false;
    const auto row = static_cast<int32_t>(y);
    const auto column = static_cast<int32_t>(x);
    const auto above = static_cast<float>(1 - (y - row));
    const auto below = static_cast<float>(1 - (row + 1 - y));
    const auto left = static_cast<float>(1 - (x - column));
    const auto right = static_cast<float>(1 - (column + 1 - x));
    const int32_t first = row * sizes[1] + column;
    const int32_t pixels[] = {first, first + 1, first + sizes[1], first + sizes[1] + 1};
    const float shares[] = {above * left, above * right, below * left, below * right};
    std::memcpy(indices, pixels, sizeof pixels);
    std::memcpy(weights, shares, sizeof shares);
    return true;
  }

  /// Of one image.
  template <ResizeParams::Filter kFilter>
  void sample(const Tile& tile, int64_t begin, int64_t end) const {
    int32_t indices[kListedGridPixels + kMostGridPixels];
    float weights[kListedGridPixels + kMostGridPixels];
    kernels::Blend run = {
        .channels = channels,
        .x = tile.in(GridSampleInput::kImage) + begin / points_per_image * pixels_per_image * channels,
        .stride = channels,
        .indices = indices,
        .weights = weights,
        .out = tile.out() + begin * channels};
    const float* grid = tile.in(GridSampleInput::kGrid);
    int listed = 0;
    for (int64_t point = begin; point < end; ++point) {
      const float* coordinates = grid + point * axes;
      const bool has_four = kFilter == ResizeParams::linear && axes == 2 &&
                            list_four_pixels(coordinates, indices + listed, weights + listed);
      const int pixels = has_four ? 4 : list_pixels<kFilter>(coordinates, indices + listed, weights + listed);
      // A point that the run cannot take starts the next.
      if (pixels != run.taps || listed + pixels > kListedGridPixels) {
        tile.kernels->blend(run);
        run.out += run.count * channels;
        run.count = 0;
        run.taps = pixels;
        if (listed + pixels > kListedGridPixels) {
          std::copy_n(indices + listed, pixels, indices);
          std::copy_n(weights + listed, pixels, weights);
          listed = 0;
        }
        run.indices = indices + listed;
        run.weights = weights + listed;
      }
      ++run.count;
      listed += pixels;
    }
    tile.kernels->blend(run);
  }

  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    while (begin < end) {
      const int64_t stop = std::min(end, (begin / points_per_image + 1) * points_per_image);
      if (params.filter == ResizeParams::nearest) sample<ResizeParams::nearest>(tile, begin, stop);
      if (params.filter == ResizeParams::linear) sample<ResizeParams::linear>(tile, begin, stop);
      if (params.filter == ResizeParams::cubic) sample<ResizeParams::cubic>(tile, begin, stop);
      begin = stop;
    }
  }
};

bool check_grid_sample(const Layer& layer) {
  const auto params = layer.as<GridSampleParams>();
  return up_to(params.filter, ResizeParams::cubic) && up_to(params.border, GridSampleParams::reflection) &&
         up_to(params.units, GridSampleParams::pixels);
}

void infer_grid_sample(Infer& infer) {
  const Dims image = infer.in(GridSampleInput::kImage, 3, 5);
  Dims shape = infer.in(GridSampleInput::kGrid, image.rank(), image.rank());
  infer.same(shape[0], image[0], "the grid's batch");
  infer.same(shape.back(), image.rank() - 2, "coordinates in the grid");
  infer.require(image.product(1, image.rank() - 1) != 0, "an empty image cannot be sampled");
  shape.back() = image.back();
  infer.set(0, shape);
}

void prepare_grid_sample(Prepare& prepare) {
  const Shape& image = prepare.in(GridSampleInput::kImage);
  const int axes = image.rank() - 2;
  GridPoints body = {.params = prepare.layer.as<GridSampleParams>(),
                     .axes = axes,
                     .channels = image[axes + 1],
                     .pixels_per_image = product(image, 1, axes + 1),
                     .points_per_image = product(prepare.out(), 1, axes + 1)};
  // The blend kernel takes indices of 32 bits.
  if (body.pixels_per_image > INT32_MAX) {
    prepare.refuse("the image is too large to sample");
    return;
  }
  const int taps = grid_taps(body.params.filter);
  int64_t pixels = 1;
  for (int axis = 0; axis < axes; ++axis) {
    body.sizes[axis] = static_cast<int32_t>(image[axis + 1]);
    pixels *= taps;
  }
  const int64_t work =
      axes * taps * kGridTapWork + pixels * (kGridPixelWork + 2 * body.channels) + body.channels * kElementWork;
  prepare.ranges(image[0] * body.points_per_image, work, body);
}

void needs_of_grid_sample(Needs& needs) { needs.add(Kernel::blend); }

}  // namespace

const LayerDef kGridSampleLayer = {
    .inputs = {kFloat, kFloat},
    .outputs = {kFloat},
    .check = check_grid_sample,
    .infer = infer_grid_sample,
    .prepare = prepare_grid_sample,
    .needs = needs_of_grid_sample,
};

}  // namespace sennet::runtime

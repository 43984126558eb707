#include "layers/filter.h"
#include "layers/prepare.h"

// GridSample reads an image at the points that a grid lists. The filters are separable, so each axis gives a few
// indices with weights, and all their combinations are the pixels to blend. A sample outside the image is left out,
// which is the same as reading a zero.
namespace sennet::runtime {
namespace {

/// Of the cubic filter, along one axis and in three.
constexpr int kMostGridTaps = 4;
constexpr int kMostGridPixels = kMostGridTaps * kMostGridTaps * kMostGridTaps;
/// ONNX fixes the cubic filter's parameter for this operator.
constexpr double kGridCubicA = -0.75;
/// In pixels. Coordinates are held within this, so that infinite and undefined ones simply lie far outside.
constexpr float kFarOutside = 1e9f;
/// The scalar work of finding one point's pixels and weights.
constexpr int64_t kGridPointWork = 32 * kScalarWork;

int grid_taps(ResizeParams::Filter filter) {
  if (filter == ResizeParams::nearest) return 1;
  return filter == ResizeParams::linear ? 2 : kMostGridTaps;
}

/// A coordinate of the grid as a position among pixels whose centres lie at 0 to `last`.
float grid_position(GridSampleParams::Units units, float coordinate, float last) {
  float position = coordinate;
  if (units == GridSampleParams::corner_centers) {
    position = (coordinate + 1) / 2 * last;
  } else if (units == GridSampleParams::image_edges) {
    position = ((coordinate + 1) * (last + 1) - 1) / 2;
  }
  return position > -kFarOutside ? std::min(position, kFarOutside) : -kFarOutside;
}

/// Where the border's rule sends a position. With zeros for a border, it may stay outside.
double within_border(const GridSampleParams& params, double position, float last) {
  if (params.border == GridSampleParams::zeros) return position;
  if (params.border == GridSampleParams::reflection) {
    // The mirrors stand at the image's edges, or at the centres of its outermost pixels.
    const double margin = params.units == GridSampleParams::image_edges ? 0.5 : 0;
    const double span = last + 2 * margin;
    const double folded = span > 0 ? std::fmod(std::fabs(position + margin), 2 * span) : 0;
    position = std::min(folded, 2 * span - folded) - margin;
  }
  return std::clamp<double>(position, 0, last);
}

/// The samples along one axis that lie in the image.
struct AxisSamples {
  int count = 0;
  int64_t indices[kMostGridTaps];
  float weights[kMostGridTaps];

  AxisSamples(const GridSampleParams& params, float coordinate, int64_t size) {
    const auto last = static_cast<float>(size - 1);
    const float point = grid_position(params.units, coordinate, last);
    const bool is_nearest = params.filter == ResizeParams::nearest;
    const bool is_cubic = params.filter == ResizeParams::cubic;

    // The cubic filter applies the border to each tap, and the others to the point itself.
    const double center = is_cubic ? point : within_border(params, point, last);
    double first = is_nearest ? std::nearbyint(center) : std::floor(center);
    if (is_cubic) first -= 1;
    const int taps = grid_taps(params.filter);
    for (int tap = 0; tap < taps; ++tap) {
      const double position = is_cubic ? within_border(params, first + tap, last) : first + tap;
      if (position < 0 || position >= static_cast<double>(size)) continue;
      indices[count] = static_cast<int64_t>(position);
      weights[count] =
          is_nearest ? 1 : static_cast<float>(filter_weight(params.filter, first + tap - center, kGridCubicA));
      ++count;
    }
  }
};

/// The pixels that one point blends, over the axes so far.
struct PointSamples {
  int count = 1;
  int32_t indices[kMostGridPixels] = {};
  float weights[kMostGridPixels] = {1};

  /// Combines each pixel with each sample of the next axis. Going backwards reads every entry before it is replaced.
  void add_axis(const AxisSamples& along, int64_t size) {
    count *= along.count;
    SENNET_ASSERT(count <= kMostGridPixels);
    for (int i = count - 1; i >= 0; --i) {
      const int pixel = i / along.count;
      const int sample = i % along.count;
      indices[i] = static_cast<int32_t>(indices[pixel] * size + along.indices[sample]);
      weights[i] = weights[pixel] * along.weights[sample];
    }
  }
};

struct GridPoints {
  GridSampleParams params;
  Shape image;
  int64_t pixels_per_image;
  int64_t points_per_image;

  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    const int axes = image.rank() - 2;
    const int64_t channels = image[axes + 1];
    for (int64_t point = begin; point < end; ++point) {
      const float* coordinates = tile.in(GridSampleInput::kGrid) + point * axes;
      PointSamples samples;
      for (int axis = 0; axis < axes; ++axis) {
        // The grid lists the innermost axis first.
        const int64_t size = image[axis + 1];
        samples.add_axis(AxisSamples(params, coordinates[axes - 1 - axis], size), size);
      }
      const float* pixels = tile.in(GridSampleInput::kImage) + point / points_per_image * pixels_per_image * channels;
      tile.kernels->blend({.count = 1,
                           .taps = samples.count,
                           .channels = channels,
                           .x = pixels,
                           .stride = channels,
                           .indices = samples.indices,
                           .weights = samples.weights,
                           .out = tile.out() + point * channels});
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
  const GridPoints body = {.params = prepare.layer.as<GridSampleParams>(),
                           .image = image,
                           .pixels_per_image = product(image, 1, axes + 1),
                           .points_per_image = product(prepare.out(), 1, axes + 1)};
  // The blend kernel takes indices of 32 bits.
  if (body.pixels_per_image > INT32_MAX) {
    prepare.refuse("the image is too large to sample");
    return;
  }
  int64_t reads_per_point = image[axes + 1];
  for (int axis = 0; axis < axes; ++axis) reads_per_point *= grid_taps(body.params.filter);
  prepare.ranges(image[0] * body.points_per_image, 2 * reads_per_point + kGridPointWork, body);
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

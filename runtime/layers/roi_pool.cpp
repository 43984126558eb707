#include <cmath>
#include <limits>

#include "layers/program.h"

// RoiPool cuts each box into a grid of cells, and pools the image within each. ONNX's RoiAlign samples a cell at evenly
// spaced points between pixels, and its MaxRoiPool takes the whole pixels that a cell touches. Boxes are data, so no
// coordinate is trusted, and a large cell pays for its work as it runs.
namespace sennet::runtime {
namespace {

/// Along one axis of one cell. It bounds the time of a tile, whatever the box.
constexpr int64_t kMostRoiSamples = 4096;
/// The samples that a cell is expected to have where the box decides: two along each axis.
constexpr int64_t kUsualRoiSamples = 4;
/// A cell with no more samples than this is too small to be worth a payment of its own.
constexpr int64_t kUnpaidRoiSamples = 16;

/// Four corners, each a kernel call that loads, multiplies, adds and stores every channel.
int64_t roi_sample_work(int64_t channels) { return 16 * (channels + 4 * kScalarWork); }

/// The two pixels around a sample, along one axis.
struct PixelPair {
  int64_t indices[2] = {};
  float weights[2] = {};
};

/// One cell along one axis, in pixels.
struct CellSpan {
  float start;
  float size;
  /// For max_of_pixels, these are whole pixels from `start` on.
  int64_t samples;
  int64_t image_size;

  /// Cell `index` of the `cells` between the box's `low` and `high` edges.
  CellSpan(const RoiPoolParams& params, float low, float high, int64_t index, int64_t cells, int64_t pixels)
      : image_size(pixels) {
    const bool takes_pixels = params.kind == RoiPoolParams::max_of_pixels;
    const auto scale = static_cast<float>(params.scale);
    const float shift = params.half_pixel ? 0.5f : 0;
    low = low * scale - shift;
    high = high * scale - shift;
    if (takes_pixels) {
      low = std::round(low);
      high = std::round(high) + 1;
    }
    size = (params.half_pixel ? high - low : std::max(high - low, 1.0f)) / static_cast<float>(cells);

    if (takes_pixels) {
      start = clamped(std::floor(static_cast<float>(index) * size) + low);
      const float end = clamped(std::ceil(static_cast<float>(index + 1) * size) + low);
      samples = std::min(static_cast<int64_t>(end), image_size) - static_cast<int64_t>(start);
    } else {
      start = low + static_cast<float>(index) * size;
      samples = params.samples ? params.samples : one_sample_per_pixel();
    }
  }

  /// To the image. NaN becomes 0.
  float clamped(float position) const { return position > 0 ? std::min(position, static_cast<float>(image_size)) : 0; }

  /// At most one more than the limit, which is enough to be refused.
  int64_t one_sample_per_pixel() const {
    return size > 0 ? static_cast<int64_t>(std::min<float>(std::ceil(size), kMostRoiSamples + 1)) : 0;
  }

  /// A sample that lies more than a pixel outside the image weighs nothing.
  PixelPair around(int64_t sample) const {
    const float position = start + (static_cast<float>(sample) + 0.5f) * size / static_cast<float>(samples);
    const bool is_near = position >= -1 && position <= static_cast<float>(image_size);
    if (!is_near) return {};
    const float inside = std::max(position, 0.0f);
    const int64_t low = std::min(static_cast<int64_t>(inside), image_size - 1);
    const int64_t high = std::min(low + 1, image_size - 1);
    const float share = low == high ? 0 : inside - static_cast<float>(low);
    return {.indices = {low, high}, .weights = {1 - share, share}};
  }
};

struct RoiCell {
  CellSpan rows;
  CellSpan columns;
  const float* image;
  int64_t channels;
  float* out;

  int64_t samples() const { return rows.samples * columns.samples; }
  const float* pixel(int64_t row, int64_t column) const {
    return image + (row * columns.image_size + column) * channels;
  }
};

void pool_whole_pixels(const Tile& tile, const RoiCell& cell) {
  tile.kernels->pool({.pixels = 1,
                      .channels = cell.channels,
                      .x = cell.pixel(static_cast<int64_t>(cell.rows.start), static_cast<int64_t>(cell.columns.start)),
                      .counts = {1, cell.rows.samples, cell.columns.samples},
                      .steps = {0, cell.columns.image_size * cell.channels, cell.channels},
                      .takes_max = true,
                      .divisor = 1,
                      .out = cell.out});
}

/// As in ONNX, the maximum is that of the weighted corners, and not of the interpolated samples.
void pool_samples(const Tile& tile, const RoiCell& cell, bool averages, float* spare) {
  const Mapper map = {*tile.kernels, 1, cell.channels};
  const Mapper::Rows total = {cell.out, 0};
  for (int64_t sample = 0; sample < cell.samples(); ++sample) {
    const PixelPair rows = cell.rows.around(sample / cell.columns.samples);
    const PixelPair columns = cell.columns.around(sample % cell.columns.samples);
    for (int corner = 0; corner < 4; ++corner) {
      const kernels::Source pixel = {.data = cell.pixel(rows.indices[corner / 2], columns.indices[corner % 2])};
      const float weight = rows.weights[corner / 2] * columns.weights[corner % 2];
      if (averages) {
        map(total, Op::mul_add, pixel, {.data = &weight, .splat = true}, total);
      } else {
        map.unary({spare, 0}, Op::affine, pixel, weight);
        map(total, Op::max, total, {spare});
      }
    }
  }
  if (averages) map.unary(total, Op::affine, total, 1 / static_cast<float>(cell.samples()));
}

/// `spare` has room for one pixel.
void pool_roi_cell(const Tile& tile, RoiPoolParams::Kind kind, const RoiCell& cell, float* spare) {
  const bool averages = kind == RoiPoolParams::align_average;
  const bool takes_pixels = kind == RoiPoolParams::max_of_pixels;
  const bool is_empty = cell.rows.samples <= 0 || cell.columns.samples <= 0;
  std::fill_n(cell.out, cell.channels, is_empty || averages ? 0 : -std::numeric_limits<float>::infinity());
  if (is_empty) return;
  if (!takes_pixels && std::max(cell.rows.samples, cell.columns.samples) > kMostRoiSamples) {
    tile.fail("a box is too large to sample");
    return;
  }

  if (cell.samples() > kUnpaidRoiSamples) {
    const int64_t sample_work = takes_pixels ? cell.channels + kScalarWork : roi_sample_work(cell.channels);
    if (!tile.spend(capped_product({cell.rows.samples, cell.columns.samples, sample_work}))) return;
  }
  if (takes_pixels) {
    pool_whole_pixels(tile, cell);
  } else {
    pool_samples(tile, cell, averages, spare);
  }
}

struct RoiCells {
  /// The numbers of a box.
  enum : uint8_t { kLeft, kTop, kRight, kBottom, kBoxLength };

  RoiPoolParams params;
  int64_t batch;
  int64_t height;
  int64_t width;
  int64_t channels;
  size_t spare_offset;

  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    for (int64_t index = begin; index < end; ++index) {
      const int64_t roi = index / (params.height * params.width);
      const int64_t image = tile.in<int64_t>(RoiPoolInput::kImageIndices)[roi];
      if (!in_range(image, 0, batch - 1)) {
        tile.fail("a box names image {} in a batch of {}", image, batch);
        return;
      }
      const float* box = tile.in(RoiPoolInput::kBoxes) + roi * kBoxLength;
      const int64_t row = index / params.width % params.height;
      const int64_t column = index % params.width;
      const RoiCell cell = {.rows = CellSpan(params, box[kTop], box[kBottom], row, params.height, height),
                            .columns = CellSpan(params, box[kLeft], box[kRight], column, params.width, width),
                            .image = tile.in(RoiPoolInput::kImage) + image * height * width * channels,
                            .channels = channels,
                            .out = tile.out() + index * channels};
      pool_roi_cell(tile, params.kind, cell, tile.local(spare_offset));
    }
  }
};

bool check_roi_pool(const Layer& layer) {
  const auto params = layer.as<RoiPoolParams>();
  return up_to(params.kind, RoiPoolParams::max_of_pixels) && params.height >= 1 && params.width >= 1 &&
         in_range(params.samples, 0, kMostRoiSamples);
}

void infer_roi_pool(Infer& infer) {
  const auto params = infer.layer.as<RoiPoolParams>();
  const Dims image = infer.in(RoiPoolInput::kImage, 4, 4);
  const Dim boxes = infer.in(RoiPoolInput::kImageIndices, 1, 1)[0];
  infer.same(infer.in(RoiPoolInput::kBoxes), {boxes, int64_t{RoiCells::kBoxLength}}, "the boxes");
  infer.require(image[1] != 0 && image[2] != 0, "an empty image cannot be pooled");
  infer.set(0, {boxes, params.height, params.width, image[3]});
}

void prepare_roi_pool(Prepare& prepare) {
  const auto params = prepare.layer.as<RoiPoolParams>();
  const Shape& image = prepare.in(RoiPoolInput::kImage);
  const int64_t channels = image[3];
  const RoiCells body = {.params = params,
                         .batch = image[0],
                         .height = image[1],
                         .width = image[2],
                         .channels = channels,
                         .spare_offset = prepare.local(channels)};
  const int64_t samples = params.samples ? params.samples * params.samples : kUsualRoiSamples;
  prepare.ranges(product(prepare.out(), 0, 3), samples * roi_sample_work(channels), body);
}

void needs_of_roi_pool(Needs& needs) {
  needs.add(Kernel::pool);
  needs.add({Op::mul_add, Op::affine, Op::max});
}

}  // namespace

const LayerDef kRoiPoolLayer = {
    .inputs = {kFloat, kFloat, kInt64},
    .outputs = {kFloat},
    .check = check_roi_pool,
    .infer = infer_roi_pool,
    .prepare = prepare_roi_pool,
    .needs = needs_of_roi_pool,
};

}  // namespace sennet::runtime

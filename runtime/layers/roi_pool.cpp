#include <limits>

#include "layers/program.h"
#include "layers/roi_span.h"

// RoiPool cuts each box into a grid of cells, and pools the image within each. ONNX's RoiAlign samples a cell at evenly
// spaced points between pixels, and its MaxRoiPool takes the whole pixels that a cell touches. Boxes are data, so no
// coordinate is trusted, and a large cell pays for its work as it runs.
namespace sennet::runtime {
namespace {

/// A cell with no more samples than this is too small to be worth a payment of its own.
constexpr int64_t kUnpaidRoiSamples = 16;

/// Finding a cell's place takes several divisions, and its kernels a call each.
constexpr int64_t kRoiCellWork = 32 * kScalarWork;
/// Corners that are listed for one call of a kernel: 8 KB of stack.
constexpr int64_t kListedRoiCorners = 1024;
/// Floats of weighted corners that wait for their maximum to be taken. 16 KB stay in the first-level cache.
constexpr int64_t kWeightedRoiFloats = 4096;

/// Finding a sample's four corners, and weighing every channel of each.
int64_t roi_sample_work(int64_t channels) { return 4 * (4 * channels + 2 * kScalarWork); }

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

/// The four corners of each of some samples.
struct RoiCorners {
  int64_t count = 0;
  int32_t pixels[kListedRoiCorners];
  float weights[kListedRoiCorners];

  /// Lists up to `most` samples, from `first` on.
  void list(const RoiCell& cell, int64_t first, int64_t most) {
    count = 4 * std::min(most, cell.samples() - first);
    int64_t row = first / cell.columns.samples;
    int64_t column = first % cell.columns.samples;
    for (int64_t i = 0; i < count; ++row) {
      const PixelPair rows = cell.rows.around(row);
      for (; i < count && column < cell.columns.samples; ++column) {
        const PixelPair columns = cell.columns.around(column);
        for (int y = 0; y < 2; ++y) {
          for (int x = 0; x < 2; ++x) {
            pixels[i] = static_cast<int32_t>(rows.indices[y] * cell.columns.image_size + columns.indices[x]);
            weights[i] = rows.weights[y] * columns.weights[x];
            ++i;
          }
        }
      }
      column = 0;
    }
  }

  /// Gives the sum of each `taps` of them.
  void blend(const Tile& tile, const RoiCell& cell, int64_t taps, float* out) const {
    tile.kernels->blend({.count = count / taps,
                         .taps = taps,
                         .channels = cell.channels,
                         .x = cell.image,
                         .stride = cell.channels,
                         .indices = pixels,
                         .weights = weights,
                         .out = out});
  }
};

void average_samples(const Tile& tile, const RoiCell& cell) {
  constexpr int64_t kSamplesAtOnce = kListedRoiCorners / 4;
  const Mapper map = {*tile.kernels, 1, cell.channels};
  const Mapper::Rows total = {cell.out, 0};
  RoiCorners corners;
  corners.list(cell, 0, kSamplesAtOnce);
  corners.blend(tile, cell, corners.count, cell.out);
  // A blend cannot resume a sum, so a huge cell goes on corner by corner.
  for (int64_t first = kSamplesAtOnce; first < cell.samples(); first += kSamplesAtOnce) {
    corners.list(cell, first, kSamplesAtOnce);
    for (int64_t i = 0; i < corners.count; ++i) {
      const kernels::Source pixel = {.data = cell.image + corners.pixels[i] * cell.channels};
      map(total, Op::mul_add, pixel, {.data = &corners.weights[i], .splat = true}, total);
    }
  }
  map.unary(total, Op::affine, total, 1 / static_cast<float>(cell.samples()));
}

/// Samples whose weighted corners are held together.
int64_t weighted_samples(int64_t channels) {
  return std::clamp<int64_t>(kWeightedRoiFloats / (4 * channels), 1, kListedRoiCorners / 4);
}

/// As in ONNX, the maximum is that of the weighted corners, and not of the interpolated samples.
void maximum_of_samples(const Tile& tile, const RoiCell& cell, float* spare) {
  const int64_t at_once = weighted_samples(cell.channels);
  const Mapper::Rows total = {cell.out, 0};
  RoiCorners corners;
  for (int64_t first = 0; first < cell.samples(); first += at_once) {
    corners.list(cell, first, at_once);
    corners.blend(tile, cell, 1, spare);
    // Each round joins neighbours, which settles ties as one pass in order would.
    for (int64_t gap = 1; gap < corners.count; gap *= 2) {
      const Mapper::Rows earlier = {spare, 2 * gap * cell.channels};
      const Mapper map = {*tile.kernels, divide_up(corners.count - gap, 2 * gap), cell.channels};
      map(earlier, Op::max, earlier, {spare + gap * cell.channels, earlier.stride});
    }
    Mapper{*tile.kernels, 1, cell.channels}(total, Op::max, total, {spare});
  }
}

/// `spare` has room for the corners of weighted_samples.
void pool_roi_cell(const Tile& tile, RoiPoolParams::Kind kind, const RoiCell& cell, float* spare) {
  const bool takes_pixels = kind == RoiPoolParams::max_of_pixels;
  const bool is_empty = cell.rows.samples <= 0 || cell.columns.samples <= 0;
  if (is_empty || kind == RoiPoolParams::align_max) {
    std::fill_n(cell.out, cell.channels, is_empty ? 0 : -std::numeric_limits<float>::infinity());
  }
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
  } else if (kind == RoiPoolParams::align_average) {
    average_samples(tile, cell);
  } else {
    maximum_of_samples(tile, cell, spare);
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
  // The blend kernel takes indices of 32 bits.
  if (image[1] * image[2] > INT32_MAX) {
    prepare.refuse("the image is too large to sample");
    return;
  }
  const RoiCells body = {.params = params,
                         .batch = image[0],
                         .height = image[1],
                         .width = image[2],
                         .channels = channels,
                         .spare_offset = prepare.local(4 * weighted_samples(channels) * channels)};
  // Where the box decides, a cell inside the image has from one sample to its share of all pixels. The geometric mean
  // is never far from either.
  int64_t samples = params.samples * params.samples;
  if (samples == 0) samples = divide_up(divide_up(image[1], params.height) + divide_up(image[2], params.width), 2);
  const int64_t cell_work =
      kRoiCellWork + channels * kElementWork + capped_product({samples, roi_sample_work(channels)});
  prepare.ranges(product(prepare.out(), 0, 3), cell_work, body);
}

void needs_of_roi_pool(Needs& needs) {
  needs.add(Kernel::pool);
  needs.add(Kernel::blend);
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

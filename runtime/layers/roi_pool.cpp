#include <cmath>
#include <limits>

#include "layers/program.h"

namespace sennet::runtime {
namespace {

/// Along one axis of one bin.
constexpr int64_t kMostSamples = 4096;

bool check(const Layer& layer) {
  const auto p = layer.as<RoiPoolParams>();
  return up_to(p.kind, RoiPoolParams::max_of_pixels) && p.height >= 1 && p.width >= 1 &&
         in_range(p.samples, 0, kMostSamples);
}

void infer(Infer& c) {
  const auto p = c.layer.as<RoiPoolParams>();
  const Dims x = c.in(0, 4, 4), images = c.in(2, 1, 1);
  c.same(c.in(1), {images[0], 4}, "the boxes");
  c.require(x[1] != 0 && x[2] != 0, "an empty image cannot be pooled");
  c.set(0, {images[0], p.height, p.width, x[3]});
}

/// One output cell along one axis.
struct Bin {
  float start, size;
  int64_t samples, pixels;

  Bin(const RoiPoolParams& p, float low, float high, int64_t index, int64_t bins, int64_t image_size)
      : pixels(image_size) {
    const auto scale = static_cast<float>(p.scale);
    const float shift = p.half_pixel ? 0.5f : 0;
    low = low * scale - shift;
    high = high * scale - shift;
    if (p.kind == RoiPoolParams::max_of_pixels) {
      low = std::round(low);
      high = std::round(high) + 1;
    }
    size = (p.half_pixel ? high - low : std::max(high - low, 1.0f)) / static_cast<float>(bins);
    start = low + static_cast<float>(index) * size;
    samples =
        p.samples ? p.samples : static_cast<int64_t>(size > 0 ? std::min<float>(std::ceil(size), kMostSamples + 1) : 0);
    if (p.kind != RoiPoolParams::max_of_pixels) return;
    const auto inside = [&](float at) { return at > 0 ? std::min(at, static_cast<float>(pixels)) : 0; };
    start = inside(std::floor(static_cast<float>(index) * size) + low);
    samples = std::min(static_cast<int64_t>(inside(std::ceil(static_cast<float>(index + 1) * size) + low)), pixels) -
              static_cast<int64_t>(start);
  }

  struct Pair {
    int64_t indices[2] = {};
    float weights[2] = {};
  };
  /// The two pixels around a sample. One that lies outside the image weighs nothing.
  Pair around(int64_t sample) const {
    const float at = start + (static_cast<float>(sample) + 0.5f) * size / static_cast<float>(samples);
    if (!(at >= -1 && at <= static_cast<float>(pixels))) return {};
    const int64_t low = std::min(static_cast<int64_t>(std::max(at, 0.0f)), pixels - 1),
                  high = std::min(low + 1, pixels - 1);
    const float share = low == high ? 0 : std::max(at, 0.0f) - static_cast<float>(low);
    return {{low, high}, {1 - share, share}};
  }
};

void pool_cell(const Tile& t, RoiPoolParams::Kind kind, const Bin& y, const Bin& x, const float* image,
               int64_t channels, float* out, float* spare) {
  const Mapper map = {*t.kernels, 1, channels};
  const Mapper::Rows total = {out, 0};
  const bool empty = y.samples <= 0 || x.samples <= 0;
  std::fill_n(out, channels,
              empty || kind == RoiPoolParams::align_average ? 0 : -std::numeric_limits<float>::infinity());
  if (empty) return;
  if (kind != RoiPoolParams::max_of_pixels && std::max(y.samples, x.samples) > kMostSamples)
    return t.fail("a box is too large to sample");
  // The boxes decide how much work a cell is.
  const int64_t sample_work =
      kind == RoiPoolParams::max_of_pixels ? channels + kScalarWork : 16 * (channels + 4 * kScalarWork);
  if (y.samples * x.samples > 16 && !t.spend(capped_product({y.samples, x.samples, sample_work}))) return;
  if (kind == RoiPoolParams::max_of_pixels) {
    const float* first = image + (static_cast<int64_t>(y.start) * x.pixels + static_cast<int64_t>(x.start)) * channels;
    return t.kernels->pool(
        {1, channels, first, 0, {1, y.samples, x.samples}, {0, x.pixels * channels, channels}, true, 1, out, 0});
  }

  for (int64_t sample = 0; sample < y.samples * x.samples; ++sample) {
    const Bin::Pair rows = y.around(sample / x.samples), columns = x.around(sample % x.samples);
    for (int corner = 0; corner < 4; ++corner) {
      const kernels::Source pixel = {image +
                                     (rows.indices[corner / 2] * x.pixels + columns.indices[corner % 2]) * channels};
      const float weight = rows.weights[corner / 2] * columns.weights[corner % 2];
      if (kind == RoiPoolParams::align_average) {
        map(total, Op::mul_add, pixel, {&weight, 0, true}, total);
      } else {
        map.unary({spare, 0}, Op::affine, pixel, weight);
        map(total, Op::max, total, {spare});
      }
    }
  }
  if (kind == RoiPoolParams::align_average)
    map.unary(total, Op::affine, total, 1 / static_cast<float>(y.samples * x.samples));
}

void prepare(Prepare& c) {
  const auto p = c.layer.as<RoiPoolParams>();
  const Shape x = c.in(0);
  const size_t spare = c.local(x[3]);
  const int64_t samples = p.samples ? p.samples * p.samples : 4;
  c.ranges(product(c.out(), 0, 3), samples * 16 * (x[3] + 4 * kScalarWork),
           [=](const Tile& t, int64_t begin, int64_t end) {
             for (int64_t cell = begin; cell < end; ++cell) {
               const int64_t roi = cell / (p.height * p.width), image = t.in<int64_t>(2)[roi];
               if (!in_range(image, 0, x[0] - 1)) return t.fail("a box names image {} in a batch of {}", image, x[0]);
               const float* box = t.in(1) + roi * 4;
               pool_cell(t, p.kind, Bin(p, box[1], box[3], cell / p.width % p.height, p.height, x[1]),
                         Bin(p, box[0], box[2], cell % p.width, p.width, x[2]), t.in(0) + image * product(x, 1), x[3],
                         t.out() + cell * x[3], t.local(spare));
             }
           });
}

}  // namespace

const LayerDef kRoiPoolLayer = {
    .inputs = {kFloat, kFloat, kInt64},
    .outputs = {kFloat},
    .check = check,
    .infer = infer,
    .prepare = prepare,
};

}  // namespace sennet::runtime

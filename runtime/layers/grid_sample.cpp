#include "layers/filter.h"
#include "layers/prepare.h"

namespace sennet::runtime {
namespace {

bool check(const Layer& layer) {
  const auto p = layer.as<GridSampleParams>();
  return up_to(p.filter, ResizeParams::cubic) && up_to(p.border, GridSampleParams::reflection) &&
         up_to(p.units, GridSampleParams::pixels);
}

void infer(Infer& c) {
  const Dims x = c.in(0, 3, 5);
  Dims shape = c.in(1, x.rank(), x.rank());
  c.same(shape[0], x[0], "the grid's batch");
  c.same(shape.back(), x.rank() - 2, "coordinates in the grid");
  c.require(x.product(1, x.rank() - 1) != 0, "an empty image cannot be sampled");
  shape.back() = x.back();
  c.set(0, shape);
}

/// The samples along one axis that lie in the image.
struct AxisSamples {
  int count = 0;
  int64_t indices[4];
  float weights[4];

  AxisSamples(const GridSampleParams& p, float coordinate, int64_t size) {
    const auto last = static_cast<float>(size - 1);
    float at = p.units == GridSampleParams::pixels           ? coordinate
               : p.units == GridSampleParams::corner_centers ? (coordinate + 1) / 2 * last
                                                             : ((coordinate + 1) * (last + 1) - 1) / 2;
    // Infinite and undefined coordinates lie far outside.
    at = at > -1e9f ? std::min(at, 1e9f) : -1e9f;
    const auto inside = [&](double position) {
      if (p.border == GridSampleParams::reflection) {
        const double margin = p.units == GridSampleParams::image_edges ? 0.5 : 0, span = last + 2 * margin;
        const double folded = span > 0 ? std::fmod(std::fabs(position + margin), 2 * span) : 0;
        position = std::min(folded, 2 * span - folded) - margin;
      }
      return p.border == GridSampleParams::zeros ? position : std::clamp<double>(position, 0, last);
    };
    const int taps = p.filter == ResizeParams::nearest ? 1 : p.filter == ResizeParams::linear ? 2 : 4;
    const double center = taps == 4 ? at : inside(at);
    const double first = taps == 1 ? std::nearbyint(center) : std::floor(center) - (taps == 4 ? 1 : 0);
    for (int tap = 0; tap < taps; ++tap) {
      const double position = taps == 4 ? inside(first + tap) : first + tap;
      if (position < 0 || position >= static_cast<double>(size)) continue;
      indices[count] = static_cast<int64_t>(position);
      weights[count++] = taps == 1 ? 1 : static_cast<float>(filter_weight(p.filter, first + tap - center, -0.75));
    }
  }
};

void prepare(Prepare& c) {
  const auto p = c.layer.as<GridSampleParams>();
  const Shape x = c.in(0);
  const int rank = x.rank() - 2;
  const int64_t channels = x[rank + 1], image_pixels = product(x, 1, rank + 1), points = product(c.out(), 1, rank + 1);
  if (image_pixels > INT32_MAX) return c.refuse("the image is too large to sample");
  c.ranges(x[0] * points, (channels << (p.filter * rank)) * 2 + 32 * kScalarWork,
           [=](const Tile& t, int64_t begin, int64_t end) {
             for (int64_t point = begin; point < end; ++point) {
               int32_t indices[64] = {};
               float weights[64] = {1};
               int count = 1;
               for (int axis = 0; axis < rank; ++axis) {
                 // The grid lists the innermost axis first.
                 const AxisSamples along(p, t.in(1)[point * rank + rank - 1 - axis], x[axis + 1]);
                 for (int i = count * along.count - 1; i >= 0; --i) {
                   indices[i] =
                       static_cast<int32_t>(indices[i / along.count] * x[axis + 1] + along.indices[i % along.count]);
                   weights[i] = weights[i / along.count] * along.weights[i % along.count];
                 }
                 count *= along.count;
               }
               t.kernels->blend({1, count, channels, t.in(0) + point / points * image_pixels * channels, channels,
                                 indices, weights, t.out() + point * channels});
             }
           });
}

}  // namespace

const LayerDef kGridSampleLayer = {
    .inputs = {kFloat, kFloat},
    .outputs = {kFloat},
    .check = check,
    .infer = infer,
    .prepare = prepare,
};

}  // namespace sennet::runtime

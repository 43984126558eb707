#include "kernel_set.h"
#include "simd.h"

namespace sennet::kernels::SENNET_ISA {
namespace {

template <bool kMax, int kVectors, class Lanes>
SENNET_INLINE void pool_channels(const Pool& p, const float* x, float* out, Lanes lanes) {
  Vec results[kVectors];
  unrolled<kVectors>([&](auto v) SENNET_INLINE_LAMBDA { results[v] = Vec(kMax ? -kInfinity : 0.0f); });
  for (int64_t plane = 0; plane < p.counts[0]; ++plane) {
    for (int64_t row = 0; row < p.counts[1]; ++row) {
      const float* tap = x + plane * p.steps[0] + row * p.steps[1];
      for (int64_t left = p.counts[2]; left > 0; --left, tap += p.steps[2]) {
        unrolled<kVectors>([&](auto v) SENNET_INLINE_LAMBDA {
          const Vec value = lanes.get(tap + v * kLanes);
          results[v] = kMax ? larger(value, results[v]) : results[v] + value;
        });
      }
    }
  }
  unrolled<kVectors>([&](auto v) SENNET_INLINE_LAMBDA {
    lanes.put(out + v * kLanes, kMax ? results[v] : divide(results[v], Vec(p.divisor)));
  });
}

template <bool kMax>
void pool_pixels(const Pool& p) {
  for (int64_t pixel = 0; pixel < p.pixels; ++pixel) {
    const float* x = p.x + pixel * p.pixel_step;
    float* out = p.out + pixel * p.out_stride;
    int64_t c = 0;
    for (; c + 4 * kLanes <= p.channels; c += 4 * kLanes) pool_channels<kMax, 4>(p, x + c, out + c, AllLanes{});
    for (; c + 2 * kLanes <= p.channels; c += 2 * kLanes) pool_channels<kMax, 2>(p, x + c, out + c, AllLanes{});
    for_each_vector(p.channels - c, [&](int64_t i, auto lanes) SENNET_INLINE_LAMBDA {
      pool_channels<kMax, 1>(p, x + c + i, out + c + i, lanes);
    });
  }
}

}  // namespace

void pool(const Pool& p) { p.takes_max ? pool_pixels<true>(p) : pool_pixels<false>(p); }

}  // namespace sennet::kernels::SENNET_ISA

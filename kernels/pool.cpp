#include "kernel_set.h"
#include "simd.h"

namespace sennet::kernels::SENNET_ISA {
namespace {

/// Pools kCount vectors side by side, which lie x_step apart in the input and out_step apart in the output.
template <bool kMax, int kCount, class Lanes>
SENNET_INLINE void pool_vectors(const Pool& p, const float* x, int64_t x_step, float* out, int64_t out_step,
                                Lanes lanes) {
  Vec results[kCount];
  unrolled<kCount>([&](auto v) SENNET_INLINE_LAMBDA { results[v] = Vec(kMax ? -kInfinity : 0.0f); });
  for (int64_t plane = p.counts[0]; plane > 0; --plane, x += p.steps[0]) {
    const float* line = x;
    for (int64_t row = p.counts[1]; row > 0; --row, line += p.steps[1]) {
      const float* tap = line;
      for (int64_t left = p.counts[2]; left > 0; --left, tap += p.steps[2]) {
        unrolled<kCount>([&](auto v) SENNET_INLINE_LAMBDA {
          const Vec value = lanes.get(tap + v * x_step);
          results[v] = kMax ? larger(value, results[v]) : results[v] + value;
        });
      }
    }
  }
  unrolled<kCount>([&](auto v) SENNET_INLINE_LAMBDA {
    lanes.put(out + v * out_step, kMax ? results[v] : divide(results[v], Vec(p.divisor)));
  });
}

template <bool kMax>
void pool_pixels(const Pool& arguments) {
  constexpr int kCount = 8;
  const Pool p = arguments;  // A copy that the stores cannot alias.
  const int64_t wide = p.channels / (kCount * kLanes) * (kCount * kLanes);
  for (int64_t pixel = 0; wide > 0 && pixel < p.pixels; ++pixel) {
    for (int64_t c = 0; c < wide; c += kCount * kLanes) {
      pool_vectors<kMax, kCount>(p, p.x + pixel * p.pixel_step + c, kLanes, p.out + pixel * p.out_stride + c, kLanes,
                                 AllLanes{});
    }
  }
  // The remaining channels go several pixels at a time. The last block overlaps the one before.
  const auto pool_rest = [&](auto count) SENNET_INLINE_LAMBDA {
    for (int64_t next = 0; next < p.pixels; next += count) {
      const int64_t pixel = least(next, p.pixels - count);
      for_each_vector(p.channels - wide, [&](int64_t c, auto lanes) SENNET_INLINE_LAMBDA {
        pool_vectors<kMax, decltype(count)::value>(p, p.x + pixel * p.pixel_step + wide + c, p.pixel_step,
                                                   p.out + pixel * p.out_stride + wide + c, p.out_stride, lanes);
      });
    }
  };
  p.pixels >= 4 ? pool_rest(std::integral_constant<int, 4>{}) : pool_rest(std::integral_constant<int, 1>{});
}

}  // namespace

void pool(const Pool& p) { p.takes_max ? pool_pixels<true>(p) : pool_pixels<false>(p); }

}  // namespace sennet::kernels::SENNET_ISA

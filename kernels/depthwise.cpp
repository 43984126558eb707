#include "kernel_set.h"
#include "simd.h"

namespace sennet::kernels::SENNET_ISA {
namespace {

/// Pixels that are summed side by side: enough to hide the latency of a multiply-add.
constexpr int kPixels = 8;

/// One vector of channels for a block of pixels. `add_row(x, weights, sums)` adds one row of taps.
template <class Lanes, class AddRow>
SENNET_INLINE void convolve_block(const Depthwise& d, int64_t pixel, int64_t channel, Lanes lanes, AddRow add_row) {
  Vec sums[kPixels];
  const Vec bias = lanes.get(d.bias + channel);
  unrolled<kPixels>([&](auto p) SENNET_INLINE_LAMBDA { sums[p] = bias; });
  for (int64_t plane = 0; plane < d.planes.count; ++plane) {
    const float* x = d.x + plane * d.planes.x_step + channel;
    const float* weights = d.weights + plane * d.planes.weight_step + channel;
    for (int64_t row = d.rows.count; row > 0; --row, x += d.rows.x_step, weights += d.rows.weight_step) {
      add_row(x, weights, sums);
    }
  }
  if (d.finish.clamps) {
    const Vec low(d.finish.low), high(d.finish.high);
    unrolled<kPixels>([&](auto p) SENNET_INLINE_LAMBDA { sums[p] = clamp(sums[p], low, high); });
  }
  const int64_t left = d.pixels - pixel, stride = d.out_stride;
  float* out = d.out + pixel * stride + channel;
  unrolled<kPixels>([&](auto p) SENNET_INLINE_LAMBDA {
    if (p < left) lanes.put(out, sums[p]);
    out += stride;
  });
}

/// Loads each input column once for all the pixels that it falls under. Needs a whole vector of channels.
template <int kTaps, int kStride, bool kAtEdge>
SENNET_NOINLINE void slide_block(const Depthwise& d, int64_t pixel) {
  constexpr int kColumns = (kPixels - 1) * kStride + kTaps;
  const int64_t first = d.first_column + pixel * kStride, step = d.column_step, weight_step = d.tap_weight_step;
  uint32_t inside = 0;
  if constexpr (kAtEdge) {
    for (int c = 0; c < kColumns; ++c) inside |= first + c >= 0 && first + c < d.width ? 1u << c : 0;
  }
  const auto add_row = [&](const float* x, const float* weights, Vec(&sums)[kPixels]) SENNET_INLINE_LAMBDA {
    Vec w[kTaps];
    unrolled<kTaps>([&](auto t) SENNET_INLINE_LAMBDA { w[t] = load(weights + t * weight_step); });
    x += first * step;
    unrolled<kColumns>([&](auto c) SENNET_INLINE_LAMBDA {
      const Vec column = !kAtEdge || inside >> c & 1 ? load(x) : Vec(0.0f);
      x += step;
      unrolled<kTaps>([&](auto t) SENNET_INLINE_LAMBDA {
        constexpr int kAt = decltype(c)::value - decltype(t)::value;
        if constexpr (kAt >= 0 && kAt % kStride == 0 && kAt / kStride < kPixels) {
          sums[kAt / kStride] = mul_add(column, w[t], sums[kAt / kStride]);
        }
      });
    });
  };
  // The last vector overlaps the one before, and writes the same values again.
  for (int64_t channel = 0; channel < d.channels; channel += kLanes) {
    convolve_block(d, pixel, least(channel, d.channels - kLanes), AllLanes{}, add_row);
  }
}

template <int kTaps, int kStride>
void slide(const Depthwise& d) {
  for (int64_t pixel = 0; pixel < d.pixels; pixel += kPixels) {
    const int64_t first = d.first_column + pixel * kStride;
    const bool inside = first >= 0 && first + (kPixels - 1) * kStride + kTaps <= d.width;
    inside ? slide_block<kTaps, kStride, false>(d, pixel) : slide_block<kTaps, kStride, true>(d, pixel);
  }
}

SENNET_NOINLINE void convolve_any(const Depthwise& d) {
  for (int64_t pixel = 0; pixel < d.pixels; pixel += kPixels) {
    for_each_vector(d.channels, [&](int64_t channel, auto lanes) SENNET_INLINE_LAMBDA {
      const auto add_row = [&](const float* x, const float* weights, Vec(&sums)[kPixels]) SENNET_INLINE_LAMBDA {
        for (int64_t tap = 0; tap < d.taps; ++tap) {
          const Vec w = lanes.get(weights + tap * d.tap_weight_step);
          int64_t column = d.first_column + pixel * d.stride + tap * d.dilation;
          unrolled<kPixels>([&](auto p) SENNET_INLINE_LAMBDA {
            const bool inside = static_cast<uint64_t>(column) < static_cast<uint64_t>(d.width);
            sums[p] = mul_add(inside ? lanes.get(x + column * d.column_step) : Vec(0.0f), w, sums[p]);
            column += d.stride;
          });
        }
      };
      convolve_block(d, pixel, channel, lanes, add_row);
    });
  }
}

}  // namespace

void depthwise(const Depthwise& d) {
  if (d.channels >= kLanes && d.dilation == 1) {
    if (d.taps == 3 && d.stride == 1) return slide<3, 1>(d);
    if (d.taps == 3 && d.stride == 2) return slide<3, 2>(d);
    if (d.taps == 5 && d.stride == 1) return slide<5, 1>(d);
    if (d.taps == 5 && d.stride == 2) return slide<5, 2>(d);
    if (d.taps == 7 && d.stride == 1) return slide<7, 1>(d);
  }
  convolve_any(d);
}

}  // namespace sennet::kernels::SENNET_ISA

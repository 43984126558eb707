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

/// A window of kRows x 3, at any stride and dilation, whose weights stay in registers while it moves along the row.
/// Each sum is one long chain, which only a CPU that looks far ahead overlaps with the next.
template <int kRows, class Lanes>
SENNET_NOINLINE void convolve_small(const Depthwise& arguments, Lanes lanes) {
  const Depthwise d = arguments;  // A copy that the stores cannot alias.
  const int64_t tap_step = d.dilation * d.column_step, end = d.first_column + d.pixels * d.stride;
  const int64_t end_of_inside = least(end, d.width - 2 * d.dilation);
  const Vec low(d.finish.clamps ? d.finish.low : -kInfinity), high(d.finish.clamps ? d.finish.high : kInfinity);
  for (int64_t next = 0; next < d.channels; next += kLanes) {
    const int64_t channel = next == 0 ? 0 : least(next, d.channels - kLanes);
    const Vec bias = lanes.get(d.bias + channel);
    Vec weights[kRows * 3];
    unrolled<kRows * 3>([&](auto i) SENNET_INLINE_LAMBDA {
      weights[i] = lanes.get(d.weights + i / 3 * d.rows.weight_step + i % 3 * d.tap_weight_step + channel);
    });
    int64_t column = d.first_column;
    const float* x = d.x + channel + column * d.column_step;
    float* out = d.out + channel;
    const auto convolve_pixel = [&](bool at_edge) SENNET_INLINE_LAMBDA {
      Vec sum = bias;
      unrolled<kRows * 3>([&](auto i) SENNET_INLINE_LAMBDA {
        const bool inside =
            !at_edge || static_cast<uint64_t>(column + i % 3 * d.dilation) < static_cast<uint64_t>(d.width);
        sum = mul_add(inside ? lanes.get(x + i / 3 * d.rows.x_step + i % 3 * tap_step) : Vec(0.0f), weights[i], sum);
      });
      lanes.put(out, clamp(sum, low, high));
      x += d.stride * d.column_step, out += d.out_stride;
    };
    while (column < end) {
      if (column < 0 || column >= end_of_inside) {
        convolve_pixel(true);
        column += d.stride;
      } else {
        for (; column < end_of_inside; column += d.stride) convolve_pixel(false);
      }
    }
  }
}

template <class Lanes>
void convolve_small_rows(const Depthwise& d, Lanes lanes) {
  (d.rows.count == 3   ? convolve_small<3, Lanes>
   : d.rows.count == 2 ? convolve_small<2, Lanes>
                       : convolve_small<1, Lanes>)(d, lanes);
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
  const bool slides = d.channels >= kLanes && d.dilation == 1;
  const bool is_small = d.taps == 3 && d.planes.count == 1 && d.rows.count >= 1 && d.rows.count <= 3;
  if (is_small && (kLanes >= 8 || !slides)) {
    return d.channels >= kLanes ? convolve_small_rows(d, AllLanes{}) : convolve_small_rows(d, FirstLanes{d.channels});
  }
  if (slides && d.taps == 3 && d.stride == 1) return slide<3, 1>(d);
  if (kLanes < 8 && slides && d.taps == 3 && d.stride == 2) return slide<3, 2>(d);
  if (slides && d.taps == 5 && d.stride == 1) return slide<5, 1>(d);
  if (slides && d.taps == 5 && d.stride == 2) return slide<5, 2>(d);
  if (slides && d.taps == 7 && d.stride == 1) return slide<7, 1>(d);
  convolve_any(d);
}

}  // namespace sennet::kernels::SENNET_ISA

#include "kernel_set.h"
#include "simd.h"

// The maximum or the mean of windows. Lanes are channels, and a result takes its taps by plane, row and column. That
// is one long chain, so several run side by side: vectors of one pixel where there are many channels, or else one
// vector of several pixels.
namespace sennet::kernels::SENNET_ISA {
namespace {

/// Vectors of one pixel that are pooled side by side: enough to hide the latency of an addition.
constexpr int kWideVectors = 8;
/// Pixels that are pooled side by side. Runs of equal windows are often short, so these are fewer.
constexpr int kNarrowPixels = 4;

struct Maximum {
  static constexpr float kStart = -kInfinity;
  /// In this order, NaN is skipped.
  static SENNET_INLINE Vec take(Vec result, Vec value) { return pick_larger(value, result); }
  static SENNET_INLINE Vec finish(Vec result, float) { return flush_pick(result); }
};

struct Mean {
  static constexpr float kStart = 0.0f;
  static SENNET_INLINE Vec take(Vec result, Vec value) { return result + value; }
  static SENNET_INLINE Vec finish(Vec result, float divisor) { return divide(result, Vec(divisor)); }
};

/// Pools kCount vectors side by side, which lie x_step apart in the input and out_step apart in the output.
template <class Kind, int kCount, class Lanes>
SENNET_INLINE void pool_vectors(const Pool& call, const float* x, int64_t x_step, float* out, int64_t out_step,
                                Lanes lanes) {
  Vec results[kCount];
  unrolled<kCount>([&]<int kVector>() SENNET_INLINE_LAMBDA { results[kVector] = Vec(Kind::kStart); });
  if (call.resumes) {
    unrolled<kCount>([&]<int kVector>()
                         SENNET_INLINE_LAMBDA { results[kVector] = lanes.get(out + kVector * out_step); });
  }
  for (int64_t planes_left = call.counts[0]; planes_left > 0; --planes_left) {
    const float* row = x;
    for (int64_t rows_left = call.counts[1]; rows_left > 0; --rows_left) {
      const float* tap = row;
      for (int64_t taps_left = call.counts[2]; taps_left > 0; --taps_left) {
        unrolled<kCount>([&]<int kVector>() SENNET_INLINE_LAMBDA {
          results[kVector] = Kind::take(results[kVector], lanes.get(tap + kVector * x_step));
        });
        tap += call.steps[2];
      }
      row += call.steps[1];
    }
    x += call.steps[0];
  }
  unrolled<kCount>([&]<int kVector>() SENNET_INLINE_LAMBDA {
    lanes.put(out + kVector * out_step, Kind::finish(results[kVector], call.divisor));
  });
}

/// Pools the channels from `first_channel` on, kCount pixels at a time. The last block overlaps the one before.
template <class Kind, int kCount>
SENNET_INLINE void pool_narrow(const Pool& call, int64_t first_channel) {
  for (int64_t next = 0; next < call.pixels; next += kCount) {
    const int64_t pixel = least(next, call.pixels - kCount);
    const float* x = call.x + pixel * call.pixel_step + first_channel;
    float* out = call.out + pixel * call.out_stride + first_channel;
    for_each_vector(call.channels - first_channel, [&](int64_t channel, auto lanes) SENNET_INLINE_LAMBDA {
      pool_vectors<Kind, kCount>(call, x + channel, call.pixel_step, out + channel, call.out_stride, lanes);
    });
  }
}

template <class Kind>
SENNET_KERNEL void pool_pixels(const Pool& arguments) {
  constexpr int kWideChannels = kWideVectors * kLanes;
  const Pool call = arguments;  // A copy that the stores cannot alias.
  const int64_t wide_channels = call.channels / kWideChannels * kWideChannels;
  if (wide_channels > 0) {
    for (int64_t pixel = 0; pixel < call.pixels; ++pixel) {
      const float* x = call.x + pixel * call.pixel_step;
      float* out = call.out + pixel * call.out_stride;
      for (int64_t channel = 0; channel < wide_channels; channel += kWideChannels) {
        pool_vectors<Kind, kWideVectors>(call, x + channel, kLanes, out + channel, kLanes, AllLanes{});
      }
    }
  }
  if (call.pixels >= kNarrowPixels) {
    pool_narrow<Kind, kNarrowPixels>(call, wide_channels);
  } else {
    pool_narrow<Kind, 1>(call, wide_channels);
  }
}

}  // namespace

void pool(const Pool& call) {
  SENNET_ASSERT(call.pixels >= 0 && call.channels >= 0 && (!call.resumes || call.pixels == 1));
  if (call.takes_max) {
    pool_pixels<Maximum>(call);
  } else {
    pool_pixels<Mean>(call);
  }
}

}  // namespace sennet::kernels::SENNET_ISA

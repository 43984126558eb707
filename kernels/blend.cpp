#include "kernel_set.h"
#include "simd.h"

// Weighted sums of whole pixels, for resizing and sampling. Lanes are channels, and a sum takes its taps in order.
namespace sennet::kernels::SENNET_ISA {
namespace {

/// Linear interpolation, the usual case, keeps its weights in registers. It starts from the first product, not from 0.
SENNET_INLINE void blend_two_taps(const Blend& call, const int32_t* indices, const float* weights, float* out) {
  const float* first = call.x + indices[0] * call.stride;
  const float* second = call.x + indices[1] * call.stride;
  const Vec first_weight(weights[0]);
  const Vec second_weight(weights[1]);
  for_each_vector(call.channels, [&](int64_t channel, auto lanes) SENNET_INLINE_LAMBDA {
    const Vec first_share = lanes.get(first + channel) * first_weight;
    lanes.put(out + channel, mul_add(lanes.get(second + channel), second_weight, first_share));
  });
}

/// Several vectors share each tap's index and weight, and their sums do not wait for each other.
template <int kVectors, class Lanes>
SENNET_INLINE void sum_taps(const Blend& call, const int32_t* indices, const float* weights, int64_t channel,
                            Lanes lanes, float* out) {
  Vec sums[kVectors];
  unrolled<kVectors>([&]<int kIndex>() SENNET_INLINE_LAMBDA { sums[kIndex] = Vec(0.0f); });
  for (int64_t tap = 0; tap < call.taps; ++tap) {
    const float* pixel = call.x + indices[tap] * call.stride + channel;
    const Vec weight(weights[tap]);
    unrolled<kVectors>([&]<int kIndex>() SENNET_INLINE_LAMBDA {
      sums[kIndex] = mul_add(lanes.get(pixel + kIndex * kLanes), weight, sums[kIndex]);
    });
  }
  unrolled<kVectors>([&]<int kIndex>()
                         SENNET_INLINE_LAMBDA { lanes.put(out + channel + kIndex * kLanes, sums[kIndex]); });
}

SENNET_INLINE void blend_any_taps(const Blend& call, const int32_t* indices, const float* weights, float* out) {
  int64_t channel = 0;
  for (; channel + 4 * kLanes <= call.channels; channel += 4 * kLanes) {
    sum_taps<4>(call, indices, weights, channel, AllLanes{}, out);
  }
  if (channel + 2 * kLanes <= call.channels) {
    sum_taps<2>(call, indices, weights, channel, AllLanes{}, out);
    channel += 2 * kLanes;
  }
  for (; channel < call.channels; channel += kLanes) {
    sum_taps<1>(call, indices, weights, channel, FirstLanes{least(call.channels - channel, kLanes)}, out);
  }
}

/// Bilinear sampling of a picture, whose pixels are a single vector, leaves no time for loops.
SENNET_INLINE void blend_four_short_pixels(const Blend& call) {
  const FirstLanes lanes = {call.channels};
  for (int64_t pixel = 0; pixel < call.count; ++pixel) {
    Vec sum(0.0f);
    unrolled<4>([&]<int kTap>() SENNET_INLINE_LAMBDA {
      const int64_t tap = 4 * pixel + kTap;
      sum = mul_add(lanes.get(call.x + call.indices[tap] * call.stride), Vec(call.weights[tap]), sum);
    });
    lanes.put(call.out + pixel * call.channels, sum);
  }
}

}  // namespace

SENNET_KERNEL void blend(const Blend& arguments) {
  const Blend call = arguments;  // A copy that the stores cannot alias.
  SENNET_ASSERT(call.taps >= 0 && call.channels >= 0);
  if (call.taps == 4 && call.channels > 0 && call.channels <= kLanes) return blend_four_short_pixels(call);
  for (int64_t pixel = 0; pixel < call.count; ++pixel) {
    const int32_t* indices = call.indices + pixel * call.taps;
    const float* weights = call.weights + pixel * call.taps;
    float* out = call.out + pixel * call.channels;
    if (call.taps == 2) {
      blend_two_taps(call, indices, weights, out);
    } else {
      blend_any_taps(call, indices, weights, out);
    }
  }
}

}  // namespace sennet::kernels::SENNET_ISA

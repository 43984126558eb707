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

SENNET_INLINE void blend_any_taps(const Blend& call, const int32_t* indices, const float* weights, float* out) {
  for_each_vector(call.channels, [&](int64_t channel, auto lanes) SENNET_INLINE_LAMBDA {
    Vec sum(0.0f);
    for (int64_t tap = 0; tap < call.taps; ++tap) {
      sum = mul_add(lanes.get(call.x + indices[tap] * call.stride + channel), Vec(weights[tap]), sum);
    }
    lanes.put(out + channel, sum);
  });
}

}  // namespace

SENNET_KERNEL void blend(const Blend& arguments) {
  const Blend call = arguments;  // A copy that the stores cannot alias.
  SENNET_ASSERT(call.taps >= 0 && call.channels >= 0);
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

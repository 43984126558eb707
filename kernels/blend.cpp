#include "kernel_set.h"
#include "simd.h"

namespace sennet::kernels::SENNET_ISA {

void blend(const Blend& arguments) {
  const Blend b = arguments;  // A copy that the stores cannot alias.
  for (int64_t i = 0; i < b.count; ++i) {
    const int32_t* indices = b.indices + i * b.taps;
    const float* weights = b.weights + i * b.taps;
    float* out = b.out + i * b.channels;
    if (b.taps == 2) {
      const float *first = b.x + indices[0] * b.stride, *second = b.x + indices[1] * b.stride;
      const Vec first_weight(weights[0]), second_weight(weights[1]);
      for_each_vector(b.channels, [&](int64_t c, auto lanes) SENNET_INLINE_LAMBDA {
        lanes.put(out + c, mul_add(lanes.get(second + c), second_weight, lanes.get(first + c) * first_weight));
      });
      continue;
    }
    for_each_vector(b.channels, [&](int64_t c, auto lanes) SENNET_INLINE_LAMBDA {
      Vec sum(0.0f);
      for (int64_t t = 0; t < b.taps; ++t)
        sum = mul_add(lanes.get(b.x + indices[t] * b.stride + c), Vec(weights[t]), sum);
      lanes.put(out + c, sum);
    });
  }
}

}  // namespace sennet::kernels::SENNET_ISA

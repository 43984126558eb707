#include "kernel_set.h"
#include "simd.h"

// Steps that make one row from another: running totals down columns, and Gaussian elimination. Lanes are columns.
namespace sennet::kernels::SENNET_ISA {

SENNET_KERNEL void accumulate(const Accumulate& arguments) {
  const Accumulate call = arguments;  // A copy that the stores cannot alias.
  for (int64_t row = 0; row < call.rows; ++row) {
    const float* values = call.x + row * call.stride;
    float* out = call.out + row * call.stride;
    const float* totals = out - call.stride;
    for_each_vector(call.columns, [&](int64_t column, auto lanes) SENNET_INLINE_LAMBDA {
      const Vec total = lanes.get(totals + column);
      const Vec value = lanes.get(values + column);
      lanes.put(out + column, call.multiplies ? total * value : total + value);
    });
  }
}

/// simd.h has no doubles, but compilers make vectors of a block that is read whole before it is written.
SENNET_KERNEL void eliminate(const Eliminate& arguments) {
  constexpr int kBlock = Eliminate::kBlock;
  const Eliminate call = arguments;
  SENNET_ASSERT(call.columns % kBlock == 0 && call.pivot < call.columns);
  for (int64_t row = 0; row < call.rows; ++row) {
    const double* top = call.top;
    double* below = call.below + row * call.stride;
    const double factor = below[call.pivot] / top[call.pivot];
    for (int64_t column = 0; column < call.columns; column += kBlock) {
      double results[kBlock];
      unrolled<kBlock>([&]<int kLane>() SENNET_INLINE_LAMBDA { results[kLane] = below[kLane] - factor * top[kLane]; });
      unrolled<kBlock>([&]<int kLane>() SENNET_INLINE_LAMBDA { below[kLane] = results[kLane]; });
      top += kBlock;
      below += kBlock;
    }
  }
}

}  // namespace sennet::kernels::SENNET_ISA

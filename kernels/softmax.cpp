#include "kernel_set.h"
#include "vector_math.h"

// The softmax of long rows, with the bits of its separate passes. A division takes as long as an exponential, but in a
// unit of its own. So each row is divided while the next one's powers are taken, and a later one is fetched.
namespace sennet::kernels::SENNET_ISA {

void softmax_rows(const SoftmaxRows& call) {
  SENNET_ASSERT(call.rows > 0 && call.length > 0);
  const int64_t length = call.length;
  const int64_t block_floats = call.rows * length;
  float* undivided = nullptr;
  float sum = 1;
  for (int64_t row = 0; row < call.rows; ++row) {
    const float* x = call.x + row * length;
    float* out = call.out + row * length;
    const Vec maximum(call.maxima[row]);
    const Vec divisor(sum);
    for_each_vector(length, [&](int64_t i, auto lanes) SENNET_INLINE_LAMBDA {
      prefetch_for_reading(x + i + block_floats);
      lanes.put(out + i, exp_of(lanes.get(x + i) - maximum));
      if (undivided) lanes.put(undivided + i, divide(lanes.get(undivided + i), divisor));
    });
    float row_sum = 0;
    reduce({.op = Reduction::sum, .lines = 1, .length = length, .x = out, .out = &row_sum});
    undivided = out;
    sum = row_sum;
  }
  const Vec divisor(sum);
  for_each_vector(length, [&](int64_t i, auto lanes) SENNET_INLINE_LAMBDA {
    lanes.put(undivided + i, divide(lanes.get(undivided + i), divisor));
  });
}

}  // namespace sennet::kernels::SENNET_ISA

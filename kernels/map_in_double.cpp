#include "double_math.h"
#include "kernel_set.h"
#include "kernels/scalar_math.h"

// The functions that scalar::evaluate defines, at the speed of vectors and with the same bits. An estimate and the
// scalar result are both doubles very near the true value. So if all numbers that near the estimate round to one float,
// the scalar result does too (Ziv's test). Only about one element in two thousand fails that, and is computed again.
namespace sennet::kernels::SENNET_ISA {
namespace {

/// Relative. Well above an estimate's error of 2^-38 and the scalar functions' of 2^-43 together.
constexpr double kDoubt = 0x1p-36;

/// Fills whole vectors.
SENNET_INLINE void read_operand(const Source& source, int64_t row, int64_t column, int64_t count, float* to) {
  const float* from = source.data + row * source.row_stride;
  for (int64_t i = 0; i < count; i += kLanes) {
    store(to + i, source.splat ? Vec(*from) : load_first(from + column + i, least(kLanes, count - i)));
  }
}

struct alignas(sizeof(Vec)) FloatBlock {
  float operands[2][Doubles::kMost];
  /// NaN where there is a doubt.
  float results[Doubles::kMost];
};

SENNET_KERNEL void round_estimates(Estimate estimate, int64_t count, FloatBlock& floats) {
  Doubles block;
  block.vectors = static_cast<int>((count + kLanes - 1) / kLanes);
  for_each_double(block, [&](int64_t i) SENNET_INLINE_LAMBDA {
    block.x[i] = floats.operands[0][i];
    block.y[i] = floats.operands[1][i];
  });
  estimate(block);
  for_each_double(block, [&](int64_t i) SENNET_INLINE_LAMBDA {
    // NaN if an operand is not finite, and otherwise 1.
    const double one = block.x[i] * block.y[i] * 0 + 1;
    const auto inner = static_cast<float>(block.t[i] * (one - kDoubt));
    const auto outer = static_cast<float>(block.t[i] * (one + kDoubt));
    floats.results[i] = inner == outer ? inner : kNan;
  });
}

}  // namespace

void map_in_double(const Map& call, Estimate estimate) {
  const Source& second = call.op < Op::end_of_unary ? call.in[0] : call.in[1];
  FloatBlock floats;
  for (int64_t row = 0; row < call.rows; ++row) {
    for (int64_t column = 0; column < call.columns; column += Doubles::kMost) {
      const int64_t count = least(Doubles::kMost, call.columns - column);
      read_operand(call.in[0], row, column, count, floats.operands[0]);
      read_operand(second, row, column, count, floats.operands[1]);
      round_estimates(estimate, count, floats);

      float* out = call.out + row * call.out_stride + column;
      for (int64_t first = 0; first < count; first += kLanes) {
        const int64_t end = least(first + kLanes, count);
        const Vec results = load(floats.results + first);
        store_first(out + first, results, end - first);
        if (xsimd::all(results <= Vec(kInfinity))) continue;
        for (int64_t i = first; i < end; ++i) {
          if (floats.results[i] <= kInfinity) continue;
          out[i] = scalar::evaluate(call.op, floats.operands[0][i], floats.operands[1][i]);
        }
      }
    }
  }
}

}  // namespace sennet::kernels::SENNET_ISA

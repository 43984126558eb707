#include "kernel_set.h"
#include "simd.h"

// A matrix product with too few columns to fill a vector, so the lanes run along the depth instead. Every instruction
// set keeps kLogicalLanes partial sums for each result, in as many vectors as that takes, and halves them in the same
// order. So the width of a vector never changes a result.
namespace sennet::kernels::SENNET_ISA {
namespace {

constexpr int kSumVectors = kLogicalLanes / kLanes;
/// Columns that share the loads of a row: as many as keep their sums in registers, and their totals in a Quad.
constexpr int kMostDotColumns = kSumVectors > 2 && kRegisters == 16 ? 2 : kQuadLanes;

/// Reads the terms of a whole round of kLogicalLanes.
struct AllTerms {
  SENNET_INLINE Vec get(const float* row, int64_t step) const { return load(row + step); }
};
/// Reads those of the last round, with zeros beyond the depth.
struct LastTerms {
  int64_t depth;
  SENNET_INLINE Vec get(const float* row, int64_t step) const {
    if (step >= depth) return Vec(0.0f);
    return load_first(row + step, least(depth - step, kLanes));
  }
};

template <int kColumns, class Terms>
SENNET_INLINE void add_round(Vec (&sums)[kColumns][kSumVectors], const float* row, const float* weights,
                             int64_t column_stride, int64_t step, Terms terms) {
  Vec values[kSumVectors];
  unrolled<kSumVectors, kColumns>([&]<int kVector, int kColumn>() SENNET_INLINE_LAMBDA {
    const int64_t first = step + kVector * kLanes;
    if constexpr (kColumn == 0) values[kVector] = terms.get(row, first);
    const Vec weight = terms.get(weights + kColumn * column_stride, first);
    sums[kColumn][kVector] = mul_add(values[kVector], weight, sums[kColumn][kVector]);
  });
}

/// Halves one column's lanes twice.
SENNET_INLINE Quad add_to_four(const Vec (&sums)[kSumVectors]) {
  float lanes[kLogicalLanes];
  unrolled<kSumVectors>([&]<int kVector>() SENNET_INLINE_LAMBDA { store(lanes + kVector * kLanes, sums[kVector]); });
  const Quad even = Quad::load_unaligned(lanes) + Quad::load_unaligned(lanes + 2 * kQuadLanes);
  const Quad odd = Quad::load_unaligned(lanes + kQuadLanes) + Quad::load_unaligned(lanes + 3 * kQuadLanes);
  return even + odd;
}

/// Halves both, and interleaves the results.
SENNET_INLINE Quad halve_both(Quad a, Quad b) { return xsimd::zip_lo(a, b) + xsimd::zip_hi(a, b); }

/// Lane c becomes the total of column c. The columns share the last two halvings.
template <int kColumns>
SENNET_INLINE Quad add_lanes(const Vec (&sums)[kColumns][kSumVectors]) {
  Quad quads[kColumns];
  unrolled<kColumns>([&]<int kColumn>() SENNET_INLINE_LAMBDA { quads[kColumn] = add_to_four(sums[kColumn]); });
  return halve_both(halve_both(quads[0], quads[2 % kColumns]), halve_both(quads[1 % kColumns], quads[3 % kColumns]));
}

/// Whether a scalar selection flushes a denormal bound is up to the compiler, so this does it by the bits.
SENNET_INLINE float flush_bound(float bound) {
  constexpr uint32_t kSign = 0x80000000;
  constexpr uint32_t kExponent = 0x7f800000;
  uint32_t bits = 0;
  std::memcpy(&bits, &bound, sizeof bits);
  if ((bits & kExponent) == 0) bits &= kSign;
  std::memcpy(&bound, &bits, sizeof bits);
  return bound;
}

template <int kColumns>
SENNET_KERNEL void dot_columns(const Gemm& call, int64_t first_column) {
  const float* weights = static_cast<const float*>(call.weights) + first_column * call.panel_stride;
  const Finish& finish = call.finish;
  const float low = flush_bound(finish.low);
  const float high = flush_bound(finish.high);
  for (int64_t row = 0; row < call.rows; ++row) {
    const float* values = call.a + row * call.row_step;
    Vec sums[kColumns][kSumVectors];
    unrolled<kColumns, kSumVectors>([&]<int kColumn, int kVector>()
                                        SENNET_INLINE_LAMBDA { sums[kColumn][kVector] = Vec(0.0f); });
    int64_t step = 0;
    for (; step + kLogicalLanes <= call.depth; step += kLogicalLanes) {
      add_round(sums, values, weights, call.panel_stride, step, AllTerms{});
    }
    if (step < call.depth) add_round(sums, values, weights, call.panel_stride, step, LastTerms{call.depth});

    float totals[kQuadLanes];
    add_lanes(sums).store_unaligned(totals);
    for (int64_t column = first_column; column < first_column + kColumns; ++column) {
      float total = totals[column - first_column] + (call.bias ? call.bias[column] : 0.0f);
      if (finish.residual) total += finish.residual[row * finish.residual_stride + column];
      if (finish.clamps) {
        total = low > total ? low : total;
        total = high < total ? high : total;
      }
      call.out[row * call.out_stride + column] = total;
    }
  }
}

}  // namespace

void dot(const Gemm& call) {
  SENNET_ASSERT(call.columns >= 0 && call.depth >= 0);
  SENNET_ASSERT(call.weight_type == WeightType::float32);
  SENNET_ASSERT(call.line_rows == 0 && !call.offsets && !call.resumes);
  int64_t column = 0;
  for (; column + kMostDotColumns <= call.columns; column += kMostDotColumns)
    dot_columns<kMostDotColumns>(call, column);
  if constexpr (kMostDotColumns > 2) {
    if (column + 2 <= call.columns) {
      dot_columns<2>(call, column);
      column += 2;
    }
  }
  if (column < call.columns) dot_columns<1>(call, column);
}

}  // namespace sennet::kernels::SENNET_ISA

#include "kernel_set.h"
#include "simd.h"

namespace sennet::kernels::SENNET_ISA {
namespace {

constexpr int kSumVectors = kLogicalLanes / kLanes;
/// As many as keep their sums in registers.
constexpr int kMostColumns = kSumVectors > 2 && kRegisters == 16 ? 2 : 4;

/// Halves each column's lanes until one is left. The columns share the last two steps.
template <int kColumns>
SENNET_INLINE Quad add_lanes(const Vec (&sums)[kColumns][kSumVectors]) {
  Quad quads[kColumns];
  unrolled<kColumns>([&](auto c) SENNET_INLINE_LAMBDA {
    float lanes[kLogicalLanes];
    unrolled<kSumVectors>([&](auto v) SENNET_INLINE_LAMBDA { store(lanes + v * kLanes, sums[c][v]); });
    const auto quad = [&](int i) SENNET_INLINE_LAMBDA { return Quad::load_unaligned(lanes + 4 * i); };
    quads[c] = (quad(0) + quad(2)) + (quad(1) + quad(3));
  });
  const auto halve = [](Quad a, Quad b) SENNET_INLINE_LAMBDA { return xsimd::zip_lo(a, b) + xsimd::zip_hi(a, b); };
  return halve(halve(quads[0], quads[2 % kColumns]), halve(quads[1 % kColumns], quads[3 % kColumns]));
}

template <int kColumns>
void dot_columns(const Gemm& g, int64_t first) {
  const float* weights = static_cast<const float*>(g.weights) + first * g.panel_stride;
  for (int64_t row = 0; row < g.rows; ++row) {
    const float* a = g.a + row * g.row_step;
    Vec sums[kColumns][kSumVectors];
    unrolled<kColumns * kSumVectors>([&](auto i)
                                         SENNET_INLINE_LAMBDA { sums[i / kSumVectors][i % kSumVectors] = Vec(0.0f); });
    const auto add_terms = [&](int64_t k, auto get) SENNET_INLINE_LAMBDA {
      unrolled<kSumVectors>([&](auto v) SENNET_INLINE_LAMBDA {
        const Vec x = get(a, k + v * kLanes);
        unrolled<kColumns>([&](auto c) SENNET_INLINE_LAMBDA {
          sums[c][v] = mul_add(x, get(weights + c * g.panel_stride, k + v * kLanes), sums[c][v]);
        });
      });
    };
    int64_t k = 0;
    for (; k + kLogicalLanes <= g.depth; k += kLogicalLanes)
      add_terms(k, [](const float* from, int64_t at) SENNET_INLINE_LAMBDA { return load(from + at); });
    if (k < g.depth) {
      add_terms(k, [&](const float* from, int64_t at) SENNET_INLINE_LAMBDA {
        return at < g.depth ? load_first(from + at, least(g.depth - at, kLanes)) : Vec(0.0f);
      });
    }

    float totals[4];
    add_lanes(sums).store_unaligned(totals);
    for (int64_t column = first; column < first + kColumns; ++column) {
      float y = totals[column - first] + (g.bias ? g.bias[column] : 0.0f);
      if (g.finish.residual) y += g.finish.residual[row * g.finish.residual_stride + column];
      if (g.finish.clamps) {
        y = g.finish.low > y ? g.finish.low : y;
        y = g.finish.high < y ? g.finish.high : y;
      }
      g.out[row * g.out_stride + column] = y;
    }
  }
}

}  // namespace

void dot(const Gemm& g) {
  int64_t first = 0;
  for (; first + kMostColumns <= g.columns; first += kMostColumns) dot_columns<kMostColumns>(g, first);
  for (; first + 2 <= g.columns; first += 2) dot_columns<2>(g, first);
  if (first < g.columns) dot_columns<1>(g, first);
}

}  // namespace sennet::kernels::SENNET_ISA

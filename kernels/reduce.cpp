#include "kernel_set.h"
#include "vector_math.h"

namespace sennet::kernels::SENNET_ISA {
namespace {

constexpr float kLaneNumbers[kLogicalLanes] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

template <Reduction kOp>
struct Reducer {
  /// Leaves every bit of the other operand as it is, which +0 would not.
  static constexpr float kIdentity = kOp == Reduction::product ? 1.0f
                                     : kOp == Reduction::max   ? -kInfinity
                                     : kOp == Reduction::min   ? kInfinity
                                                               : -0.0f;

  static SENNET_INLINE Vec term(Vec x, [[maybe_unused]] Vec center) {
    if constexpr (kOp == Reduction::sum_abs) return magnitude(x);
    if constexpr (kOp == Reduction::sum_squares) return (x - center) * (x - center);
    if constexpr (kOp == Reduction::sum_exp) return exp_of(x - center);
    return x;
  }
  static SENNET_INLINE Vec combine(Vec a, Vec b) {
    if constexpr (kOp == Reduction::max) return unless_nan(a, larger(a, b));
    if constexpr (kOp == Reduction::min) return unless_nan(a, smaller(a, b));
    return kOp == Reduction::product ? a * b : a + b;
  }
  static SENNET_INLINE float combine(float a, float b) {
    if constexpr (kOp == Reduction::max) return a <= kInfinity ? (a > b ? a : b) : a;
    if constexpr (kOp == Reduction::min) return a <= kInfinity ? (a < b ? a : b) : a;
    return kOp == Reduction::product ? a * b : a + b;
  }

  static float reduce_row(const float* x, int64_t length, Vec center) {
    constexpr int kVectors = kLogicalLanes / kLanes;
    Vec totals[kVectors];
    unrolled<kVectors>([&](auto v) SENNET_INLINE_LAMBDA { totals[v] = Vec(kIdentity); });
    for (; length >= kLogicalLanes; length -= kLogicalLanes, x += kLogicalLanes) {
      unrolled<kVectors>(
          [&](auto v) SENNET_INLINE_LAMBDA { totals[v] = combine(totals[v], term(load(x + v * kLanes), center)); });
    }
    float lanes[kLogicalLanes];
    unrolled<kVectors>([&](auto v) SENNET_INLINE_LAMBDA {
      if (const int64_t count = least(kLanes, length - v * kLanes); count > 0) {
        const Vec with_tail = combine(totals[v], term(load_first(x + v * kLanes, count), center));
        totals[v] = xsimd::select(load(kLaneNumbers) < Vec(static_cast<float>(count)), with_tail, totals[v]);
      }
      store(lanes + v * kLanes, totals[v]);
    });
    unrolled<4>([&](auto level) SENNET_INLINE_LAMBDA {
      constexpr int kHalf = kLogicalLanes / 2 >> decltype(level)::value;
      for (int i = 0; i < kHalf; ++i) lanes[i] = combine(lanes[i], lanes[i + kHalf]);
    });
    return lanes[0];
  }

  template <class Lanes>
  static SENNET_INLINE Vec reduce_columns(const float* x, int64_t length, int64_t stride, Vec center, Lanes lanes) {
    Vec totals[kLogicalLanes];
    totals[0] = Vec(kIdentity);
    const int64_t used = least(kLogicalLanes, length);
    for (int64_t j = 0; j < used; ++j, x += stride) totals[j] = combine(Vec(kIdentity), term(lanes.get(x), center));
    for (int64_t j = used; j < length; ++j, x += stride) {
      Vec& total = totals[j & (kLogicalLanes - 1)];
      total = combine(total, term(lanes.get(x), center));
    }
    for (int half = kLogicalLanes / 2; half > 0; half /= 2) {
      for (int i = 0; i < half && i + half < used; ++i) totals[i] = combine(totals[i], totals[i + half]);
    }
    return totals[0];
  }

  static void run(const Reduce& r) {
    if (r.down_columns) {
      for_each_vector(r.lines, [&](int64_t line, auto lanes) SENNET_INLINE_LAMBDA {
        const Vec center = r.centers ? lanes.get(r.centers + line) : Vec(0.0f);
        lanes.put(r.out + line, reduce_columns(r.x + line, r.length, r.stride, center, lanes));
      });
      return;
    }
    for (int64_t line = 0; line < r.lines; ++line) {
      r.out[line] = reduce_row(r.x + line * r.stride, r.length, Vec(r.centers ? r.centers[line] : 0.0f));
    }
  }
};

}  // namespace

void reduce(const Reduce& r) {
  switch (r.op) {
    case Reduction::sum: return Reducer<Reduction::sum>::run(r);
    case Reduction::sum_abs: return Reducer<Reduction::sum_abs>::run(r);
    case Reduction::sum_squares: return Reducer<Reduction::sum_squares>::run(r);
    case Reduction::sum_exp: return Reducer<Reduction::sum_exp>::run(r);
    case Reduction::product: return Reducer<Reduction::product>::run(r);
    case Reduction::max: return Reducer<Reduction::max>::run(r);
    case Reduction::min: return Reducer<Reduction::min>::run(r);
  }
}

}  // namespace sennet::kernels::SENNET_ISA

#include "kernel_set.h"
#include "vector_math.h"

// Sums, products and extremes of lines. Element j of a line goes to partial result j % kLogicalLanes, and these are
// halved pairwise at the end. Along a row they are the lanes of a few vectors. Down columns they are whole vectors,
// whose lanes are lines. So neither the direction nor the width of a vector changes a result.
namespace sennet::kernels::SENNET_ISA {
namespace {

constexpr float kLaneNumbers[kLogicalLanes] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
constexpr int kHalvings = 4;
static_assert(1 << kHalvings == kLogicalLanes);

consteval float identity_of(Reduction op) {
  switch (op) {
    case Reduction::product: return 1.0f;
    case Reduction::max: return -kInfinity;
    case Reduction::min: return kInfinity;
    default: return -0.0f;  // Leaves every bit of the other operand as it is, which +0 would not.
  }
}

template <Reduction kOp>
struct Reducer {
  static constexpr float kIdentity = identity_of(kOp);
  static constexpr int kVectors = kLogicalLanes / kLanes;

  static SENNET_INLINE Vec term(Vec x, [[maybe_unused]] Vec center) {
    if constexpr (kOp == Reduction::sum_abs) {
      return magnitude(x);
    } else if constexpr (kOp == Reduction::sum_squares) {
      return (x - center) * (x - center);
    } else if constexpr (kOp == Reduction::sum_exp) {
      return exp_of(x - center);
    } else {
      return x;
    }
  }

  /// Keeps a NaN from either side.
  static SENNET_INLINE Vec combine(Vec a, Vec b) {
    if constexpr (kOp == Reduction::max) {
      return unless_nan(a, pick_larger(a, b));
    } else if constexpr (kOp == Reduction::min) {
      return unless_nan(a, pick_smaller(a, b));
    } else if constexpr (kOp == Reduction::product) {
      return a * b;
    } else {
      return a + b;
    }
  }

  /// The same for lanes that are flushed already.
  static SENNET_INLINE float combine(float a, float b) {
    if constexpr (kOp == Reduction::max) {
      const float largest = a > b ? a : b;
      return a <= kInfinity ? largest : a;
    } else if constexpr (kOp == Reduction::min) {
      const float smallest = a < b ? a : b;
      return a <= kInfinity ? smallest : a;
    } else if constexpr (kOp == Reduction::product) {
      return a * b;
    } else {
      return a + b;
    }
  }

  static SENNET_INLINE Vec flush_total(Vec total) {
    if constexpr (kOp == Reduction::max || kOp == Reduction::min) {
      return flush_pick(total);
    } else {
      return total;
    }
  }

  /// Takes the first `count` elements into their lanes, and leaves the other lanes as they are.
  static SENNET_INLINE Vec combine_first(Vec total, const float* x, int64_t count, Vec center) {
    const Vec combined = combine(total, term(load_first(x, count), center));
    return xsimd::select(load(kLaneNumbers) < Vec(static_cast<float>(count)), combined, total);
  }

  static SENNET_INLINE float reduce_row(const float* x, int64_t length, Vec center) {
    Vec totals[kVectors];
    unrolled<kVectors>([&]<int kVector>() SENNET_INLINE_LAMBDA { totals[kVector] = Vec(kIdentity); });
    for (; length >= kLogicalLanes; length -= kLogicalLanes) {
      unrolled<kVectors>([&]<int kVector>() SENNET_INLINE_LAMBDA {
        totals[kVector] = combine(totals[kVector], term(load(x + kVector * kLanes), center));
      });
      x += kLogicalLanes;
    }
    float lanes[kLogicalLanes];
    unrolled<kVectors>([&]<int kVector>() SENNET_INLINE_LAMBDA {
      const int64_t count = least(kLanes, length - kVector * kLanes);
      if (count > 0) totals[kVector] = combine_first(totals[kVector], x + kVector * kLanes, count, center);
      store(lanes + kVector * kLanes, flush_total(totals[kVector]));
    });
    unrolled<kHalvings>([&]<int kHalving>() SENNET_INLINE_LAMBDA {
      constexpr int kHalf = kLogicalLanes >> (kHalving + 1);
      for (int lane = 0; lane < kHalf; ++lane) lanes[lane] = combine(lanes[lane], lanes[lane + kHalf]);
    });
    return lanes[0];
  }

  template <class Lanes>
  static SENNET_INLINE Vec reduce_columns(const float* x, int64_t length, int64_t stride, Vec center, Lanes lanes) {
    // Lines are often short, so partial results that would hold only the identity are left out.
    const int64_t used = least(kLogicalLanes, length);
    Vec totals[kLogicalLanes];
    totals[0] = Vec(kIdentity);
    for (int64_t element = 0; element < used; ++element) {
      totals[element] = combine(Vec(kIdentity), term(lanes.get(x), center));
      x += stride;
    }
    for (int64_t element = used; element < length; ++element) {
      Vec& total = totals[element & (kLogicalLanes - 1)];
      total = combine(total, term(lanes.get(x), center));
      x += stride;
    }
    for (int half = kLogicalLanes / 2; half > 0; half /= 2) {
      for (int i = 0; i < half && i + half < used; ++i) totals[i] = combine(totals[i], totals[i + half]);
    }
    return flush_total(totals[0]);
  }

  SENNET_KERNEL static void run(const Reduce& call) {
    if (call.down_columns) {
      for_each_vector(call.lines, [&](int64_t line, auto lanes) SENNET_INLINE_LAMBDA {
        const Vec center = call.centers ? lanes.get(call.centers + line) : Vec(0.0f);
        lanes.put(call.out + line, reduce_columns(call.x + line, call.length, call.stride, center, lanes));
      });
      return;
    }
    for (int64_t line = 0; line < call.lines; ++line) {
      const Vec center(call.centers ? call.centers[line] : 0.0f);
      call.out[line] = reduce_row(call.x + line * call.stride, call.length, center);
    }
  }
};

}  // namespace

void reduce(const Reduce& call) {
  SENNET_ASSERT(call.lines >= 0 && call.length >= 0);
  SENNET_ASSERT(call.op <= Reduction::min);
  switch (call.op) {
    case Reduction::sum: return Reducer<Reduction::sum>::run(call);
    case Reduction::sum_abs: return Reducer<Reduction::sum_abs>::run(call);
    case Reduction::sum_squares: return Reducer<Reduction::sum_squares>::run(call);
    case Reduction::sum_exp: return Reducer<Reduction::sum_exp>::run(call);
    case Reduction::product: return Reducer<Reduction::product>::run(call);
    case Reduction::max: return Reducer<Reduction::max>::run(call);
    default: return Reducer<Reduction::min>::run(call);
  }
}

}  // namespace sennet::kernels::SENNET_ISA

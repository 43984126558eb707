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
/// The partial results in the order in which halving pairs them up: their numbers with the bits reversed.
constexpr uint8_t kHalvingOrder[kLogicalLanes] = {0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15};

/// Vectors that go down columns side by side. A row then gives several adjacent cache lines, which memory delivers
/// several times as fast as single ones.
constexpr int kColumnVectors = 8;
/// Rows up to this length spend more on halving their lanes than on being turned into columns.
constexpr int kMostTurnedLength = 8;
/// Rows that are turned at a time. They take at most 4 KB of the stack.
constexpr int kTurnedRows = 128;

consteval float identity_of(Reduction op) {
  switch (op) {
    case Reduction::product: return 1.0f;
    case Reduction::max: return -kInfinity;
    case Reduction::min: return kInfinity;
    default: return -0.0f;  // Leaves every bit of the other operand as it is, which +0 would not.
  }
}

using ReduceLoop = void (*)(const Reduce&);

SENNET_KERNEL void reduce_turned_rows(const Reduce& call, ReduceLoop down_columns) {
  float turned[kMostTurnedLength * kTurnedRows];
  Reduce columns = call;
  columns.x = turned;
  columns.stride = kTurnedRows;
  for (int64_t line = 0; line < call.lines; line += kTurnedRows) {
    columns.lines = least(kTurnedRows, call.lines - line);
    columns.centers = call.centers ? call.centers + line : nullptr;
    columns.out = call.out + line;
    transpose(call.x + line * call.stride, call.stride, turned, kTurnedRows, columns.lines, call.length);
    down_columns(columns);
  }
}

void reduce_lines(const Reduce& call, ReduceLoop along_rows, ReduceLoop down_columns) {
  if (call.down_columns) {
    down_columns(call);
  } else if (call.length > 0 && call.length <= kMostTurnedLength && call.lines >= kLogicalLanes) {
    reduce_turned_rows(call, down_columns);
  } else {
    along_rows(call);
  }
}

template <Reduction kOp>
struct Reducer {
  static constexpr float kIdentity = identity_of(kOp);
  static constexpr int kVectors = kLogicalLanes / kLanes;
  static constexpr bool kPicks = kOp == Reduction::max || kOp == Reduction::min;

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

  /// A pick loses a NaN in `a`.
  static SENNET_INLINE Vec combine_numbers(Vec a, Vec b) {
    if constexpr (kOp == Reduction::max) {
      return pick_larger(a, b);
    } else if constexpr (kOp == Reduction::min) {
      return pick_smaller(a, b);
    } else if constexpr (kOp == Reduction::product) {
      return a * b;
    } else {
      return a + b;
    }
  }

  /// Keeps a NaN from either side.
  static SENNET_INLINE Vec combine(Vec a, Vec b) {
    if constexpr (kPicks) {
      return unless_nan(a, combine_numbers(a, b));
    } else {
      return combine_numbers(a, b);
    }
  }

  /// The same for lanes that are flushed already.
  static SENNET_INLINE Quad combine_quads(Quad a, Quad b) {
    if constexpr (kOp == Reduction::max) {
      return xsimd::select(a <= Quad(kInfinity), xsimd::select(a > b, a, b), a);
    } else if constexpr (kOp == Reduction::min) {
      return xsimd::select(a <= Quad(kInfinity), xsimd::select(a < b, a, b), a);
    } else if constexpr (kOp == Reduction::product) {
      return a * b;
    } else {
      return a + b;
    }
  }

  static SENNET_INLINE Vec flush_total(Vec total) {
    if constexpr (kPicks) {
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

  static SENNET_INLINE float halve_lanes(float (&lanes)[kLogicalLanes]) {
    const Quad even = combine_quads(Quad::load_unaligned(lanes), Quad::load_unaligned(lanes + 2 * kQuadLanes));
    const Quad odd =
        combine_quads(Quad::load_unaligned(lanes + kQuadLanes), Quad::load_unaligned(lanes + 3 * kQuadLanes));
    const Quad four = combine_quads(even, odd);
    const Quad two = combine_quads(xsimd::zip_lo(four, four), xsimd::zip_hi(four, four));  // Each of them twice.
    combine_quads(two, xsimd::zip_hi(two, two)).store_unaligned(lanes);
    return lanes[0];
  }

  static SENNET_INLINE float reduce_row(const float* x, int64_t length, Vec center) {
    Vec totals[kVectors];
    // Picks remember a NaN apart from their totals, since each step would otherwise wait for three instructions.
    [[maybe_unused]] Vec nans[kVectors];
    unrolled<kVectors>([&]<int kVector>() SENNET_INLINE_LAMBDA {
      totals[kVector] = Vec(kIdentity);
      nans[kVector] = Vec(0.0f);
    });
    for (; length >= kLogicalLanes; length -= kLogicalLanes) {
      unrolled<kVectors>([&]<int kVector>() SENNET_INLINE_LAMBDA {
        const Vec next = term(load(x + kVector * kLanes), center);
        totals[kVector] = combine_numbers(totals[kVector], next);
        if constexpr (kPicks) nans[kVector] = unless_nan(next, nans[kVector]);
      });
      x += kLogicalLanes;
    }
    float lanes[kLogicalLanes];
    unrolled<kVectors>([&]<int kVector>() SENNET_INLINE_LAMBDA {
      if constexpr (kPicks) totals[kVector] = unless_nan(nans[kVector], totals[kVector]);
      store(lanes + kVector * kLanes, flush_total(totals[kVector]));
    });
    for (int i = 0; i < kLogicalLanes && i < length; i += kLanes) {
      store(lanes + i, flush_total(combine_first(load(lanes + i), x + i, least(kLanes, length - i), center)));
    }
    return halve_lanes(lanes);
  }

  SENNET_KERNEL static void reduce_rows(const Reduce& call) {
    for (int64_t line = 0; line < call.lines; ++line) {
      const Vec center(call.centers ? call.centers[line] : 0.0f);
      call.out[line] = reduce_row(call.x + line * call.stride, call.length, center);
    }
  }

  /// Reduces kWidth vectors of lines, from `line` on. Those that would pass `last` start there.
  template <int kWidth, class Lanes>
  static SENNET_INLINE void reduce_strip(const Reduce& call, int64_t line, int64_t last, Lanes lanes) {
    int64_t starts[kWidth];
    Vec centers[kWidth];
    unrolled<kWidth>([&]<int kVector>() SENNET_INLINE_LAMBDA {
      starts[kVector] = least(line + kVector * kLanes, last);
      centers[kVector] = Vec(0.0f);
      if constexpr (kOp == Reduction::sum_squares || kOp == Reduction::sum_exp) {
        if (call.centers) centers[kVector] = lanes.get(call.centers + starts[kVector]);
      }
    });
    // Lines are often short, so halvings that would meet only the identity are left out.
    int halvings = 0;
    while (halvings < kHalvings && 1 << halvings < call.length) ++halvings;

    // One partial result at a time stays in registers. It then joins those that wait for it, like a binary counter.
    Vec waiting[kHalvings + 1][kWidth];
    for (int turn = 0; turn < 1 << halvings; ++turn) {
      Vec totals[kWidth];
      unrolled<kWidth>([&]<int kVector>() SENNET_INLINE_LAMBDA { totals[kVector] = Vec(kIdentity); });
      for (int64_t j = kHalvingOrder[turn] >> (kHalvings - halvings); j < call.length; j += kLogicalLanes) {
        const float* x = call.x + j * call.stride;
        unrolled<kWidth>([&]<int kVector>() SENNET_INLINE_LAMBDA {
          totals[kVector] = combine(totals[kVector], term(lanes.get(x + starts[kVector]), centers[kVector]));
        });
      }
      int level = 0;
      for (; turn >> level & 1; ++level) {
        unrolled<kWidth>([&]<int kVector>() SENNET_INLINE_LAMBDA {
          totals[kVector] = combine(waiting[level][kVector], totals[kVector]);
        });
      }
      unrolled<kWidth>([&]<int kVector>() SENNET_INLINE_LAMBDA { waiting[level][kVector] = totals[kVector]; });
    }
    for (int i = 0; i < kWidth; ++i) {
      lanes.put(call.out + least(line + i * kLanes, last), flush_total(waiting[halvings][i]));
    }
  }

  SENNET_KERNEL static void reduce_columns(const Reduce& call) {
    // An exponential takes longer than its load, however that is done, and a product is too rare for the larger loop.
    constexpr int kWidth = kOp == Reduction::sum_exp || kOp == Reduction::product ? 2 : kColumnVectors;
    // A strip pays even if most of its vectors only repeat the last.
    constexpr int kLeastLines = kWidth / 4 * kLanes + kLanes;
    int64_t line = 0;
    for (; line + kLeastLines <= call.lines; line += kWidth * kLanes) {
      reduce_strip<kWidth>(call, line, call.lines - kLanes, AllLanes{});
    }
    for (; line < call.lines; line += kLanes) {
      reduce_strip<1>(call, line, line, FirstLanes{least(kLanes, call.lines - line)});
    }
  }

  static SENNET_INLINE void run(const Reduce& call) { reduce_lines(call, reduce_rows, reduce_columns); }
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

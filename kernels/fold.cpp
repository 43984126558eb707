#include "element_loop.h"
#include "kernel_set.h"

// Reductions of integers and doubles, and with weights the rows of an integer matrix product. Each operation has two
// plain loops: one takes a strip of 16 lanes, which the compiler vectorizes, and the other takes what is left over.
namespace sennet::kernels::SENNET_ISA {
namespace {

constexpr int kStripLanes = 16;
/// Rows that a strip goes down before the next one does, so that their cache lines are still there for it.
constexpr int64_t kFoldedBandRows = 32;

/// Rows whose lanes wait to be merged by one call. They take at most 2 KB of the stack.
constexpr int64_t kMergedRows = 16;

/// `count` elements or rows of a strip, which lie `gap` bytes apart.
struct Stretch {
  const std::byte* x;
  int64_t count;
  int64_t gap;
  const std::byte* weights;
  /// For the scalar loop, which takes several lines, each with a total of its own.
  int64_t lines = 1;
  int64_t line_gap = 0;
};

/// Integers are unsigned here, since those wrap.
template <Folding kOp, class T>
SENNET_INLINE T folded(T total, T x, [[maybe_unused]] T weight) {
  if constexpr (kOp == Folding::sum) {
    return total + x;
  } else if constexpr (kOp == Folding::sum_squares) {
    return total + x * x;
  } else if constexpr (kOp == Folding::weighted_sum) {
    return total + x * weight;
  } else if constexpr (kOp == Folding::product) {
    return total * x;
  } else {
    const auto old = static_cast<std::make_signed_t<T>>(total);
    const auto number = static_cast<std::make_signed_t<T>>(x);
    if constexpr (kOp == Folding::sum_abs) {
      return total + (number < 0 ? 0 - x : x);
    } else if constexpr (kOp == Folding::max) {
      return static_cast<T>(number > old ? number : old);
    } else {
      return static_cast<T>(number < old ? number : old);
    }
  }
}

template <Folding kOp, class T>
SENNET_INLINE T weight_at([[maybe_unused]] const Stretch& stretch, [[maybe_unused]] int64_t index) {
  if constexpr (kOp == Folding::weighted_sum) {
    return element_at<T>(stretch.weights, index);
  } else {
    return 0;
  }
}

template <Folding kOp, class T>
SENNET_KERNEL void fold_strip(const Stretch& stretch, std::byte* __restrict totals) {
#if defined(__clang__)
#pragma clang loop vectorize(disable) unroll(disable)  // Or Clang makes vectors of the rows, and not of the lanes.
#endif
  for (int64_t row = 0; row < stretch.count; ++row) {
    const std::byte* x = stretch.x + row * stretch.gap;
    const T weight = weight_at<kOp, T>(stretch, row);
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC unroll 2  // Or GCC keeps two vectors of totals in memory, and each row waits for the one before.
#endif
    for (int64_t lane = 0; lane < kStripLanes; ++lane) {
      set_element(totals, lane, folded<kOp>(element_at<T>(totals, lane), element_at<T>(x, lane), weight));
    }
  }
}

template <Folding kOp, class T>
SENNET_KERNEL void fold_lines(const Stretch& stretch, std::byte* __restrict totals) {
  for (int64_t line = 0; line < stretch.lines; ++line) {
    const std::byte* x = stretch.x + line * stretch.line_gap;
    T total = element_at<T>(totals, line);
    SENNET_ROLLED
    for (int64_t i = 0; i < stretch.count; ++i) {
      total = folded<kOp>(total, element_at<T>(x + i * stretch.gap, 0), weight_at<kOp, T>(stretch, i));
    }
    set_element(totals, line, total);
  }
}

struct FoldLoops {
  void (*strip)(const Stretch&, std::byte*);
  void (*lines)(const Stretch&, std::byte*);
  /// Takes the lanes of a strip into a total.
  void (*merge)(const Stretch&, std::byte*);
  /// What those lanes start from.
  uint64_t identity;
};

template <Folding kOp, class T, Folding kMerge = kOp>
SENNET_INLINE FoldLoops loops_of(uint64_t identity = 0) {
  return {fold_strip<kOp, T>, fold_lines<kOp, T>, fold_lines<kMerge, T>, identity};
}

template <class T>
FoldLoops integer_loops(Folding op) {
  using enum Folding;
  constexpr T kLowest = T{1} << (8 * sizeof(T) - 1);
  switch (op) {
    case sum: return loops_of<sum, T>();
    case sum_abs: return loops_of<sum_abs, T, sum>();
    case sum_squares: return loops_of<sum_squares, T, sum>();
    case weighted_sum: return loops_of<weighted_sum, T, sum>();
    case product: return loops_of<product, T>(1);
    case max: return loops_of<max, T>(kLowest);
    default: return loops_of<min, T>(kLowest - 1);
  }
}

void fold_rows(const Fold& call, const FoldLoops& loops, int64_t size) {
  const int64_t groups = call.length / kStripLanes;
  const int64_t done = groups * kStripLanes;
  const uint64_t identities = size == sizeof(uint32_t) ? loops.identity << 32 | loops.identity : loops.identity;
  const int64_t line_gap = call.stride * size;
  const int64_t lanes_bytes = kStripLanes * size;
  alignas(kStepElements) std::byte lanes[kMergedRows * kStripLanes * kMostElementBytes];
  for (int64_t first = 0; first < call.lines; first += kMergedRows) {
    const int64_t lines = call.lines - first < kMergedRows ? call.lines - first : kMergedRows;
    const std::byte* x = static_cast<const std::byte*>(call.x) + first * line_gap;
    std::byte* totals = static_cast<std::byte*>(call.totals) + first * size;
    if (groups > 0) {
      for (int64_t line = 0; line < lines; ++line) {
        for (int64_t i = 0; i < kStripLanes; ++i) set_element(lanes + line * lanes_bytes, i, identities);
      }
      for (int64_t line = 0; line < lines; ++line) {
        loops.strip({x + line * line_gap, groups, lanes_bytes}, lanes + line * lanes_bytes);
      }
      loops.merge({lanes, kStripLanes, size, nullptr, lines, lanes_bytes}, totals);
    }
    if (done < call.length) loops.lines({x + done * size, call.length - done, size, nullptr, lines, line_gap}, totals);
  }
}

/// Runs a strip of which only `count` lanes, from `first` on, have totals.
void fold_part_of_strip(const FoldLoops& loops, const Stretch& stretch, int64_t first, int64_t count, int64_t size,
                        std::byte* totals) {
  alignas(kStepElements) std::byte lanes[kStripLanes * kMostElementBytes] = {};
  std::memcpy(lanes + first * size, totals, count * size);
  loops.strip(stretch, lanes);
  std::memcpy(totals, lanes + first * size, count * size);
}

/// The rows [first, end), from that column on.
Stretch rows_of(const Fold& call, int64_t first, int64_t end, int64_t column, int64_t size) {
  const auto* weights = static_cast<const std::byte*>(call.weights);
  return {.x = static_cast<const std::byte*>(call.x) + (first * call.stride + column) * size,
          .count = end - first,
          .gap = call.stride * size,
          .weights = weights ? weights + first * size : nullptr};
}

void fold_few_columns(const Fold& call, const FoldLoops& loops, int64_t size) {
  auto* totals = static_cast<std::byte*>(call.totals);
  // Where rows have no gaps, a strip may reach into those that follow, until too few are left.
  int64_t done = 0;
  if (call.stride == call.lines && call.lines > 1 && call.length * call.lines >= 2 * kStripLanes) {
    done = call.length - (kStripLanes - 1) / call.lines;
    fold_part_of_strip(loops, rows_of(call, 0, done, 0, size), 0, call.lines, size, totals);
  }
  if (done == call.length) return;
  Stretch rest = rows_of(call, done, call.length, 0, size);
  rest.lines = call.lines;
  rest.line_gap = size;
  loops.lines(rest, totals);
}

void fold_columns(const Fold& call, const FoldLoops& loops, int64_t size) {
  auto* totals = static_cast<std::byte*>(call.totals);
  const int64_t rest = call.lines % kStripLanes;
  const int64_t whole = call.lines - rest;
  for (int64_t first = 0; first < call.length; first += kFoldedBandRows) {
    const int64_t end = first + kFoldedBandRows < call.length ? first + kFoldedBandRows : call.length;
    for (int64_t column = 0; column < whole; column += kStripLanes) {
      loops.strip(rows_of(call, first, end, column, size), totals + column * size);
    }
    if (rest == 0) continue;
    // The last strip overlaps the one before.
    const Stretch last = rows_of(call, first, end, call.lines - kStripLanes, size);
    fold_part_of_strip(loops, last, kStripLanes - rest, rest, size, totals + whole * size);
  }
}

FoldLoops loops_for(const Fold& call) {
  if (call.type == Element::int32) return integer_loops<uint32_t>(call.op);
  if (call.type == Element::int64) return integer_loops<uint64_t>(call.op);
  SENNET_ASSERT(call.type == Element::float64 && call.op == Folding::sum);
  return loops_of<Folding::sum, double>();
}

}  // namespace

void fold(const Fold& call) {
  SENNET_ASSERT(call.lines >= 0 && call.length >= 0 && (call.down_columns || call.op != Folding::weighted_sum));
  const FoldLoops loops = loops_for(call);
  const int64_t size = size_of(call.type);
  if (!call.down_columns) {
    fold_rows(call, loops, size);
  } else if (call.lines < kStripLanes) {
    fold_few_columns(call, loops, size);
  } else {
    fold_columns(call, loops, size);
  }
}

}  // namespace sennet::kernels::SENNET_ISA

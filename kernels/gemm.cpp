#include "gemm_tile.h"

// The matrix product, which also serves convolutions. It cuts the columns into strips and each strip into tiles, so a
// strip's weights stay in the cache while all rows pass over them. Where the depth is cut too, the next part resumes
// from the stored sums. A sum therefore takes its terms in one order, whatever the batch and the instruction set.
namespace sennet::kernels::SENNET_ISA {
namespace {

/// The width of the tile that does most of the work, in vectors. It is whole panels, so the next strip starts at one.
constexpr int kMainVectors = kLanes == 8 ? 2 : 4;
/// One row waits for weights that outgrow the first-level cache, as 8 panels do from this depth on. They arrive faster
/// from this many panels at a time than from more.
constexpr int64_t kLeastStreamedDepth = 128;
constexpr int kMostStreamedPanels = 4;
/// Shallower panels are so small that walking them costs more than waiting for them.
constexpr int64_t kLeastDepthToPrefetchWeights = 32;
/// The widest tile that has more than one row, in vectors.
constexpr int kMaxVectorsOfRows = 4;

/// The most rows whose sums fit in registers beside the weights, for a tile of that width.
constexpr int tile_rows(int vectors) {
  if (vectors > kMaxVectorsOfRows) return 1;
  if constexpr (kLanes == 16) {
    constexpr int kRows[] = {8, 8, 8, 6};
    return kRows[vectors - 1];
  } else if constexpr (kRegisters == 32) {
    constexpr int kRows[] = {8, 8, 6, 4};  // NEON keeps each row's factors in a register too.
    return kRows[vectors - 1];
  } else if constexpr (kFused) {
    constexpr int kRows[] = {8, 6, 4, 2};
    return kRows[vectors - 1];
  } else {
    constexpr int kRows[] = {6, 4, 3, 2};  // Each product needs a register before it is added.
    return kRows[vectors - 1];
  }
}

/// Games count kilobytes, and phones most. So rows that are left over go to two low tiles rather than one of a rare
/// height.
constexpr bool has_tile(int rows, int vectors) {
  constexpr int kMostLowRows = 4;
  if (rows <= kMostLowRows || rows == tile_rows(vectors)) return true;
  return kLanes > 4 && (vectors == kMainVectors || rows % 2 == 0);
}

using Multiply = void (*)(const Gemm&, Strip&, int64_t tiles);

/// The tiles, by their vectors and their rows.
struct TileTable {
  Multiply multiply[kMaxVectors + 1][kMaxRows + 1] = {};
  int most_rows[kMaxVectors + 1] = {};

  template <int kRows, int kVectors>
  constexpr void add_from() {
    if constexpr (has_tile(kRows, kVectors)) multiply[kVectors][kRows] = Tile<kRows, kVectors, float>::multiply;
    most_rows[kVectors] = tile_rows(kVectors);
    if constexpr (kRows > 1) {
      add_from<kRows - 1, kVectors>();
    } else if constexpr (kVectors > 1) {
      add_from<tile_rows(kVectors - 1), kVectors - 1>();
    }
  }

  constexpr TileTable() { add_from<tile_rows(kMaxVectors), kMaxVectors>(); }
};
constexpr TileTable kTiles;

/// The width of the next strip, in vectors. Only the last strip may end inside a panel.
SENNET_INLINE int strip_vectors(const Gemm& call, int64_t vectors_left) {
  // A strip of one vector has a load for every multiply-add, so the one before leaves it none or two.
  if (vectors_left == 3) return 3;
  if constexpr (kLanes == kPanel) {
    if (vectors_left == kMainVectors + 1 && call.rows > 1) return 3;
  }
  // Few rows take several panels at once, to have enough independent sums.
  int widest = kMainVectors;
  if (call.rows == 1) widest = kMaxVectors;
  if constexpr (kMaxVectors * kLanes > kMostStreamedPanels * kPanel) {
    if (call.rows == 1 && call.depth >= kLeastStreamedDepth) widest = kMostStreamedPanels * kPanel / kLanes;
  }
  if (call.rows == 2) widest = kMaxVectorsOfRows;
  return static_cast<int>(least(widest, vectors_left));
}

/// Computes that many tiles, and moves the prefetch on from panel to panel.
SENNET_KERNEL void multiply_tiles(Multiply multiply, const Gemm& call, Strip& strip, int64_t tiles) {
  Lookahead& next = strip.next;
  while (tiles > 0) {
    const int64_t count = next.panels > 0 ? least(tiles, next.tiles_left) : tiles;
    multiply(call, strip, count);
    tiles -= count;
    next.tiles_left -= count;
    if (next.panels == 0 || next.tiles_left > 0) continue;
    --next.panels;
    next.tiles_left = next.tiles_per_panel;
    if (next.panels > 0) {
      next.panel += call.panel_stride * int64_t{sizeof(float)};
    } else {
      strip.ahead_step = 0;
    }
    strip.ahead = next.panel;
  }
}

/// For at most the rows of the tallest tile.
SENNET_INLINE void multiply_few_rows(const Multiply* multiply_rows, int64_t rows, const Gemm& call, Strip& strip) {
  if (!multiply_rows[rows]) {
    multiply_tiles(multiply_rows[rows / 2], call, strip, 1);
    rows -= rows / 2;
  }
  multiply_tiles(multiply_rows[rows], call, strip, 1);
}

SENNET_INLINE void multiply_strip(const Gemm& call, Strip& strip, int vectors) {
  const int64_t most_rows = kTiles.most_rows[vectors];
  const Multiply* multiply_rows = kTiles.multiply[vectors];
  if (call.rows <= most_rows) {
    if (multiply_rows[call.rows]) {
      multiply_rows[call.rows](call, strip, 1);
    } else {
      multiply_few_rows(multiply_rows, call.rows, call, strip);
    }
    return;
  }
  const int64_t whole_tiles = call.rows / most_rows;
  const int64_t rest = call.rows % most_rows;
  if (rest == 0) {
    multiply_tiles(multiply_rows[most_rows], call, strip, whole_tiles);
    return;
  }
  // A thin last tile would wait on its own sums, so it shares the rows of the one before.
  const int64_t shared_rows = most_rows + rest;
  multiply_tiles(multiply_rows[most_rows], call, strip, whole_tiles - 1);
  multiply_few_rows(multiply_rows, (shared_rows + 1) / 2, call, strip);
  multiply_few_rows(multiply_rows, shared_rows / 2, call, strip);
}

template <class Weight>
SENNET_INLINE const Weight* panel_at(const Gemm& call, int64_t column) {
  SENNET_ASSERT(column % kPanel == 0);
  return static_cast<const Weight*>(call.weights) + column / kPanel * call.panel_stride;
}

/// Sets all but the prefetch.
template <class Weight>
SENNET_INLINE void start_strip(const Gemm& call, int64_t column, int64_t width, Strip& strip) {
  static constexpr float kZeros[kMaxVectors * kLanes] = {};
  strip.last_lanes = ((width - 1) & (kLanes - 1)) + 1;
  strip.bias = call.bias ? call.bias + column : kZeros;
  if (strip.last_lanes < kLanes) {
    for_each_vector(width, [&](int64_t index, auto lanes) SENNET_INLINE_LAMBDA {
      const Vec bias = lanes.get(strip.bias + index);
      store(strip.padded_bias + index, bias);
    });
    strip.bias = strip.padded_bias;
  }
  strip.weights = panel_at<Weight>(call, column);
  strip.a = call.a;
  strip.left_in_line = call.line_rows;
  strip.residual = call.finish.residual ? call.finish.residual + column : nullptr;
  strip.out = call.out + column;
}

/// Prepares for the strip that starts at `next_column`, which is taken to be as wide as this one.
SENNET_INLINE void look_ahead(const Gemm& call, int64_t next_column, int64_t width, int vectors, Strip& strip) {
  const void* upcoming = next_column < call.columns ? panel_at<float>(call, next_column) : call.upcoming;
  strip.ahead = static_cast<const char*>(upcoming ? upcoming : strip.weights);
  strip.ahead_step = 0;
  strip.next = {};
  if (upcoming && call.rows > kMaxThinRows && call.depth >= kLeastDepthToPrefetchWeights) {
    // The strip's tiles share the panels out, and none goes faster than it reads one.
    constexpr int64_t kBytesOfPanel = int64_t{kDepthPerPrefetch} * kPanel * int64_t{sizeof(float)};
    const int64_t panels = (width + kPanel - 1) / kPanel;
    const int64_t tiles = call.rows / (kTiles.most_rows[vectors] * panels);
    const int64_t share = tiles > 0 ? tiles : 1;
    strip.ahead_step = (kBytesOfPanel + share - 1) / share;
    strip.next = {.panel = strip.ahead, .panels = panels, .tiles_per_panel = share, .tiles_left = share};
  }
  if (call.rows == 1 && call.bias) {
    // One row would wait for each strip's bias before its first sum.
    const int64_t end = least(next_column + width, call.columns);
    for (int64_t column = next_column; column < end; column += kCacheLineFloats) prefetch(call.bias + column);
  }
}

void multiply_floats(const Gemm& call) {
  int64_t column = 0;
  while (column < call.columns) {
    const int64_t columns_left = call.columns - column;
    const int vectors = strip_vectors(call, (columns_left + kLanes - 1) / kLanes);
    const int64_t width = least(int64_t{vectors} * kLanes, columns_left);
    Strip strip;
    start_strip<float>(call, column, width, strip);
    column += width;
    look_ahead(call, column, width, vectors, strip);
    multiply_strip(call, strip, vectors);
  }
}

/// A block of widened weights is at least one main tile wide, and as deep as the cache then allows.
constexpr int64_t kBlockColumns = kLanes == 16 ? 64 : 32;
constexpr int64_t kBlockDepth = kWidenedBlockFloats / kBlockColumns;

/// Multiplies up to kBlockColumns columns. The rows share the cost of widening each block of their weights once.
template <class Weight>
SENNET_INLINE void multiply_widened(const Gemm& call, int64_t column) {
  alignas(64) float block[kWidenedBlockFloats];
  Gemm part = call;
  part.columns = least(kBlockColumns, call.columns - column);
  part.weights = block;
  part.upcoming = nullptr;
  part.bias = call.bias ? call.bias + column : nullptr;
  part.out = call.out + column;

  // A product without depth still has a bias and a finish, so there is always one part.
  int64_t step = 0;
  do {
    part.depth = least(kBlockDepth, call.depth - step);
    part.panel_stride = part.depth * kPanel;
    for (int64_t first = 0; first < part.columns; first += kPanel) {
      const Weight* from = panel_at<Weight>(call, column + first) + step * kPanel;
      float* to = block + first * part.depth;
      for (int64_t i = 0; i < part.panel_stride; i += kLanes) store(to + i, widen(from + i));
    }
    if (call.offsets) {
      part.offsets = call.offsets + step;
    } else {
      part.a = call.a + step;
    }
    part.resumes = call.resumes || step > 0;
    step += part.depth;
    part.finish = step == call.depth ? call.finish : Finish{};
    if (part.finish.residual) part.finish.residual += column;
    multiply_floats(part);
  } while (step < call.depth);
}

template <class Weight>
SENNET_KERNEL void multiply_narrow(const Gemm& call) {
  int64_t column = 0;
  if (call.rows == 1) {
    // One row uses each weight once, and so widens it in a register.
    constexpr int64_t kWidth = kMaxVectors * kLanes;
    for (; column + kWidth <= call.columns; column += kWidth) {
      Strip strip;
      start_strip<Weight>(call, column, kWidth, strip);
      strip.ahead = nullptr;
      strip.ahead_step = 0;
      Tile<1, kMaxVectors, Weight>::multiply(call, strip, 1);
    }
  }
  for (; column < call.columns; column += kBlockColumns) multiply_widened<Weight>(call, column);
}

/// Without depth, a denormal bias reaches the tiles' clamp through no arithmetic. Clamping again flushes it.
[[maybe_unused]] void clamp_again(const Gemm& call) {
  map_clamp({.op = Op::clamp,
             .rows = call.rows,
             .columns = call.columns,
             .in = {{call.out, call.out_stride, false}},
             .out = call.out,
             .out_stride = call.out_stride,
             .alpha = call.finish.low,
             .beta = call.finish.high});
}

template <class Weight>
SENNET_INLINE void multiply_all(const Gemm& call) {
  SENNET_ASSERT(call.columns >= 0 && call.depth >= 0 && call.line_rows >= 0);
  if (call.rows <= 0) return;
  if constexpr (std::is_same_v<Weight, float>) {
    multiply_floats(call);
  } else {
    multiply_narrow<Weight>(call);
  }
  if constexpr (kPicksNeedFlush) {
    if (call.depth == 0 && call.finish.clamps) clamp_again(call);
  }
}

}  // namespace

// Each type of weights has a function of its own, so that a linker can drop it.
void gemm_float32(const Gemm& call) { multiply_all<float>(call); }
void gemm_float16(const Gemm& call) { multiply_all<Half>(call); }
void gemm_int8(const Gemm& call) { multiply_all<int8_t>(call); }

void gemm(const Gemm& call) {
  SENNET_ASSERT(call.weight_type <= WeightType::int8);
  if (call.weight_type == WeightType::float32) {
    gemm_float32(call);
  } else if (call.weight_type == WeightType::float16) {
    gemm_float16(call);
  } else {
    gemm_int8(call);
  }
}

}  // namespace sennet::kernels::SENNET_ISA

#include "gemm_tile.h"

namespace sennet::kernels::SENNET_ISA {
namespace {

/// The width of the tile that does most of the work.
constexpr int kMainVectors = kLanes == 8 ? 2 : 4;

/// The most rows whose sums fit in registers beside the weights, for a tile of that width.
constexpr int tile_rows(int vectors) {
  constexpr int kWide[] = {0, 8, 8, 8, 6};
  constexpr int kNeon[] = {0, 8, 8, 6, 4};
  constexpr int kFewRegisters[] = {0, 8, 6, 4, 2};
  constexpr int kUnfused[] = {0, 6, 4, 3, 2};
  if (vectors > 4) return 1;
  if (kRegisters == 32) return kLanes == 16 ? kWide[vectors] : kNeon[vectors];
  return kFused ? kFewRegisters[vectors] : kUnfused[vectors];
}

using Multiply = void (*)(const Gemm&, Strip&, int64_t tiles);

struct TileTable {
  Multiply multiply[kMaxVectors + 1][kMaxRows + 1] = {};
  int rows[kMaxVectors + 1] = {};

  template <int kRows, int kVectors>
  constexpr void fill() {
    multiply[kVectors][kRows] = Tile<kRows, kVectors, float>::multiply;
    rows[kVectors] = tile_rows(kVectors);
    if constexpr (kRows > 1) {
      fill<kRows - 1, kVectors>();
    } else if constexpr (kVectors > 1) {
      fill<tile_rows(kVectors - 1), kVectors - 1>();
    }
  }
  constexpr TileTable() { fill<tile_rows(kMaxVectors), kMaxVectors>(); }
};
constexpr TileTable kTiles;

/// Few rows take several panels at once, to have enough independent sums. Only the last strip may end inside a panel.
int strip_vectors(int64_t rows, int64_t vectors_left) {
  const int widest = rows == 1 ? kMaxVectors : rows == 2 ? 4 : kMainVectors;
  return static_cast<int>(vectors_left == 3 ? 3 : least(widest, vectors_left));
}

void multiply_strip(const Gemm& g, Strip& strip, int vectors) {
  const int64_t rows = kTiles.rows[vectors];
  const auto& multiply = kTiles.multiply[vectors];
  if (g.rows <= rows) return multiply[g.rows](g, strip, 1);
  // A thin last tile would wait on its own sums, so it shares the rows of the one before.
  const int64_t whole = g.rows / rows, rest = g.rows % rows;
  multiply[rows](g, strip, rest == 0 ? whole : whole - 1);
  if (rest == 0) return;
  multiply[(rows + rest + 1) / 2](g, strip, 1);
  multiply[(rows + rest) / 2](g, strip, 1);
}

SENNET_INLINE void start_strip(const Gemm& g, int64_t column, int64_t width, Strip& strip) {
  static constexpr float kZeros[kMaxVectors * kLanes] = {};
  strip.last_lanes = ((width - 1) & (kLanes - 1)) + 1;
  strip.bias = g.bias ? g.bias + column : kZeros;
  if (strip.last_lanes < kLanes) {
    for_each_vector(width, [&](int64_t i, auto lanes)
                               SENNET_INLINE_LAMBDA { store(strip.padded_bias + i, lanes.get(strip.bias + i)); });
    strip.bias = strip.padded_bias;
  }
  strip.a = g.a;
  strip.left_in_line = g.line_rows;
  strip.residual = g.finish.residual ? g.finish.residual + column : nullptr;
  strip.out = g.out + column;
}

void multiply_floats(const Gemm& g) {
  int64_t column = 0;
  const auto panel = [&] { return static_cast<const float*>(g.weights) + column / kPanel * g.panel_stride; };
  while (column < g.columns) {
    const int vectors = strip_vectors(g.rows, (g.columns - column + kLanes - 1) / kLanes);
    const int64_t width = least(int64_t{vectors} * kLanes, g.columns - column);
    Strip strip;
    start_strip(g, column, width, strip);
    strip.weights = panel();
    column += width;

    const void* upcoming = column < g.columns ? panel() : g.upcoming;
    strip.ahead = static_cast<const char*>(upcoming ? upcoming : strip.weights);
    strip.ahead_step = 0;
    if (upcoming && g.rows > 2) {
      // The strip's tiles share the walk.
      constexpr int64_t kRowBytes = kPanel * sizeof(float);
      const int64_t bytes = kDepthPerPrefetch * kRowBytes * ((width + kPanel - 1) / kPanel);
      strip.ahead_step = least(bytes * kTiles.rows[vectors] / g.rows + 1, kDepthPerPrefetch * kRowBytes);
    }
    // One row would wait for each strip's bias before its first sum.
    for (int64_t i = column; g.rows == 1 && g.bias && i < least(column + width, g.columns); i += kPanel)
      prefetch(g.bias + i);
    multiply_strip(g, strip, vectors);
  }
}

/// Many rows share the cost of widening a block of weights once. One row widens them in registers.
template <class Weight>
void multiply_narrow(const Gemm& g) {
  const auto* weights = static_cast<const Weight*>(g.weights);
  int64_t column = 0;
  for (constexpr int64_t kWidth = kMaxVectors * kLanes; g.rows == 1 && column + kWidth <= g.columns; column += kWidth) {
    Strip strip;
    start_strip(g, column, kWidth, strip);
    strip.weights = weights + column / kPanel * g.panel_stride;
    Tile<1, kMaxVectors, Weight>::multiply(g, strip, 1);
  }

  constexpr int64_t kBlockColumns = kLanes == 16 ? 64 : 32, kBlockDepth = 4096 / kBlockColumns;
  alignas(64) float block[kBlockDepth * kBlockColumns];
  for (; column < g.columns; column += kBlockColumns) {
    Gemm part = g;
    part.columns = least(kBlockColumns, g.columns - column);
    part.weights = block;
    part.upcoming = nullptr;
    part.bias = g.bias ? g.bias + column : nullptr;
    part.out = g.out + column;
    for (int64_t k = 0; k == 0 || k < g.depth; k += kBlockDepth) {
      part.depth = least(kBlockDepth, g.depth - k);
      part.panel_stride = part.depth * kPanel;
      for (int64_t first = 0; first < part.columns; first += kPanel) {
        const Weight* from = weights + (column + first) / kPanel * g.panel_stride + k * kPanel;
        for (int64_t i = 0; i < part.panel_stride; i += kLanes) store(block + first * part.depth + i, widen(from + i));
      }
      part.a = g.offsets ? g.a : g.a + k;
      part.offsets = g.offsets ? g.offsets + k : nullptr;
      part.resumes = g.resumes || k > 0;
      part.finish = k + part.depth == g.depth ? g.finish : Finish{};
      if (part.finish.residual) part.finish.residual += column;
      multiply_floats(part);
    }
  }
}

}  // namespace

void gemm(const Gemm& g) {
  if (g.rows <= 0) return;
  switch (g.weight_type) {
    case WeightType::float32: return multiply_floats(g);
    case WeightType::float16: return multiply_narrow<Half>(g);
    case WeightType::int8: return multiply_narrow<int8_t>(g);
  }
}

}  // namespace sennet::kernels::SENNET_ISA

#include "kernel_set.h"
#include "simd.h"

namespace sennet::kernels::SENNET_ISA {
namespace {

constexpr int kPanelVectors = kPanel / kLanes;
constexpr int kMaxVectors = 8;
constexpr int kMaxRows = 8;
/// The width of the tile that does most of the work.
constexpr int kMainVectors = kLanes == 8 ? 2 : 4;

/// The most rows whose sums fit in registers beside the weights, for a tile of that width.
constexpr int tile_rows(int vectors) {
  constexpr int kWide[] = {0, 8, 8, 8, 6};
  constexpr int kNeon[] = {0, 8, 8, 6, 5};
  constexpr int kFewRegisters[] = {0, 8, 6, 4, 2};
  constexpr int kUnfused[] = {0, 6, 4, 3, 2};
  if (vectors > 4) return 1;
  if (kRegisters == 32) return kLanes == 16 ? kWide[vectors] : kNeon[vectors];
  return kFused ? kFewRegisters[vectors] : kUnfused[vectors];
}

/// A strip of columns, and how far down its rows the tiles have come.
struct Strip {
  float bias[kMaxVectors * kLanes];
  const float* weights;
  int64_t last_lanes;
  const float* a;
  int64_t left_in_line;
  const float* residual;
  float* out;
  /// Walks the next strip's weights, so that they arrive from memory while this strip computes.
  const char* ahead;
  int64_t ahead_step;
};

template <int kRows, int kVectors>
SENNET_NOINLINE void multiply_tiles(const Gemm& g, Strip& strip, int64_t tiles) {
  const int64_t depth = g.depth, panel_stride = g.panel_stride, out_stride = g.out_stride;
  const bool ragged = strip.last_lanes < kLanes;
  const auto each_sum = [](auto body) SENNET_INLINE_LAMBDA {
    unrolled<kRows>([&](auto r)
                        SENNET_INLINE_LAMBDA { unrolled<kVectors>([&](auto v) SENNET_INLINE_LAMBDA { body(r, v); }); });
  };
  const auto read = [&](const float* row, auto v) SENNET_INLINE_LAMBDA {
    return v == kVectors - 1 && ragged ? load_first(row + v * kLanes, strip.last_lanes) : load(row + v * kLanes);
  };

  for (; tiles > 0; --tiles) {
    const float* a[kRows];
    const float* next_row = strip.a;
    int64_t left_in_line = strip.left_in_line;
    if (left_in_line <= 0 || left_in_line > kRows) [[likely]] {
      unrolled<kRows>([&](auto r) SENNET_INLINE_LAMBDA { a[r] = next_row + r * g.row_step; });
      next_row += kRows * g.row_step;
      left_in_line -= kRows;
    } else {
      unrolled<kRows>([&](auto r) SENNET_INLINE_LAMBDA {
        a[r] = next_row;
        next_row += g.row_step;
        if (--left_in_line == 0) {
          left_in_line = g.line_rows;
          next_row += g.line_step - g.line_rows * g.row_step;
        }
      });
    }
    strip.a = next_row;
    strip.left_in_line = left_in_line;

    Vec sums[kRows][kVectors];
    if (g.resumes) {
      each_sum([&](auto r, auto v) SENNET_INLINE_LAMBDA { sums[r][v] = read(strip.out + r * out_stride, v); });
    } else {
      each_sum([&](auto r, auto v) SENNET_INLINE_LAMBDA { sums[r][v] = load(strip.bias + v * kLanes); });
    }

    const float* weights = strip.weights;
    const char* ahead = strip.ahead;
    const int64_t ahead_step = strip.ahead_step;
    const auto accumulate = [&](int64_t offset) SENNET_INLINE_LAMBDA {
      Vec w[kVectors];
      unrolled<kVectors>([&](auto v) SENNET_INLINE_LAMBDA {
        w[v] = load(weights + v / kPanelVectors * panel_stride + v % kPanelVectors * kLanes);
      });
      weights += kPanel;
      if constexpr (kRows > 2) {
        prefetch(ahead);
        ahead += ahead_step;
      }
      each_sum([&](auto r, auto v) SENNET_INLINE_LAMBDA { sums[r][v] = mul_add(Vec(a[r][offset]), w[v], sums[r][v]); });
    };
    if (const int32_t* offsets = g.offsets) {
      for (const int32_t* end = offsets + depth; offsets != end; ++offsets) accumulate(*offsets);
    } else {
      for (int64_t k = 0; k < depth; ++k) accumulate(k);
    }
    strip.ahead = ahead;

    if (const float* residual = strip.residual) {
      const int64_t stride = g.finish.residual_stride;
      each_sum([&](auto r, auto v) SENNET_INLINE_LAMBDA { sums[r][v] += read(residual + r * stride, v); });
      strip.residual += kRows * stride;
    }
    if (g.finish.clamps) {
      const Vec low(g.finish.low), high(g.finish.high);
      each_sum([&](auto r, auto v) SENNET_INLINE_LAMBDA { sums[r][v] = clamp(sums[r][v], low, high); });
    }
    float* out = strip.out;
    each_sum([&](auto r, auto v) SENNET_INLINE_LAMBDA {
      float* to = out + r * out_stride + v * kLanes;
      v == kVectors - 1 && ragged ? store_first(to, sums[r][v], strip.last_lanes) : store(to, sums[r][v]);
    });
    strip.out = out + kRows * out_stride;
  }
}

struct TileTable {
  void (*multiply[kMaxVectors + 1][kMaxRows + 1])(const Gemm&, Strip&, int64_t) = {};
  int rows[kMaxVectors + 1] = {};

  template <int kRows, int kVectors>
  constexpr void fill() {
    multiply[kVectors][kRows] = multiply_tiles<kRows, kVectors>;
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
  const int rows = kTiles.rows[vectors];
  const auto& multiply = kTiles.multiply[vectors];
  if (g.rows <= rows) return multiply[g.rows](g, strip, 1);
  // A thin last tile would wait on its own sums, so it shares the rows of the one before.
  const int64_t rest = g.rows % rows, shared = rest == 0 ? 0 : rows + rest;
  if (g.rows > shared) multiply[rows](g, strip, (g.rows - shared) / rows);
  if (shared == 0) return;
  multiply[shared - shared / 2](g, strip, 1);
  multiply[shared / 2](g, strip, 1);
}

}  // namespace

void gemm(const Gemm& g) {
  if (g.rows <= 0) return;
  for (int64_t column = 0; column < g.columns;) {
    const int vectors = strip_vectors(g.rows, (g.columns - column + kLanes - 1) / kLanes);
    const int64_t width = least(int64_t{vectors} * kLanes, g.columns - column);
    Strip strip;
    for_each_vector(width, [&](int64_t i, auto lanes) SENNET_INLINE_LAMBDA {
      store(strip.bias + i, g.bias ? lanes.get(g.bias + column + i) : Vec(0.0f));
    });
    strip.weights = g.weights + column / kPanel * g.panel_stride;
    strip.last_lanes = width - int64_t{vectors - 1} * kLanes;
    strip.a = g.a;
    strip.left_in_line = g.line_rows;
    strip.residual = g.finish.residual ? g.finish.residual + column : nullptr;
    strip.out = g.out + column;
    column += width;

    const float* upcoming = column < g.columns ? g.weights + column / kPanel * g.panel_stride : g.upcoming;
    const int64_t tiles = (g.rows + kTiles.rows[vectors] - 1) / kTiles.rows[vectors];
    strip.ahead = reinterpret_cast<const char*>(upcoming ? upcoming : strip.weights);
    strip.ahead_step = upcoming ? (kPanel * int64_t{sizeof(float)} + tiles - 1) / tiles : 0;
    multiply_strip(g, strip, vectors);
  }
}

}  // namespace sennet::kernels::SENNET_ISA

#pragma once

#include "kernel_set.h"
#include "widen.h"

// The part of a matrix product whose sums stay in registers.
namespace sennet::kernels::SENNET_ISA {

inline constexpr int kMaxVectors = 8;
inline constexpr int kMaxRows = 8;
/// Taking four steps of the depth at once saves instructions, which AVX-512's large tiles do not need.
inline constexpr bool kTakesFours = kLanes < 16;
inline constexpr int kDepthPerPrefetch = kTakesFours ? 2 : 1;

/// A strip of columns, and how far down its rows the tiles have come.
struct Strip {
  /// In whole vectors. It is the product's own, or else `padded_bias`.
  const float* bias;
  float padded_bias[kMaxVectors * kLanes];
  const void* weights;
  int64_t last_lanes;
  const float* a;
  int64_t left_in_line;
  const float* residual;
  float* out;
  /// Walks the next strip's weights, so that they arrive from memory while this strip computes.
  const char* ahead;
  int64_t ahead_step;
};

template <int kRows, int kVectors, class Weight>
struct Tile {
  Vec sums[kRows][kVectors];
  const float* a[kRows];

  template <class Body>
  SENNET_INLINE void for_each_sum(Body body) {
    unrolled<kRows>([&](auto r) SENNET_INLINE_LAMBDA {
      unrolled<kVectors>([&](auto v) SENNET_INLINE_LAMBDA { body(sums[r][v], r, v); });
    });
  }

  SENNET_INLINE void take_rows(const Gemm& g, Strip& strip) {
    const float* next_row = strip.a;
    int64_t left_in_line = strip.left_in_line;
    if (left_in_line <= 0 || left_in_line > kRows) [[likely]] {
      unrolled<kRows>([&](auto r) SENNET_INLINE_LAMBDA { a[r] = next_row, next_row += g.row_step; });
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
  }

  /// Calls take(sum, element) for a block of the tile's size. A ragged edge goes through a loop, to keep the code
  /// small.
  template <class Take>
  SENNET_INLINE void read(const float* block, int64_t stride, int64_t last_lanes, Take take) {
    float edge[kMaxRows * kLanes];
    const float* last = block + (kVectors - 1) * kLanes;
    int64_t last_stride = stride;
    if (last_lanes < kLanes) [[unlikely]] {
      for (int r = 0; r < kRows; ++r) store(edge + r * kLanes, load_first(last + r * stride, last_lanes));
      last = edge;
      last_stride = kLanes;
    }
    for_each_sum([&](Vec& sum, auto, auto v) SENNET_INLINE_LAMBDA {
      take(sum, load(v < kVectors - 1 ? block + v * kLanes : last));
      if (v == kVectors - 1) block += stride, last += last_stride;
    });
  }

  SENNET_INLINE void write(float* block, int64_t stride, int64_t last_lanes) {
    float edge[kMaxRows * kLanes];  // At the size of one vector, GCC would keep that sum here throughout.
    const bool ragged = last_lanes < kLanes;
    float *row = block, *last = ragged ? edge : block + (kVectors - 1) * kLanes;
    const int64_t last_stride = ragged ? kLanes : stride;
    for_each_sum([&](Vec& sum, auto, auto v) SENNET_INLINE_LAMBDA {
      store(v < kVectors - 1 ? row + v * kLanes : last, sum);
      if (v == kVectors - 1) row += stride, last += last_stride;
    });
    if (!ragged) [[likely]]
      return;
    for (int r = 0; r < kRows; ++r)
      store_first(block + r * stride + (kVectors - 1) * kLanes, load(edge + r * kLanes), last_lanes);
  }

  /// Adds multiply(row, weights, sum) for one step of the depth.
  template <class Multiply>
  SENNET_INLINE void add(const Weight* weights, int64_t panel_stride, Multiply multiply) {
    constexpr int kPanelVectors = kPanel / kLanes;
    Vec w[kVectors];
    for_each_sum([&](Vec& sum, auto r, auto v) SENNET_INLINE_LAMBDA {
      // Loaded as late as can be, since one row has no registers for all its weights.
      if (r == 0) w[v] = widen(weights + v / kPanelVectors * panel_stride + v % kPanelVectors * kLanes);
      sum = multiply(r, w[v], sum);
    });
  }

  SENNET_INLINE void add_all(const Gemm& g, Strip& strip) {
    const auto* weights = static_cast<const Weight*>(strip.weights);
    const int64_t panel_stride = g.panel_stride, depth = g.depth, ahead_step = strip.ahead_step;
    const char* ahead = strip.ahead;
    const int32_t* offsets = g.offsets;
    int64_t k = 0;
    if (kTakesFours && kRows > 2 && (!offsets || g.offsets_in_fours)) {
      for (; k + 4 <= depth; k += 4, weights += 4 * kPanel) {
        const int64_t offset = offsets ? offsets[k] : k;
        FourFactors factors[kRows];
        unrolled<kRows>([&](auto r) SENNET_INLINE_LAMBDA { factors[r].start(a[r] + offset); });
        unrolled<4>([&](auto i) SENNET_INLINE_LAMBDA {
          if (i % kDepthPerPrefetch == 0) prefetch(ahead), ahead += ahead_step;
          add(weights + i * kPanel, panel_stride, [&](auto r, Vec w, Vec sum) SENNET_INLINE_LAMBDA {
            return factors[r].template times_plus<decltype(i)::value>(w, sum);
          });
        });
      }
    }
    const auto add_one = [&](int64_t offset) SENNET_INLINE_LAMBDA {
      add(weights, panel_stride,
          [&](auto r, Vec w, Vec sum) SENNET_INLINE_LAMBDA { return mul_add(Vec(a[r][offset]), w, sum); });
      weights += kPanel;
      if (!kTakesFours && kRows > 2) prefetch(ahead), ahead += ahead_step;
    };
    if (offsets) {
      for (; k < depth; ++k) add_one(offsets[k]);
    } else {
      for (; k < depth; ++k) add_one(k);
    }
    strip.ahead = ahead;
  }

  static SENNET_NOINLINE void multiply(const Gemm& g, Strip& strip, int64_t tiles) {
    for (; tiles > 0; --tiles) {
      Tile tile;
      tile.take_rows(g, strip);
      if (g.resumes) {
        tile.read(strip.out, g.out_stride, strip.last_lanes, [](Vec& sum, Vec old) SENNET_INLINE_LAMBDA { sum = old; });
      } else {
        tile.for_each_sum([&](Vec& sum, auto, auto v) SENNET_INLINE_LAMBDA { sum = load(strip.bias + v * kLanes); });
      }
      if (kRows > 2 && g.depth >= 64) {  // A shallow tile cannot spare the time to fetch the next strip's output.
        unrolled<kRows>([&](auto r) SENNET_INLINE_LAMBDA {
          prefetch_for_writing(strip.out + r * g.out_stride + kVectors * kLanes);
        });
      }
      tile.add_all(g, strip);

      if (strip.residual) {
        tile.read(strip.residual, g.finish.residual_stride, strip.last_lanes,
                  [](Vec& sum, Vec residual) SENNET_INLINE_LAMBDA { sum += residual; });
        strip.residual += kRows * g.finish.residual_stride;
      }
      if (g.finish.clamps) {
        const Vec low(g.finish.low), high(g.finish.high);
        tile.for_each_sum([&](Vec& sum, auto, auto) SENNET_INLINE_LAMBDA { sum = larger(low, sum); });
        if (g.finish.high != kInfinity)
          tile.for_each_sum([&](Vec& sum, auto, auto) SENNET_INLINE_LAMBDA { sum = smaller(high, sum); });
      }
      tile.write(strip.out, g.out_stride, strip.last_lanes);
      strip.out += kRows * g.out_stride;
    }
  }
};

}  // namespace sennet::kernels::SENNET_ISA

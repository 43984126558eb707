#pragma once

#include "bounds.h"
#include "kernel_set.h"
#include "panel.h"
#include "tuning.h"
#include "widen.h"

// The part of a matrix product whose sums stay in registers. A tile is a few rows by a few vectors of columns. Each
// step of the depth loads the weights once, and multiplies them by one element of each row. Every sum has a lane to
// itself and takes its terms in the order of the depth, so the shape of a tile never changes a result.
namespace sennet::kernels::SENNET_ISA {

/// The widest tile, in vectors. One row needs this many independent sums to keep two multiply-add units busy.
inline constexpr int kMaxVectors = 8;
/// The tallest tile. More rows would run out of general registers for their addresses.
inline constexpr int kMaxRows = 8;
/// A tile of up to this many rows waits for its weights, not for arithmetic. It gains nothing from unrolling the depth,
/// and a prefetch would compete with its own loads.
inline constexpr int kMaxThinRows = 2;
/// Taking four steps of the depth at once saves instructions, which AVX-512's large tiles do not need.
inline constexpr bool kTakesFours = kLanes < 16;
/// Steps of the depth from one prefetch of the next strip's weights to the next.
inline constexpr int kDepthPerPrefetch = kTakesFours ? 2 : 1;
/// AVX-512 loads and stores part of a vector as fast as a whole one.
inline constexpr bool kMasksAreFree = kLanes == 16;

/// The panels of the next strip that are still to be prefetched. They need not lie side by side.
struct Lookahead {
  const char* panel;
  int64_t panels;
  int64_t tiles_per_panel;
  /// Until the next panel.
  int64_t tiles_left;
};

/// A strip of columns, and how far down its rows the tiles have come.
struct Strip {
  /// In whole vectors. It is the product's own, or else `padded_bias`.
  const float* bias;
  float padded_bias[kMaxVectors * kLanes];
  const void* weights;
  /// How many lanes of the last vector are columns.
  int64_t last_lanes;
  const float* a;
  /// The rows until the next line starts. It is not positive if there is only one line.
  int64_t left_in_line;
  const float* residual;
  float* out;
  /// Walks the next strip's weights, so that they arrive from memory while this strip computes.
  const char* ahead;
  int64_t ahead_step;
  Lookahead next;
};

template <int kRows, int kVectors, class Weight>
class Tile {
 public:
  /// Computes the next `tiles` tiles down the strip.
  SENNET_KERNEL static void multiply(const Gemm& call, Strip& strip, int64_t tiles) {
    SENNET_ASSERT(strip.last_lanes >= 1 && strip.last_lanes <= kLanes);
    for (; tiles > 0; --tiles) {
      Tile tile;
      tile.take_rows(call, strip);
      tile.start_sums(call, strip);
      if constexpr (!kIsThin) prefetch_next_output(call, strip);
      tile.add_products(call, strip);
      tile.finish_sums(call.finish, strip);
      tile.write(strip.out, call.out_stride, strip.last_lanes);
      strip.out += kRows * call.out_stride;
    }
  }

 private:
  static_assert(kRows <= kMaxRows && kVectors <= kMaxVectors);
  static constexpr bool kIsThin = kRows <= kMaxThinRows;
  static constexpr int kLastVector = kVectors - 1;

  /// Finds where each row starts, and moves the strip past them.
  SENNET_INLINE void take_rows(const Gemm& call, Strip& strip) {
    const float* next_row = strip.a;
    int64_t left_in_line = strip.left_in_line;
    if (left_in_line <= 0 || left_in_line > kRows) [[likely]] {
      unrolled<kRows>([&]<int kRow>() SENNET_INLINE_LAMBDA {
        rows_[kRow] = next_row;
        next_row += call.row_step;
      });
      left_in_line -= kRows;
    } else {
      unrolled<kRows>([&]<int kRow>() SENNET_INLINE_LAMBDA {
        rows_[kRow] = next_row;
        next_row += call.row_step;
        --left_in_line;
        if (left_in_line == 0) {
          left_in_line = call.line_rows;
          next_row += call.line_step - call.line_rows * call.row_step;
        }
      });
    }
    strip.a = next_row;
    strip.left_in_line = left_in_line;
  }

  SENNET_INLINE void start_sums(const Gemm& call, const Strip& strip) {
    if (call.resumes) {
      read<Reading::replaces>(strip.out, call.out_stride, strip.last_lanes);
    } else {
      unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA {
        const Vec bias = load(strip.bias + kVector * kLanes);
        sums_[kRow][kVector] = bias;
      });
    }
  }

  static SENNET_INLINE void prefetch_next_output(const Gemm& call, const Strip& strip) {
    if (call.depth < kLeastDepthToPrefetchOutput) return;
    unrolled<kRows>([&]<int kRow>() SENNET_INLINE_LAMBDA {
      prefetch_for_writing(strip.out + kRow * call.out_stride + kVectors * kLanes);
    });
  }

  /// Where the walk down the depth stands.
  struct Walk {
    const Weight* weights;
    int64_t panel_stride;
    const char* ahead;
    int64_t ahead_step;

    template <int kVector>
    SENNET_INLINE Vec load_weights(int steps_on) const {
      return widen(weights + steps_on * kPanel + kVector / kPanelVectors * panel_stride +
                   kVector % kPanelVectors * kLanes);
    }
    SENNET_INLINE void prefetch_ahead() {
      prefetch(ahead);
      ahead += ahead_step;
    }
  };

  SENNET_INLINE void add_products(const Gemm& call, Strip& strip) {
    Walk walk = {static_cast<const Weight*>(strip.weights), call.panel_stride, strip.ahead, strip.ahead_step};
    const int64_t depth = call.depth;
    const int32_t* offsets = call.offsets;
    int64_t step = 0;
    if constexpr (kTakesFours && !kIsThin) {
      if (!offsets || call.offsets_in_fours) {
        for (; step + 4 <= depth; step += 4) add_four_steps(walk, offsets ? offsets[step] : step);
      }
    }
    if (offsets) {
      for (; step < depth; ++step) add_step(walk, offsets[step]);
    } else {
      for (; step < depth; ++step) add_step(walk, step);
    }
    strip.ahead = walk.ahead;
  }

  SENNET_INLINE void add_step(Walk& walk, int64_t offset) {
    Vec weights[kVectors];
    unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA {
      // Loaded as late as can be, since one row has no registers for all its weights.
      if constexpr (kRow == 0) weights[kVector] = walk.template load_weights<kVector>(0);
      sums_[kRow][kVector] = mul_add(Vec(rows_[kRow][offset]), weights[kVector], sums_[kRow][kVector]);
    });
    walk.weights += kPanel;
    // One vector has no load to spare.
    if constexpr (!kTakesFours && !kIsThin && kVectors > 1) walk.prefetch_ahead();
  }

  SENNET_INLINE void add_four_steps(Walk& walk, int64_t offset) {
    FourFactors factors[kRows];
    unrolled<kRows>([&]<int kRow>() SENNET_INLINE_LAMBDA { factors[kRow].start(rows_[kRow] + offset); });
    add_step_of_four<0>(walk, factors);
    add_step_of_four<1>(walk, factors);
    add_step_of_four<2>(walk, factors);
    add_step_of_four<3>(walk, factors);
    walk.weights += 4 * kPanel;
  }

  template <int kStep>
  SENNET_INLINE void add_step_of_four(Walk& walk, const FourFactors (&factors)[kRows]) {
    if constexpr (kStep % kDepthPerPrefetch == 0) walk.prefetch_ahead();
    Vec weights[kVectors];
    unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA {
      if constexpr (kRow == 0) weights[kVector] = walk.template load_weights<kVector>(kStep);
      sums_[kRow][kVector] = factors[kRow].template times_plus<kStep>(weights[kVector], sums_[kRow][kVector]);
    });
  }

  SENNET_INLINE void finish_sums(const Finish& finish, Strip& strip) {
    if (strip.residual) {
      read<Reading::adds>(strip.residual, finish.residual_stride, strip.last_lanes);
      strip.residual += kRows * finish.residual_stride;
    }
    if (!finish.clamps) return;
    const Bounds bounds = Bounds::of(finish);
    unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA {
      sums_[kRow][kVector] = pick_larger(bounds.low, sums_[kRow][kVector]);
    });
    if (finish.high == kInfinity) return;  // Relu, the usual clamp.
    unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA {
      sums_[kRow][kVector] = pick_smaller(bounds.high, sums_[kRow][kVector]);
    });
  }

  enum class Reading { replaces, adds };

  /// Takes a block of the tile's size into the sums.
  template <Reading kReading>
  SENNET_INLINE void read(const float* block, int64_t stride, int64_t last_lanes) {
    if constexpr (kMasksAreFree) {
      unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA {
        if constexpr (kVector < kLastVector) {
          take<kReading>(sums_[kRow][kVector], load(block + kVector * kLanes));
        } else {
          take<kReading>(sums_[kRow][kVector], load_first(block + kVector * kLanes, last_lanes));
          block += stride;
        }
      });
    } else {
      read_through_buffer<kReading>(block, stride, last_lanes);
    }
  }

  /// A ragged last vector goes through a buffer, which a loop fills, to keep the code small.
  template <Reading kReading>
  SENNET_INLINE void read_through_buffer(const float* block, int64_t stride, int64_t last_lanes) {
    float edge[kMaxRows * kLanes];
    const float* last = block + kLastVector * kLanes;
    int64_t last_stride = stride;
    if (last_lanes < kLanes) [[unlikely]] {
      for (int row = 0; row < kRows; ++row) store(edge + row * kLanes, load_first(last + row * stride, last_lanes));
      last = edge;
      last_stride = kLanes;
    }
    unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA {
      if constexpr (kVector < kLastVector) {
        take<kReading>(sums_[kRow][kVector], load(block + kVector * kLanes));
      } else {
        take<kReading>(sums_[kRow][kVector], load(last));
        block += stride;
        last += last_stride;
      }
    });
  }

  template <Reading kReading>
  static SENNET_INLINE void take(Vec& sum, Vec value) {
    if constexpr (kReading == Reading::adds) {
      sum += value;
    } else {
      sum = value;
    }
  }

  SENNET_INLINE void write(float* block, int64_t stride, int64_t last_lanes) {
    if constexpr (kMasksAreFree) {
      unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA {
        if constexpr (kVector < kLastVector) {
          store(block + kVector * kLanes, sums_[kRow][kVector]);
        } else {
          store_first(block + kVector * kLanes, sums_[kRow][kVector], last_lanes);
          block += stride;
        }
      });
    } else {
      write_through_buffer(block, stride, last_lanes);
    }
  }

  SENNET_INLINE void write_through_buffer(float* block, int64_t stride, int64_t last_lanes) {
    float edge[kMaxRows * kLanes];  // At the size of one vector, GCC would keep that sum here throughout.
    const bool ragged = last_lanes < kLanes;
    float* next_row = block;
    float* last = ragged ? edge : block + kLastVector * kLanes;
    const int64_t last_stride = ragged ? kLanes : stride;
    unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA {
      if constexpr (kVector < kLastVector) {
        store(next_row + kVector * kLanes, sums_[kRow][kVector]);
      } else {
        store(last, sums_[kRow][kVector]);
        next_row += stride;
        last += last_stride;
      }
    });
    if (ragged) [[unlikely]] {
      for (int row = 0; row < kRows; ++row) {
        store_first(block + row * stride + kLastVector * kLanes, load(edge + row * kLanes), last_lanes);
      }
    }
  }

  Vec sums_[kRows][kVectors];
  const float* rows_[kRows];
};

}  // namespace sennet::kernels::SENNET_ISA

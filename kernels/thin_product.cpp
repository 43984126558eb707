#include "kernels/thin_product.h"

#include "kernel_set.h"
#include "tuning.h"
#include "turn.h"

// Matrix products of a few rows, with a right side that is not packed. As in gemm.cpp, each sum has a lane to itself
// and takes its terms in the order of the depth. A transposed right side is turned in registers for that, which keeps
// pace with memory, and gives one row the bits that it would have among many.
namespace sennet::kernels::SENNET_ISA {
namespace {

/// Rows that share each load of the right side.
constexpr int kMostThinRows = 4;
/// Rows of the right side, as it lies in memory, by which the prefetch runs ahead. At 64 floats each they are 8 KB.
constexpr int64_t kPrefetchedRows = 32;
/// Memory gives a fifth more to four places at once than to one. So while a block of this many short rows is read, as
/// an attention's keys or values are, the quarters of the next are prefetched side by side.
constexpr int64_t kBlockRows = 64;
constexpr int64_t kQuarters = 4;
constexpr int64_t kQuarterRows = kBlockRows / kQuarters;

/// Floats in a row of the right side up to which the rows of an attention's block all stay in the first-level cache.
constexpr int64_t kLongestShortRow = 128;
/// Longer rows that are read side by side. Prefetchers follow about this many streams.
constexpr int64_t kStreamedRows = 16;
/// Sums up to which a vector for each costs less than turning a transposed right side.
constexpr int64_t kMostUnturnedSums = 16;

/// The row to prefetch while that one is read.
SENNET_INLINE int64_t row_of_next_block(int64_t row) {
  const int64_t in_block = row & (kBlockRows - 1);
  return row - in_block + kBlockRows + (in_block & (kQuarters - 1)) * kQuarterRows + in_block / kQuarters;
}

/// The widest tile whose sums fit in registers beside its operands.
constexpr int straight_vectors(int64_t rows) { return kRegisters == 16 && rows > 2 ? 2 : 4; }

/// The same columns of some rows of each matrix. With several vectors, the last ones overlap to stay inside `width`.
template <int kRows, int kVectors>
SENNET_KERNEL void multiply_straight(const ThinProduct& call, int64_t row, int64_t column, int64_t width) {
  SENNET_ASSERT(width <= kVectors * kLanes && (kVectors == 1 || width >= kLanes));
  std::conditional_t<kVectors == 1, FirstLanes, AllLanes> lanes = {};
  if constexpr (kVectors == 1) lanes.count = width;
  int64_t starts[kVectors];
  unrolled<kVectors>([&]<int kVector>() SENNET_INLINE_LAMBDA {
    starts[kVector] = kVector == 0 ? 0 : least(int64_t{kVector} * kLanes, width - kLanes);
  });
  const int64_t a_step = call.a_row_step;
  const int64_t b_stride = call.b_stride;
  const int64_t out_stride = call.out_stride;
  const bool reads_blocks = call.depth >= kBlockRows && b_stride <= kLongestShortRow;

  for (int64_t matrix = 0; matrix < call.matrices; ++matrix) {
    const float* a = call.a + matrix * call.a_matrix_step + row * a_step;
    const float* b = call.b + matrix * call.b_matrix_step + column;
    float* out = call.out + matrix * call.out_matrix_step + row * out_stride + column;
    Vec sums[kRows][kVectors];
    unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA { sums[kRow][kVector] = Vec(0.0f); });
    if (call.resumes) {
      unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA {
        sums[kRow][kVector] = lanes.get(out + kRow * out_stride + starts[kVector]);
      });
    }
    for (int64_t k = 0; k < call.depth; ++k) {
      const float* ahead = b + (reads_blocks ? row_of_next_block(k) - k : kPrefetchedRows) * b_stride;
      Vec right[kVectors];
      unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA {
        if constexpr (kRow == 0) right[kVector] = lanes.get(b + starts[kVector]);
        if constexpr (kRow == 0 && kVectors > 1 && kVector * kLanes % kCacheLineFloats == 0) {
          prefetch(ahead + kVector * kLanes);
        }
        sums[kRow][kVector] = mul_add(Vec(a[kRow * a_step + k]), right[kVector], sums[kRow][kVector]);
      });
      b += b_stride;
    }
    unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA {
      lanes.put(out + kRow * out_stride + starts[kVector], sums[kRow][kVector]);
    });
  }
}

template <int kRows>
SENNET_INLINE void multiply_straight_rows(const ThinProduct& call, int64_t row) {
  constexpr int64_t kWidth = straight_vectors(kRows) * kLanes;
  for (int64_t column = 0; column < call.columns; column += kWidth) {
    const int64_t width = least(kWidth, call.columns - column);
    if (width <= kLanes) {
      multiply_straight<kRows, 1>(call, row, column, width);
    } else if (width <= 2 * kLanes) {
      multiply_straight<kRows, 2>(call, row, column, width);
    } else {
      multiply_straight<kRows, straight_vectors(kRows)>(call, row, column, width);
    }
  }
}

/// Enough independent sums to hide the latency of a multiply-add behind the turning, as far as registers allow.
constexpr int turned_vectors(int64_t rows) { return kLanes == 16 ? 2 : straight_vectors(rows); }
constexpr int kMostTurnedColumns = turned_vectors(1) * kLanes;
/// Steps of depth that a ragged tile copies at a time: at most 9 KB of the stack.
constexpr int64_t kStagedDepth = 64;

/// A tile with a transposed right side, whose columns it reads in whole vectors and in whole fours of steps.
struct TurnedTile {
  const float* a;
  int64_t a_step;
  const float* b;
  int64_t b_stride;
  int64_t depth;
  /// Where the tile that comes next starts, or with `reads_blocks` this one's share of the next block's first quarter.
  const float* ahead;
  /// Whether whole blocks of columns lie there without gaps, as keys do in a cache.
  bool reads_blocks;
  float sums[kMostThinRows][kMostTurnedColumns];
};

template <int kRows>
SENNET_KERNEL void multiply_turned(TurnedTile& tile) {
  constexpr int kVectors = turned_vectors(kRows);
  // Four turns of the loop pass one cache line of each column, so each prefetches for a quarter of the columns.
  constexpr int kPrefetches = kVectors * kLanes * kQuadLanes / kCacheLineFloats;
  const int64_t a_step = tile.a_step;
  const int64_t stride = tile.b_stride;
  Vec sums[kRows][kVectors];
  unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA {
    sums[kRow][kVector] = load(tile.sums[kRow] + kVector * kLanes);
  });
  for (int64_t k = 0; k < tile.depth; k += kQuadLanes) {
    if (tile.reads_blocks) {
      unrolled<kPrefetches>([&]<int kLine>() SENNET_INLINE_LAMBDA {
        const int64_t line = k / kQuadLanes * kPrefetches + kLine;
        prefetch(tile.ahead + line % kQuarters * kQuarterRows * stride + line / kQuarters * kCacheLineFloats);
      });
    } else {
      const int64_t in_line = k & (kCacheLineFloats - 1);
      const float* ahead = tile.ahead + in_line / kQuadLanes * kPrefetches * stride + k - in_line;
      unrolled<kPrefetches>([&]<int kColumn>() SENNET_INLINE_LAMBDA { prefetch(ahead + kColumn * stride); });
    }

    const float* a = tile.a + k;
    Vec right[kQuadLanes];
    unrolled<kVectors, kQuadLanes * kRows>([&]<int kVector, int kTerm>() SENNET_INLINE_LAMBDA {
      constexpr int kStep = kTerm / kRows;
      constexpr int kRow = kTerm % kRows;
      if constexpr (kTerm == 0) load_turned(tile.b + kVector * kLanes * stride + k, stride, right);
      sums[kRow][kVector] = mul_add(Vec(a[kRow * a_step + kStep]), right[kStep], sums[kRow][kVector]);
    });
  }
  unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA {
    store(tile.sums[kRow] + kVector * kLanes, sums[kRow][kVector]);
  });
}

/// Fills whole vectors of `to`.
SENNET_KERNEL void copy_padded(const float* from, int64_t from_stride, float* to, int64_t to_stride, int64_t rows,
                               int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    for_each_vector(columns, [&](int64_t column, auto lanes) SENNET_INLINE_LAMBDA {
      store(to + row * to_stride + column, lanes.get(from + row * from_stride + column));
    });
  }
}

/// One tile of one matrix. What it cannot read in place, it first copies. The lanes beyond `width` are dropped.
SENNET_INLINE void multiply_turned_tile(const ThinProduct& call, const float* a, const float* b, float* out,
                                        int64_t rows, int64_t first_column, int64_t width) {
  constexpr void (*kMultiply[])(TurnedTile&) = {multiply_turned<1>, multiply_turned<2>, multiply_turned<3>,
                                                multiply_turned<4>};
  TurnedTile tile;
  for (int64_t row = 0; row < rows; ++row) {
    for (int column = 0; column < kMostTurnedColumns; column += kLanes) store(tile.sums[row] + column, Vec(0.0f));
  }
  if (call.resumes) copy_padded(out, call.out_stride, tile.sums[0], kMostTurnedColumns, rows, width);

  const bool is_whole = width == int64_t{turned_vectors(rows)} * kLanes;
  const int64_t in_place = is_whole ? call.depth / kQuadLanes * kQuadLanes : 0;
  if (in_place > 0) {
    tile.a = a;
    tile.a_step = call.a_row_step;
    tile.b = b;
    tile.b_stride = call.b_stride;
    tile.depth = in_place;
    const int64_t in_block = first_column & (kBlockRows - 1);
    tile.reads_blocks = call.b_stride == call.depth && call.columns >= kBlockRows;
    tile.ahead =
        b + (tile.reads_blocks ? kBlockRows - in_block + in_block / kQuarters : kPrefetchedRows) * call.b_stride;
    kMultiply[rows - 1](tile);
  }
  for (int64_t done = in_place; done < call.depth; done += kStagedDepth) {
    alignas(64) float staged_a[kMostThinRows][kStagedDepth];
    alignas(64) float staged_b[kMostTurnedColumns][kStagedDepth];
    const int64_t steps = least(kStagedDepth, call.depth - done);
    tile.a = staged_a[0];
    tile.a_step = kStagedDepth;
    tile.b = staged_b[0];
    tile.b_stride = kStagedDepth;
    tile.depth = (steps + kQuadLanes - 1) / kQuadLanes * kQuadLanes;
    tile.ahead = staged_b[0];
    tile.reads_blocks = false;
    copy_padded(a + done, call.a_row_step, staged_a[0], kStagedDepth, rows, steps);
    copy_padded(b + done, call.b_stride, staged_b[0], kStagedDepth, width, steps);
    // The steps that fill up the last four add -0, which changes no sum.
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t k = steps; k < tile.depth; ++k) staged_a[row][k] = -0.0f;
    }
    kMultiply[rows - 1](tile);
  }

  for (int64_t row = 0; row < rows; ++row) {
    for_each_vector(width, [&](int64_t column, auto lanes) SENNET_INLINE_LAMBDA {
      lanes.put(out + row * call.out_stride + column, load(tile.sums[row] + column));
    });
  }
}

SENNET_KERNEL void multiply_turned_rows(const ThinProduct& call, int64_t row, int64_t rows) {
  const int64_t width = int64_t{turned_vectors(rows)} * kLanes;
  for (int64_t matrix = 0; matrix < call.matrices; ++matrix) {
    const float* a = call.a + matrix * call.a_matrix_step + row * call.a_row_step;
    const float* b = call.b + matrix * call.b_matrix_step;
    float* out = call.out + matrix * call.out_matrix_step + row * call.out_stride;
    for (int64_t column = 0; column < call.columns; column += width) {
      multiply_turned_tile(call, a, b + column * call.b_stride, out + column, rows, column,
                           least(width, call.columns - column));
    }
  }
}

/// Goes down long rows a few at a time, since memory streams only a few places at once.
SENNET_KERNEL void multiply_long_rows(const ThinProduct& call) {
  ThinProduct part = call;
  for (int64_t done = 0; done < call.depth; done += kStreamedRows) {
    part.depth = least(kStreamedRows, call.depth - done);
    part.a = call.a + done;
    part.b = call.b + done * call.b_stride;
    part.resumes = call.resumes || done > 0;
    thin_product(part);
  }
}

/// Takes each row of `a` for the one column of a right side, and the columns of `b` for the rows of a left side.
SENNET_KERNEL void multiply_few_columns(const ThinProduct& call) {
  for (int64_t row = 0; row < call.rows; ++row) {
    thin_product({.rows = call.columns,
                  .columns = 1,
                  .depth = call.depth,
                  .a = call.b,
                  .a_row_step = call.b_stride,
                  .b = call.a + row * call.a_row_step,
                  .b_stride = 1,
                  .resumes = call.resumes,
                  .out = call.out + row * call.out_stride,
                  .out_stride = 1,
                  .matrices = call.matrices,
                  .a_matrix_step = call.b_matrix_step,
                  .b_matrix_step = call.a_matrix_step,
                  .out_matrix_step = call.out_matrix_step});
  }
}

}  // namespace

void thin_product(const ThinProduct& call) {
  SENNET_ASSERT(call.rows >= 0 && call.columns >= 0 && call.depth >= 0 && call.matrices >= 0);
  if (call.b_is_transposed && call.rows * call.columns <= kMostUnturnedSums) {
    multiply_few_columns(call);
    return;
  }
  if (!call.b_is_transposed && call.columns > kLongestShortRow && call.depth > kStreamedRows) {
    multiply_long_rows(call);
    return;
  }
  for (int64_t row = 0; row < call.rows; row += kMostThinRows) {
    const int64_t rows = least(kMostThinRows, call.rows - row);
    if (call.b_is_transposed) {
      multiply_turned_rows(call, row, rows);
      continue;
    }
    switch (rows) {
      case 1: multiply_straight_rows<1>(call, row); break;
      case 2: multiply_straight_rows<2>(call, row); break;
      case 3: multiply_straight_rows<3>(call, row); break;
      default: multiply_straight_rows<kMostThinRows>(call, row); break;
    }
  }
}

}  // namespace sennet::kernels::SENNET_ISA

#pragma once

#include <cstdint>

// The calls of the kernels that search, scan and transform lines. What kernels.h says of all kernels holds here too.
namespace sennet::kernels {

/// Finds the row that leads each column. NaN is larger than every number, and equal to any other NaN.
struct FindLeaders {
  static constexpr int kMostColumns = 256;

  /// From 1 to 2^24 rows, so that a float holds the number of each.
  int64_t rows, columns;
  const float* x;
  int64_t stride;
  bool smallest, last_of_ties;
  /// For each column, the number of that row.
  float* places;
};

/// Lists, in order, the places of the elements whose key ^ key_flip is below `bound`. The key of a number is its bits
/// without the sign, negated if it has one, and that of NaN is INT32_MAX. So denormals keep their order here.
struct ListBelow {
  int64_t count;
  const float* x;
  /// The flip is 0, or has all bits set. bound ^ key_flip is above INT32_MIN, like every key.
  int32_t key_flip, bound;
  /// Has room for `count`. What lies behind the last that is found may change.
  int32_t* places;
  int64_t* found;
};

/// Tells whether a box overlaps one of `count` others, with an intersection over union of more than `most`.
struct FindOverlap {
  /// A box has a low and a high edge along one axis, and then those along the other.
  static constexpr int kEdges = 4;

  const float* box;
  int64_t count;
  /// Edge e of box i is at others[e stride + i].
  const float* others;
  int64_t stride;
  float most;
  bool* overlaps;
};

/// out[r][c] = out[r - 1][c] + x[r][c], or their product, for each row r in turn. Row -1 of `out` holds the totals so
/// far. The stride may be negative.
struct Accumulate {
  int64_t rows, columns;
  const float* x;
  float* out;
  int64_t stride;
  bool multiplies;
};

/// below[r][c] -= below[r][pivot] / top[pivot] x top[c] for each row, with no fused step. The columns are whole blocks,
/// and `top` is none of the rows.
struct Eliminate {
  static constexpr int kBlock = 8;

  int64_t rows, columns, pivot;
  const double* top;
  double* below;
  int64_t stride;
};

/// Some butterflies of a pass of Stockham's FFT, which turns `stride` interleaved transforms of length radix x rest
/// into radix x stride of length `rest`. An element is one complex number of each of `lines` signals, with the real
/// part first. Butterfly g stride + i reads the elements (j rest + g) stride + i, and writes (g radix + k) stride + i.
/// No product is fused with a sum.
struct FftPass {
  int64_t radix, rest, stride, lines;
  int64_t first_butterfly, end_butterfly;
  /// Entry n is the complex number e^(-2 pi i n / (radix rest stride)).
  const float* roots;
  const float* from;
  float* to;
};

}  // namespace sennet::kernels

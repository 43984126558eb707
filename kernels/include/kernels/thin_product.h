#pragma once

#include <cstdint>

namespace sennet::kernels {

/// Matrix products whose right side is read where it lies, for so few rows that packing it would cost more than the
/// product. Each result has the bits of a Gemm without a bias.
struct ThinProduct {
  int64_t rows, columns, depth;
  const float* a;
  int64_t a_row_step;
  /// The floats of a row of `b` are adjacent, and rows lie `b_stride` apart. With `b_is_transposed`, so do columns.
  const float* b;
  int64_t b_stride;
  bool b_is_transposed;
  /// Starts from what `out` holds instead of 0.
  bool resumes;
  float* out;
  int64_t out_stride;
  /// How many such products there are, and the floats from each to the next.
  int64_t matrices = 1;
  int64_t a_matrix_step = 0, b_matrix_step = 0, out_matrix_step = 0;
};

}  // namespace sennet::kernels

#include <cmath>

#include "layers/prepare.h"

// Det takes [..., n, n] and gives the determinant of each matrix. One tile works through whole matrices, so the result
// does not depend on where the tiles are cut.
namespace sennet::runtime {
namespace {

/// Copying a matrix and finding its pivots cost about as much as this many more passes of the elimination.
constexpr int64_t kDetExtraPasses = 8;

/// The row, from `step` down, with the largest number in column `step`. Dividing by that loses the least precision.
int64_t find_pivot(const double* matrix, int64_t side, int64_t step) {
  int64_t pivot = step;
  for (int64_t row = step + 1; row < side; ++row) {
    if (std::fabs(matrix[row * side + step]) > std::fabs(matrix[pivot * side + step])) pivot = row;
  }
  return pivot;
}

/// Gaussian elimination makes `matrix` triangular, in place. The determinant is then the product of its diagonal.
double determinant(double* matrix, int64_t side) {
  double result = 1;
  for (int64_t step = 0; step < side && result != 0; ++step) {
    // Bring the pivot onto the diagonal. Swapping two rows changes the determinant's sign.
    double* top = matrix + step * side;
    const int64_t pivot = find_pivot(matrix, side, step);
    if (pivot != step) std::swap_ranges(top, top + side, matrix + pivot * side);
    result *= pivot == step ? top[step] : -top[step];

    // Clear the column below it.
    for (int64_t row = step + 1; row < side; ++row) {
      double* below = matrix + row * side;
      const double factor = below[step] / top[step];
      for (int64_t column = step; column < side; ++column) below[column] -= factor * top[column];
    }
  }
  return result;
}

/// The work of one tile. It holds sizes and offsets but no pointers, since tensors may move between runs.
struct Determinants {
  int64_t side;
  size_t copy_offset;

  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    const int64_t area = side * side;
    double* copy = tile.local<double>(copy_offset);
    for (int64_t matrix = begin; matrix < end; ++matrix) {
      std::copy_n(tile.in(kOnlyInput) + matrix * area, area, copy);
      tile.out()[matrix] = static_cast<float>(determinant(copy, side));
    }
  }
};

void infer_det(Infer& infer) {
  const Dims matrices = infer.in(kOnlyInput, 2, kMaxRank);
  const int row_axis = matrices.rank() - 2;
  infer.same(matrices.back(), matrices[row_axis], "the width of a square matrix");
  infer.set(0, Dims().append(matrices, 0, row_axis));
}

void prepare_det(Prepare& prepare) {
  const Shape& matrices = prepare.in(kOnlyInput);
  SENNET_ASSERT(matrices.rank() >= 2);
  const int64_t side = matrices[matrices.rank() - 1];

  // A tile may not allocate, so each thread's room for a copy is reserved here.
  const Determinants body = {.side = side, .copy_offset = prepare.local<double>(side * side)};
  const int64_t matrix_work = capped_product({side, side, side + kDetExtraPasses, kElementWork});
  prepare.ranges(prepare.out().count(), matrix_work, body);
}

}  // namespace

const LayerDef kDetLayer = {
    .inputs = {kFloat},
    .outputs = {kFloat},
    .infer = infer_det,
    .prepare = prepare_det,
};

}  // namespace sennet::runtime

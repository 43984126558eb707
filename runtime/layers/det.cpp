#include <cmath>

#include "layers/item_tiles.h"

// Det takes [..., n, n] and gives the determinant of each matrix. Gaussian elimination makes a copy of the matrix
// triangular, and the determinant is the product of its diagonal. A step takes one row, and the steps keep their order
// wherever the tiles are cut.
namespace sennet::runtime {
namespace {

/// A row's division and the start of its loop cost about as much as this many more columns.
constexpr int64_t kDetExtraColumns = 16;
/// From this side on, the kernel is worth its call, and the rows of the copy are filled up to its blocks.
constexpr int64_t kSmallestKernelSide = 6;
constexpr int64_t kDetBlock = kernels::Eliminate::kBlock;

constexpr int64_t det_row_work(int64_t columns) { return (columns + kDetExtraColumns) * kElementWork; }

/// The work on one matrix. It holds sizes but no pointers, since tensors may move between runs.
struct Determinant {
  int64_t side;
  /// Of the copy.
  int64_t stride = side < kSmallestKernelSide ? side : round_up(side, kDetBlock);

  /// Of the rows from `done` on, brings the one with the largest number in column `done` to the top, since dividing by
  /// that loses the least precision. Returns its factor in the determinant, whose sign a swap of two rows changes.
  double take_pivot(double* copy, int64_t done) const {
    double* top = copy + done * stride + done;
    int64_t pivot = 0;
    double largest = std::fabs(*top);
    for (int64_t row = 1; row < side - done; ++row) {
      const double size = std::fabs(top[row * stride]);
      pivot = size > largest ? row : pivot;
      largest = std::max(largest, size);
    }
    if (pivot == 0) return *top;
    std::swap_ranges(top, top + side - done, top + pivot * stride);
    return -*top;
  }

  /// Clears column `done` in these rows, which count from the pivot's. Nothing reads the columns up to it again.
  void eliminate(const Tile& tile, double* copy, int64_t done, StepRange rows) const {
    double* top = copy + done * stride;
    if (side >= kSmallestKernelSide) {
      const int64_t first = done / kDetBlock * kDetBlock;
      tile.kernels->eliminate({.rows = rows.count(),
                               .columns = stride - first,
                               .pivot = done - first,
                               .top = top + first,
                               .below = top + rows.begin * stride + first,
                               .stride = stride});
      return;
    }
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      double* below = top + row * stride;
      const double factor = below[done] / top[done];
      for (int64_t column = done + 1; column < side; ++column) below[column] -= factor * top[column];
    }
  }

  void operator()(const Tile& tile, int64_t matrix, WorkWindow window, std::byte* memory) const {
    auto* copy = reinterpret_cast<double*>(memory);
    double& product = copy[side * stride];
    const StepRange copied = window.take(side, det_row_work(side));
    if (copied.begin == 0) product = 1;
    for (int64_t row = copied.begin; row < copied.end; ++row) {
      std::copy_n(tile.in(kOnlyInput) + (matrix * side + row) * side, side, copy + row * stride);
      std::fill_n(copy + row * stride + side, stride - side, 0.0);
    }

    for (int64_t done = 0; done < side && product != 0 && !window.is_passed(); ++done) {
      StepRange rows = window.take(side - done, det_row_work(side - done));
      if (rows.begin == 0) {
        product *= take_pivot(copy, done);
        ++rows.begin;
      }
      if (!rows.empty()) eliminate(tile, copy, done, rows);
    }
    tile.out()[matrix] = static_cast<float>(product);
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

  // The sum of size x det_row_work(size) over the sizes that are left, and the copy. Even a matrix without rows has a
  // result.
  static_assert(kElementWork % 6 == 0);
  const int64_t rows_work = capped_product({side, side + 1, 2 * side + 1 + 3 * kDetExtraColumns, kElementWork / 6});
  const int64_t matrix_work = rows_work + capped_product({side, det_row_work(side)}) + kScalarWork;
  // A tile may not allocate, so the room for the copy and the product is reserved here.
  const Determinant body = {side};
  const int64_t matrix_bytes = capped_product({side * body.stride + 1, sizeof(double)});
  ItemTiles(prepare, prepare.out().count(), matrix_work, matrix_bytes).phase(prepare, body);
}

}  // namespace

const LayerDef kDetLayer = {
    .inputs = {kFloat},
    .outputs = {kFloat},
    .infer = infer_det,
    .prepare = prepare_det,
    .needs = [](Needs& needs) { needs.add(Kernel::eliminate); },
};

}  // namespace sennet::runtime

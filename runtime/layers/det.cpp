#include <cmath>

#include "layers/item_tiles.h"

// Det takes [..., n, n] and gives the determinant of each matrix. Gaussian elimination makes a copy of the matrix
// triangular, and the determinant is the product of its diagonal. A step takes one row, and the steps keep their order
// wherever the tiles are cut.
namespace sennet::runtime {
namespace {

/// A row's division and the start of its loop cost about as much as this many more columns.
constexpr int64_t kDetExtraColumns = 16;
/// Below this, the kernel saves less than its call costs.
constexpr int64_t kFewestKernelColumns = 12;

/// What is left of a matrix to eliminate: `size` rows and columns, from `top` on.
struct Corner {
  double* top;
  int64_t size;
  int64_t stride;

  /// Brings the row with the largest first number to the top, since dividing by that loses the least precision. Returns
  /// its factor in the determinant, whose sign a swap of two rows changes.
  double take_pivot() const {
    double* pivot = top;
    for (int64_t row = 1; row < size; ++row) {
      if (std::fabs(top[row * stride]) > std::fabs(*pivot)) pivot = top + row * stride;
    }
    if (pivot == top) return *top;
    std::swap_ranges(top, top + size, pivot);
    return -*top;
  }

  /// Subtracts the multiple of the top row that would clear this one's first number.
  void eliminate(const Tile& tile, int64_t row) const {
    double* below = top + row * stride;
    const double factor = *below / *top;
    if (size > kFewestKernelColumns) {
      tile.kernels->eliminate({.columns = size - 1, .top = top + 1, .factor = factor, .row = below + 1});
      return;
    }
    for (int64_t column = 1; column < size; ++column) below[column] -= factor * top[column];
  }
};

constexpr int64_t det_row_work(int64_t columns) { return (columns + kDetExtraColumns) * kElementWork; }

/// The work on one matrix. It holds sizes but no pointers, since tensors may move between runs.
struct Determinant {
  int64_t side;

  void operator()(const Tile& tile, int64_t matrix, WorkWindow window, std::byte* memory) const {
    double& product = *reinterpret_cast<double*>(memory);
    double* copy = &product + 1;
    const StepRange copied = window.take(side, det_row_work(side));
    if (copied.begin == 0) product = 1;
    std::copy_n(tile.in(kOnlyInput) + (matrix * side + copied.begin) * side, copied.count() * side,
                copy + copied.begin * side);

    for (int64_t done = 0; done < side && product != 0 && !window.is_passed(); ++done) {
      const Corner corner = {.top = copy + done * (side + 1), .size = side - done, .stride = side};
      const StepRange rows = window.take(corner.size, det_row_work(corner.size));
      if (rows.begin == 0 && !rows.empty()) product *= corner.take_pivot();
      for (int64_t row = std::max<int64_t>(rows.begin, 1); row < rows.end; ++row) corner.eliminate(tile, row);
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

  // The sum of size x det_row_work(size) over the corners, and the copy. Even a matrix without rows has a result.
  static_assert(kElementWork % 6 == 0);
  const int64_t corners_work = capped_product({side, side + 1, 2 * side + 1 + 3 * kDetExtraColumns, kElementWork / 6});
  const int64_t matrix_work = corners_work + capped_product({side, det_row_work(side)}) + kScalarWork;
  // A tile may not allocate, so the room for the product and the copy is reserved here.
  const int64_t matrix_bytes = capped_product({side * side + 1, sizeof(double)});
  ItemTiles(prepare, prepare.out().count(), matrix_work, matrix_bytes).phase(prepare, Determinant{side});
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

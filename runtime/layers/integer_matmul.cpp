#include "layers/combination.h"
#include "layers/matrices.h"

// IntegerMatMul multiplies matrices of 32-bit or 64-bit integers, which wrap. A row of the result is the sum of the
// right side's rows, weighted by a row of the left side. A tile takes some rows through one block of the right side,
// which stays in the cache, and each round adds a further part of the depth.
namespace sennet::runtime {
namespace {

/// The block of the right side: 32 KB, a first-level cache, in rows of four cache lines.
constexpr int64_t kIntegerBlockBytes = 32 << 10;
constexpr int64_t kIntegerBlockRowBytes = 256;
/// The lanes of the kernel. Fewer columns cost as much.
constexpr int64_t kIntegerProductLanes = 16;
/// A right side up to this many elements takes less time in a scalar loop than a call of the kernel does.
constexpr int64_t kMostScalarProducts = 48;

void infer_integer_matmul(Infer& infer) {
  const DataType type = infer.type(BinaryInput::kLeft);
  infer.require(type_bits(type) >= 32, "found operands of type {}, expected 32 or 64 bits", type);
  const Dims left = infer.in(BinaryInput::kLeft, 2, kMaxRank);
  const Dims right = infer.in(BinaryInput::kRight, 2, kMaxRank);
  if (infer.failed()) return;
  infer.same(right[right.rank() - 2], left.back(), "the inner size of a matrix product");
  Dims shape = infer.broadcast(stack_axes(left), stack_axes(right));
  shape.push_back(left[left.rank() - 2]);
  shape.push_back(right.back());
  infer.set(0, shape);
}

template <class T>
void add_small_product(const kernels::Fold& row) {
  const auto* weights = static_cast<const T*>(row.weights);
  const auto* right = static_cast<const T*>(row.x);
  for (int64_t column = 0; column < row.lines; ++column) {
    T sum = 0;
    for (int64_t k = 0; k < row.length; ++k) sum += weights[k] * right[k * row.stride + column];
    static_cast<T*>(row.totals)[column] += sum;
  }
}

struct IntegerProduct {
  Matrices left;
  Matrices right;
  /// Of an element, in bytes.
  int64_t size;
  /// Counts through all matrices.
  Split rows;
  Split columns;
  int64_t depth_per_round;

  /// For rows of one matrix.
  void multiply_rows(const Tile& tile, int64_t first_row, int64_t count, int64_t column, int64_t width) const {
    const int64_t matrix = first_row / left.rows;
    const int64_t first_step = tile.round * depth_per_round;
    const int64_t left_start = left.offset(matrix, first_row % left.rows, first_step);
    const bool is_wide = size == sizeof(int64_t);
    kernels::Fold row = {.op = kernels::Folding::weighted_sum,
                         .type = is_wide ? kernels::Element::int64 : kernels::Element::int32,
                         .lines = width,
                         .length = std::min(depth_per_round, left.columns - first_step),
                         .down_columns = true,
                         .stride = right.columns};
    if (row.length > 0)
      row.x = tile.in<std::byte>(BinaryInput::kRight) + right.offset(matrix, first_step, column) * size;
    for (int64_t i = 0; i < count; ++i) {
      row.totals = tile.out<std::byte>() + ((first_row + i) * right.columns + column) * size;
      if (first_step == 0) std::memset(row.totals, 0, width * size);
      if (row.length == 0) continue;
      row.weights = tile.in<std::byte>(BinaryInput::kLeft) + (left_start + i * left.columns) * size;
      if (width * row.length > kMostScalarProducts) {
        tile.kernels->fold(row);
      } else if (is_wide) {
        add_small_product<uint64_t>(row);
      } else {
        add_small_product<uint32_t>(row);
      }
    }
  }

  void operator()(const Tile& tile, int64_t index) const {
    const int64_t row_tile = index % rows.tiles;
    const int64_t column_tile = index / rows.tiles;
    const int64_t end = rows.end(row_tile);
    for (int64_t row = rows.begin(row_tile); row < end;) {
      const int64_t count = std::min(end - row, left.rows - row % left.rows);
      multiply_rows(tile, row, count, columns.begin(column_tile), columns.length(column_tile));
      row += count;
    }
  }
};

void prepare_integer_matmul(Prepare& prepare) {
  const Shape batch = stack_axes(prepare.out(), prepare.out().rank());
  const Matrices left(prepare.input(BinaryInput::kLeft), {}, batch);
  const Matrices right(prepare.input(BinaryInput::kRight), {}, batch);
  prepare.multiply_adds = capped_product({prepare.out().count(), left.columns});

  const int64_t size = element_size(prepare.output().type);
  const Split columns = Split::at_most(right.columns, kIntegerBlockRowBytes / size, kIntegerProductLanes);
  const int64_t lanes = round_up(columns.size, kIntegerProductLanes);
  const Split depth = Split::at_most(left.columns, kIntegerBlockBytes / (lanes * size));
  // Few vector units multiply 64 bits, so that takes several instructions.
  const int64_t product_work = size == sizeof(int64_t) ? 2 * kElementWork : kElementWork / 2;
  const int64_t row_work = lanes * (depth.size * product_work + kScalarWork);
  const IntegerProduct body = {.left = left,
                               .right = right,
                               .size = size,
                               .rows = Split::by_work(batch.count() * left.rows, row_work),
                               .columns = columns,
                               .depth_per_round = depth.size};
  prepare.phase(body.rows.tiles * columns.tiles, body.rows.size * row_work, body, std::max<int64_t>(depth.tiles, 1));
}

void needs_of_integer_matmul(Needs& needs) { needs.add(Kernel::fold); }

}  // namespace

const LayerDef kIntegerMatMulLayer = {
    .inputs = {kIntegerOrBool, kLikeFirstInput},
    .outputs = {kLikeFirstInput},
    .infer = infer_integer_matmul,
    .prepare = prepare_integer_matmul,
    .needs = needs_of_integer_matmul,
};

}  // namespace sennet::runtime

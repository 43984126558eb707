#include "core/tuning.h"
#include "layers/matrices.h"
#include "layers/product.h"

// MatMul is a product whose right side is not a constant, so nobody has packed it. Each tile packs the part that it
// needs into its thread's scratch, and from there on it is a Dense without a bias. Where too few rows would share
// the panels, it reads the right side in place instead, which gives the same bits.
namespace sennet::runtime {
namespace {

using kernels::kPanel;

/// Multiply-adds up to which a matrix costs less than the calls that would pack it and start a Gemm.
constexpr int64_t kMostThinMultiplyAdds = 32 * 32 * 32;
/// Steps of depth in one round of a thin product.
constexpr int64_t kThinRoundDepth = 512;
/// What starting a matrix of a thin product costs, in steps of depth.
constexpr int64_t kThinOverheadSteps = 8;

bool check_matmul(const Layer& layer) {
  const auto params = layer.as<MatMulParams>();
  return check_axis_order(params.a, true) && check_axis_order(params.b, false);
}

void infer_matmul(Infer& infer) {
  const auto params = infer.layer.as<MatMulParams>();
  const Dims left = infer_ordered_input(infer, BinaryInput::kLeft, params.a, 1);
  const Dims right = infer_ordered_input(infer, BinaryInput::kRight, params.b, 1);
  infer.same(right[std::max(right.rank() - 2, 0)], left.back(), "the inner size of a matrix product");
  // A vector gives the result no axis.
  Dims shape = infer.broadcast(stack_axes(left), stack_axes(right));
  if (left.rank() > 1) shape.push_back(left[left.rank() - 2]);
  if (right.rank() > 1) shape.push_back(right.back());
  infer.require(right.rank() > 1 || infer.layer.program.empty(), "a product with a vector cannot take a program");
  infer.set_with_program(shape);
}

struct MatrixProduct {
  Matrices left;
  Matrices right;
  ProductTiles tiles;
  Epilogue epilogue;
  /// In the thread's scratch.
  size_t packed;

  void operator()(const Tile& tile, int64_t index) const {
    // Rows change fastest, so that a thread's next tile is likely to need the same panels.
    const int64_t row_tile = index % tiles.rows.tiles;
    const int64_t strip = index / tiles.rows.tiles;
    const int64_t column_tile = strip % tiles.columns.tiles;
    const int64_t matrix = strip / tiles.columns.tiles;
    const ProductPart part(tile, tiles.columns, column_tile, tiles.depth);

    // The key says where the panels come from, so a right side that is broadcast is not packed again.
    const int64_t source = right.offset(matrix, part.first_step, part.column);
    if (!tile.still_holds(source * tiles.columns.tiles + column_tile)) {
      right.pack(tile, tile.in(BinaryInput::kRight) + source, part.steps, part.width, tile.local(packed));
    }

    const int64_t row = tiles.rows.begin(row_tile);
    const ProductRows rows = {
        .count = tiles.rows.length(row_tile),
        .first = tile.in(BinaryInput::kLeft) + left.offset(matrix, row, part.first_step),
        .row_step = left.steps.row,
    };
    const ProductPanels panels = {.first = tile.local(packed), .panel_stride = part.steps * kPanel};
    multiply_part(tile, part, rows, panels, epilogue, matrix * left.rows + row, part.column);
  }
};

/// Tiles hold all rows: of many small matrices, or of some columns of a large one.
struct ThinProducts {
  Matrices left;
  Matrices right;
  Epilogue epilogue;
  /// The input that `left` lies in. `right` lies in the other.
  int left_input;
  Split matrices = {};
  Split columns = {};
  Split depth = {};
  /// Matrices in a run along which both sides move by a fixed step, so that one call takes them.
  int64_t run = 1;
  int64_t left_step = 0;
  int64_t right_step = 0;

  void find_runs() {
    for (int axis = left.batch.rank() - 1; axis >= 0; --axis) {
      if (run == 1) {
        left_step = left.strides[axis];
        right_step = right.strides[axis];
      }
      const bool goes_on = left.strides[axis] == run * left_step && right.strides[axis] == run * right_step;
      if (!goes_on && left.batch[axis] > 1) return;
      run *= left.batch[axis];
    }
  }

  void operator()(const Tile& tile, int64_t index) const {
    const ProductPart part(tile, columns, index % columns.tiles, depth);
    const int64_t first = matrices.begin(index / columns.tiles);
    const int64_t end = matrices.end(index / columns.tiles);
    for (int64_t matrix = first; matrix < end;) {
      const float* source = tile.in(1 - left_input) + right.offset(matrix, part.first_step, part.column);
      kernels::ThinProduct call = right.thin_product(source, part.steps, part.width);
      call.rows = left.rows;
      call.a = tile.in(left_input) + left.offset(matrix, 0, part.first_step);
      call.a_row_step = left.steps.row;
      call.resumes = tile.round > 0;
      call.out = epilogue.out(tile, matrix * left.rows, part.column);
      call.out_stride = epilogue.out_stride();
      call.matrices = std::min(end - matrix, run - matrix % run);
      call.a_matrix_step = left_step;
      call.b_matrix_step = right_step;
      call.out_matrix_step = left.rows * epilogue.out_stride();
      tile.kernels->thin_product(call);
      matrix += call.matrices;
    }
    if (part.is_last_round) epilogue.apply(tile, first * left.rows, part.column, (end - first) * left.rows, part.width);
  }
};

bool is_thin_product(const Matrices& left, const Matrices& right) {
  if (!right.suits_thin_product() || left.columns == 0) return false;
  const bool has_few_rows = left.rows <= tuning::kRowsToHideWeights;
  if (right.steps.column <= 1) {
    return has_few_rows ||
           capped_product({left.rows, left.columns, round_up(right.columns, kPanel)}) <= kMostThinMultiplyAdds;
  }
  // Turning a transposed right side costs more than reading panels, so one that is broadcast is packed.
  const int last = right.batch.rank() - 1;
  return has_few_rows && (last < 0 || right.batch[last] == 1 || right.strides[last] != 0);
}

void prepare_thin_products(Prepare& prepare, const Matrices& left, const Matrices& right, int left_input) {
  ThinProducts body = {
      .left = left, .right = right, .epilogue = Epilogue(prepare, Epilogue::kNothing), .left_input = left_input};
  body.epilogue.set_out_stride(right.columns);
  body.find_runs();
  body.depth = Split::at_most(left.columns, kThinRoundDepth, kPanel);
  const int64_t element_work = body.depth.size + kThinOverheadSteps + body.epilogue.work();
  const int64_t column_work = std::max(left.rows, tuning::kRowsToHideWeights) * element_work;
  body.columns = Split::at_most(right.columns, TileWork::kMost / column_work, kProductColumnStep);
  const int64_t matrix_work = round_up(body.columns.size, kPanel) * column_work;
  body.matrices = Split::by_work(left.batch.count(), matrix_work);
  prepare.phase(body.matrices.tiles * body.columns.tiles, body.matrices.size * matrix_work, body, body.depth.tiles);
}

void prepare_matmul(Prepare& prepare) {
  const auto params = prepare.layer.as<MatMulParams>();
  const int rank = std::max(prepare.in(BinaryInput::kLeft).rank(), prepare.in(BinaryInput::kRight).rank());
  const Shape batch = stack_axes(prepare.out(), rank);
  const Matrices left(prepare.input(BinaryInput::kLeft), params.a, batch);
  const Matrices right(prepare.input(BinaryInput::kRight), params.b, batch, /*vector_is_column=*/true);
  SENNET_ASSERT(left.columns == right.rows);
  prepare.multiply_adds = capped_product({prepare.out().count(), left.columns});
  // One column would fill one lane. Transposed, it is a row with the same elements, which a program could not follow.
  const bool is_column =
      right.columns == 1 && right.steps.row <= 1 && left.rows > kPanel && prepare.layer.program.empty();
  if (is_column && is_thin_product(right.transposed(), left.transposed())) {
    prepare_thin_products(prepare, right.transposed(), left.transposed(), BinaryInput::kRight);
    return;
  }
  if (is_thin_product(left, right)) {
    prepare_thin_products(prepare, left, right, BinaryInput::kLeft);
    return;
  }

  Epilogue epilogue(prepare, Epilogue::kResidualAndClamp);
  epilogue.set_out_stride(right.columns);  // A product with a vector has lost its last axis.
  const ProductTiles tiles(left.rows, right.columns, left.columns, epilogue.work(), batch.count());
  const size_t packed = prepare.local(round_up(tiles.columns.size, kPanel) * tiles.depth.size);
  const MatrixProduct body = {.left = left, .right = right, .tiles = tiles, .epilogue = epilogue, .packed = packed};
  prepare.phase(batch.count() * tiles.columns.tiles * tiles.rows.tiles, tiles.work, body, tiles.depth.tiles);
}

void needs_of_matmul(Needs& needs) {
  needs.add_gemm();
  needs.add(Kernel::thin_product);
}

}  // namespace

const LayerDef kMatMulLayer = {
    .inputs = {kFloat, kFloat},
    .outputs = {kFloat},
    .traits = kHasProgram | kReadsPitched,
    .check = check_matmul,
    .infer = infer_matmul,
    .prepare = prepare_matmul,
    .needs = needs_of_matmul,
};

}  // namespace sennet::runtime

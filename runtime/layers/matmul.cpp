#include "layers/matrices.h"
#include "layers/product.h"

// MatMul is a product whose right side is not a constant, so nobody has packed it. Each tile packs the part that it
// needs into its thread's scratch, and from there on it is a Dense without a bias.
namespace sennet::runtime {
namespace {

using kernels::kPanel;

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

void prepare_matmul(Prepare& prepare) {
  const auto params = prepare.layer.as<MatMulParams>();
  const int rank = std::max(prepare.in(BinaryInput::kLeft).rank(), prepare.in(BinaryInput::kRight).rank());
  const Shape batch = stack_axes(prepare.out(), rank);
  const Matrices left(prepare.input(BinaryInput::kLeft), params.a, batch);
  const Matrices right(prepare.input(BinaryInput::kRight), params.b, batch, /*vector_is_column=*/true);
  SENNET_ASSERT(left.columns == right.rows);
  prepare.multiply_adds = capped_product({prepare.out().count(), left.columns});

  Epilogue epilogue(prepare, Epilogue::kResidualAndClamp);
  epilogue.set_out_stride(right.columns);  // A product with a vector has lost its last axis.
  const ProductTiles tiles(left.rows, right.columns, left.columns, epilogue.work(), batch.count());
  const size_t packed = prepare.local(round_up(tiles.columns.size, kPanel) * tiles.depth.size);
  const MatrixProduct body = {.left = left, .right = right, .tiles = tiles, .epilogue = epilogue, .packed = packed};
  prepare.phase(batch.count() * tiles.columns.tiles * tiles.rows.tiles, tiles.work, body, tiles.depth.tiles);
}

void needs_of_matmul(Needs& needs) { needs.add_gemm(); }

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

#include "core/tuning.h"
#include "layers/block_layout.h"
#include "layers/product.h"

// BlockDense multiplies by weights that stay in blocks of 4 or 8 bits. It takes its rows as floats, or first rounds
// each block of them to int8. The two give other results, so the asset records which it is.
namespace sennet::runtime {
namespace {

using kernels::kBlockStep;
using kernels::kPanel;
using kernels::kRoundedBandRows;
using kernels::kWidenedColumns;

/// Unpacking a weight, or fetching it, costs about as much as this many rows that multiply by it.
constexpr int64_t kRowsOfUnpacking = 2;
/// Products of bytes in one unit of work, on a CPU without a dot-product instruction.
constexpr int64_t kByteProductsPerWork = 2;
/// The most columns that a set multiplies with rounded rows at a time.
constexpr int64_t kRoundedColumnStep = 32;

/// Up to this many rows wait for the widening more than for their arithmetic.
constexpr int64_t kMostThinRows = 16;
/// The depth that is widened at a time for those. At 16 KB it stays in the first-level cache.
constexpr int64_t kThinWidenedDepth = 64;

void infer_block_dense(Infer& infer) {
  const auto params = infer.layer.as<BlockParams>();
  require_block_matrix(infer, BlockDenseInput::kMatrix);
  Dims shape = infer.in(BlockDenseInput::kValues, 1, kMaxRank);
  infer.same(shape.back(), params.depth, "input channels");
  shape.back() = params.outputs;
  infer.set_with_program(shape);
}

/// What the tiles of both kinds of product know.
struct BlockTiles {
  kernels::BlockWeights weights;
  Epilogue epilogue;
  int64_t in_stride;
  int64_t depth;
  Split rows;
  Split columns;

  kernels::BlockWeights weights_at(const Tile& tile, int64_t column, int64_t block) const {
    kernels::BlockWeights part = weights;
    part.first = tile.in<uint8_t>(BlockDenseInput::kMatrix) + column / kPanel * weights.panel_bytes +
                 block * weights.record_bytes;
    return part;
  }
};

/// Tiles go down the rows first, so that a thread's next one often finds its weights widened already.
struct FloatRowsProduct : BlockTiles {
  /// Its tiles are the rounds.
  Split depths = {};
  int64_t widened_depth = 0;
  size_t widened = 0;

  void operator()(const Tile& tile, int64_t index) const {
    const int64_t column_tile = index / rows.tiles;
    const int64_t row_tile = index % rows.tiles;
    const int64_t row = rows.begin(row_tile);
    const int64_t column = columns.begin(column_tile);
    const int64_t first = depths.begin(tile.round);
    // A single row leaves no widened weights behind.
    const bool has_several_rows = rows.length(row_tile) > 1;
    const bool finds_weights = rows.tiles > 1 && tile.still_holds(has_several_rows ? column_tile : -1);
    const kernels::BlockProduct call = {
        .rows = rows.length(row_tile),
        .columns = columns.length(column_tile),
        .depth = depths.length(tile.round),
        .a = tile.in(BlockDenseInput::kValues) + row * in_stride + first,
        .row_step = in_stride,
        .weights = weights_at(tile, column, first / weights.block),
        .widened = tile.local(widened),
        .widened_depth = widened_depth,
        .is_widened = finds_weights && has_several_rows,
        .resumes = tile.round > 0,
        .out = epilogue.out(tile, row, column),
        .out_stride = epilogue.out_stride(),
    };
    tile.kernels->block_product(call);
    if (tile.round + 1 == depths.tiles) epilogue.apply(tile, row, column, call.rows, call.columns);
  }
};

void prepare_float_rows(Prepare& prepare, const BlockTiles& shared) {
  FloatRowsProduct body = {shared};
  const int64_t rows = shared.rows.count;
  const int64_t block = shared.weights.block;
  const bool is_thin = rows <= kMostThinRows;
  const int64_t most_depth =
      is_thin ? TileWork::kMost / (kWidenedColumns * (rows + kRowsOfUnpacking)) : tuning::kDepthPerRound;
  body.depths = Split::at_most(shared.depth, most_depth, block);
  body.widened_depth = round_up(is_thin ? kThinWidenedDepth : body.depths.size, block);
  body.widened = prepare.local(body.widened_depth * kWidenedColumns);

  const int64_t element_work = body.depths.size + shared.epilogue.work() + kElementWork;
  const int64_t tile_elements =
      tile_work(capped_product({rows + kRowsOfUnpacking, shared.columns.count, element_work})) / element_work;
  if (is_thin) {
    body.columns = Split::at_most(shared.columns.count, tile_elements / (rows + kRowsOfUnpacking), kWidenedColumns);
  } else {
    body.rows = Split::at_most(rows, tile_elements / kWidenedColumns, kProductRowStep);
    body.columns = Split::at_most(shared.columns.count, kWidenedColumns, kWidenedColumns);
  }
  const int64_t work = (body.rows.size + kRowsOfUnpacking) * body.columns.size * element_work;
  prepare.phase(body.rows.tiles * body.columns.tiles, work, body, body.depths.tiles);
}

/// Its first phase rounds all rows into the layer's scratch, and its second multiplies them.
struct RoundedRowsProduct : BlockTiles {
  int64_t padded_depth = 0;
  int64_t blocks = 0;
  size_t bytes_offset = 0;
  size_t blocks_offset = 0;

  /// Of a row that starts a band.
  int8_t* bytes_at(const Tile& tile, int64_t row) const {
    return tile.scratch<int8_t>(bytes_offset) + row * padded_depth;
  }
  kernels::RoundedBlock* blocks_at(const Tile& tile, int64_t row) const {
    return tile.scratch<kernels::RoundedBlock>(blocks_offset) + row * blocks;
  }

  void operator()(const Tile& tile, int64_t first_row, int64_t end_row) const {
    tile.kernels->round_blocks({
        .rows = end_row - first_row,
        .depth = depth,
        .a = tile.in(BlockDenseInput::kValues) + first_row * in_stride,
        .row_step = in_stride,
        .bits = weights.bits,
        .block = weights.block,
        .bytes = bytes_at(tile, first_row),
        .blocks = blocks_at(tile, first_row),
    });
  }

  void operator()(const Tile& tile, int64_t index) const {
    const int64_t row_tile = index / columns.tiles;
    const int64_t column_tile = index % columns.tiles;
    const int64_t row = rows.begin(row_tile);
    const int64_t column = columns.begin(column_tile);
    const kernels::RoundedBlockProduct call = {
        .extension = tile.extension,
        .rows = rows.length(row_tile),
        .columns = columns.length(column_tile),
        .depth = depth,
        .bytes = bytes_at(tile, row),
        .blocks = blocks_at(tile, row),
        .weights = weights_at(tile, column, 0),
        .out = epilogue.out(tile, row, column),
        .out_stride = epilogue.out_stride(),
    };
    tile.kernels->rounded_block_product(call);
    epilogue.apply(tile, row, column, call.rows, call.columns);
  }
};

void prepare_rounded_rows(Prepare& prepare, const BlockTiles& shared) {
  RoundedRowsProduct body = {shared};
  const int64_t rows = shared.rows.count;
  body.padded_depth = round_up(shared.depth, kBlockStep);
  body.blocks = divide_up(shared.depth, shared.weights.block);
  body.bytes_offset = prepare.scratch<int8_t>(capped_product({rows, body.padded_depth}));
  body.blocks_offset = prepare.scratch<kernels::RoundedBlock>(capped_product({rows, body.blocks}));
  prepare.ranges(rows, shared.depth * 2 * kElementWork, body, kRoundedBandRows);

  const int64_t element_work = shared.depth / kByteProductsPerWork + shared.epilogue.work() + kElementWork;
  const int64_t tile_elements =
      tile_work(capped_product({rows + kRowsOfUnpacking, shared.columns.count, element_work})) / element_work;
  const int64_t most_rows = std::min(tile_elements / kRoundedColumnStep, tuning::kMostUncutRows);
  body.rows = Split::at_most(rows, most_rows, kRoundedBandRows);
  const int64_t paid_rows = body.rows.size + kRowsOfUnpacking;
  body.columns = Split::at_most(shared.columns.count, tile_elements / paid_rows, kRoundedColumnStep);
  prepare.phase(body.rows.tiles * body.columns.tiles, paid_rows * body.columns.size * element_work, body);
}

void prepare_block_dense(Prepare& prepare) {
  const auto params = prepare.layer.as<BlockParams>();
  const int64_t rows = prepare.out().count() / params.outputs;
  prepare.multiply_adds = capped_product({rows, params.outputs, params.depth});
  const BlockTiles whole = {
      .weights = block_weights(params),
      .epilogue = Epilogue(prepare, Epilogue::kNothing),
      .in_stride = row_stride(prepare.input(BlockDenseInput::kValues)),
      .depth = params.depth,
      .rows = {.count = rows, .size = rows, .tiles = 1},
      .columns = {.count = params.outputs, .size = params.outputs, .tiles = 1},
  };
  if (params.rounds_values) {
    prepare_rounded_rows(prepare, whole);
  } else {
    prepare_float_rows(prepare, whole);
  }
}

void needs_of_block_dense(Needs& needs) {
  if (needs.layer.as<BlockParams>().rounds_values) {
    needs.add(Kernel::round_blocks);
    needs.add(Kernel::rounded_block_product);
  } else {
    needs.add(Kernel::block_product);
  }
}

}  // namespace

const LayerDef kBlockDenseLayer = {
    .inputs = {kFloat, kUint8},
    .outputs = {kFloat},
    .traits = kHasProgram | kReadsPitched | kWritesPitched,
    .check = check_block_params,
    .infer = infer_block_dense,
    .prepare = prepare_block_dense,
    .needs = needs_of_block_dense,
};

}  // namespace sennet::runtime

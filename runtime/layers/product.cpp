#include "layers/product.h"

#include "core/tuning.h"

// Cuts a matrix product into tiles: first the depth, so that a panel stays in the cache, then the rows, so that they
// do, and last the columns, to reach the work that a tile should hold.
namespace sennet::runtime {
namespace {

/// Rounds start at multiples of this many steps, which keeps the promise of Gemm::offsets_in_fours.
constexpr int64_t kDepthStep = 4;

Split split_depth(int64_t rows, int64_t depth, int64_t sum_block) {
  if (depth == 0) return {.count = 0, .size = 0, .tiles = 1};
  const bool is_thin = rows < tuning::kRowsToHideWeights;
  const int64_t most = is_thin ? tuning::kThinDepthPerRound : tuning::kDepthPerRound;
  return Split::at_most(depth, most, std::max(sum_block, kDepthStep));
}

/// Enough rows to pay for fetching the weights, and more while all columns still fit in the tile and in the cache.
Split split_rows(int64_t rows, int64_t columns, int64_t round_depth, int64_t tile_elements) {
  const int64_t cached = tuning::kCachedRowFloats / std::max(round_depth, columns);
  const int64_t fitting = std::min(tile_elements / columns, cached) / kProductRowStep * kProductRowStep;
  const int64_t most = std::max(fitting, tuning::kRowsPerWeightFetch);
  return Split::at_most(rows, rows <= tuning::kMostUncutRows ? tuning::kMostUncutRows : most, kProductRowStep);
}

/// A few rows wait for their weights, and not for the arithmetic.
int64_t paid_rows(int64_t rows) { return std::max(rows, tuning::kRowsToHideWeights); }

kernels::WeightType weight_type_of(DataType type) {
  if (type == DataType::float32) return kernels::WeightType::float32;
  if (type == DataType::float16) return kernels::WeightType::float16;
  SENNET_ASSERT(type == DataType::int8);
  return kernels::WeightType::int8;
}

struct PanelProduct {
  ProductTiles tiles;
  Epilogue epilogue;
  PackedWeights weights;
  int64_t in_stride;

  void operator()(const Tile& tile, int64_t index) const {
    // Small products feel a division.
    const int64_t row_tile = tiles.rows.tiles == 1 ? 0 : index / tiles.columns.tiles;
    const int64_t row = tiles.rows.begin(row_tile);
    const ProductPart part(tile, tiles.columns, index - row_tile * tiles.columns.tiles, tiles.depth);
    const ProductRows rows = {
        .count = tiles.rows.length(row_tile),
        .first = tile.in(ProductInput::kValues) + row * in_stride + part.first_step,
        .row_step = in_stride,
    };
    multiply_part(tile, part, rows, weights.panels(tile, part), epilogue, row, part.column);
  }
};

}  // namespace

ProductTiles::ProductTiles(int64_t row_count, int64_t column_count, int64_t depth_count, int64_t epilogue_work,
                           int64_t copies, int64_t sum_block) {
  SENNET_ASSERT(row_count > 0 && column_count > 0 && depth_count >= 0);
  depth = split_depth(row_count, depth_count, sum_block);

  const int64_t element_work = depth.size + epilogue_work + kElementWork;
  const int64_t paid_columns = round_up(column_count, kCountedVectorFloats);
  const int64_t round_work = capped_product({copies, paid_rows(row_count), paid_columns, element_work});
  const int64_t tile_elements = tile_work(round_work) / element_work;
  rows = split_rows(row_count, paid_columns, depth.size, tile_elements);

  // A single row leaves registers free, so the kernels take more columns at a time.
  const int64_t column_step = row_count == 1 ? 2 * kProductColumnStep : kProductColumnStep;
  columns = Split::at_most(column_count, tile_elements / paid_rows(rows.size), column_step);
  work = paid_rows(rows.size) * round_up(columns.size, kCountedVectorFloats) * element_work;
}

void multiply_in_blocks(const kernels::Kernels& kernels, const kernels::Gemm& whole, int64_t sum_block) {
  SENNET_ASSERT(whole.weight_type == kernels::WeightType::float32 && !whole.finish.residual && sum_block > 0);
  kernels::Gemm block = whole;
  block.resumes = false;
  // A product without depth still has a bias and a finish, so there is always one block.
  int64_t step = 0;
  do {
    const float* weights = static_cast<const float*>(whole.weights) + step * kernels::kPanel;
    block.weights = weights;
    block.depth = std::min(sum_block, whole.depth - step);
    if (whole.offsets) {
      block.offsets = whole.offsets + step;
    } else {
      block.a = whole.a + step;
    }
    const bool is_last = step + block.depth == whole.depth;
    block.upcoming = is_last ? whole.upcoming : weights + block.depth * kernels::kPanel;
    block.finish = is_last ? whole.finish : kernels::Finish{};
    if (whole.resumes || step > 0) {
      block.bias = nullptr;
      block.finish.residual = whole.out;
      block.finish.residual_stride = whole.out_stride;
    }
    kernels.gemm(block);
    step += block.depth;
  } while (step < whole.depth);
}

PackedWeights::PackedWeights(const Prepare& prepare, int64_t terms_in_block)
    : type(weight_type_of(prepare.input(kInput).type)),
      size(static_cast<int>(element_size(prepare.input(kInput).type))),
      sum_block(terms_in_block) {}

Dim infer_panel_outputs(Infer& infer, const Dims& packed, Dim inputs) {
  using kernels::kPanel;
  // `packed` is [groups, panels, taps..., inputs of a group, kPanel]. Only the bias tells how full the last panel is.
  const Dim groups = packed[0];
  const Dim outputs = infer.in(ProductInput::kBias, 1, 1)[0];
  infer.same(inputs, groups * packed[packed.rank() - 2], "input channels");
  infer.same(outputs, outputs / groups * groups, "the bias's length, a multiple of the groups");
  infer.same(packed[1], divide_up(outputs / groups, kPanel), "panels of weights for the bias's length");
  infer.same(packed.back(), kPanel, "the width of a panel");
  return outputs;
}

void prepare_panel_product(Prepare& prepare, int64_t sum_block) {
  const Operand& values = prepare.input(ProductInput::kValues);
  const int last = prepare.out().rank() - 1;
  const int64_t rows = product(prepare.out(), 0, last);
  const int64_t columns = prepare.out()[last];
  const int64_t depth = values.shape[last];
  prepare.multiply_adds = capped_product({rows, columns, depth});

  const Epilogue epilogue(prepare, product_offer(sum_block));
  const ProductTiles tiles(rows, columns, depth, epilogue.work(), 1, sum_block);
  const PanelProduct body = {.tiles = tiles,
                             .epilogue = epilogue,
                             .weights = PackedWeights(prepare, sum_block),
                             .in_stride = row_stride(values)};
  prepare.phase(tiles.rows.tiles * tiles.columns.tiles, tiles.work, body, tiles.depth.tiles);
}

}  // namespace sennet::runtime

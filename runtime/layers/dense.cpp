#include "layers/dense.h"

#include "layers/program.h"

namespace sennet::runtime {

using kernels::kPanel;

ProductTiles::ProductTiles(int64_t row_count, int64_t column_count, int64_t depth_count, int64_t epilogue_work,
                           int64_t copies) {
  // A few rows wait for their weights, not for the arithmetic.
  constexpr int64_t kRowsToHideWeights = 8;
  // Multiples of every kernel set's tile.
  constexpr int64_t kRowStep = 12, kColumnStep = 64;
  const bool thin = row_count < kRowsToHideWeights;
  depth = depth_count == 0 ? Split{0, 0, 1} : Split::at_most(depth_count, thin ? 2048 : 768, 4);
  const int64_t element_work = depth.size + epilogue_work + kElementWork;
  const int64_t padded_columns = round_up(column_count, 8);
  const int64_t elements =
      tile_work(capped_product({copies, std::max(row_count, kRowsToHideWeights), padded_columns, element_work})) /
      element_work;
  // Enough rows to pay for fetching the weights, and more while all columns still fit in the tile and in the cache.
  const int64_t cached_rows = 8192 / std::max(depth.size, padded_columns);
  const int64_t most_rows =
      std::max<int64_t>(std::min(elements / padded_columns, cached_rows) / kRowStep * kRowStep, 48);
  rows = Split::at_most(row_count, row_count <= 64 ? 64 : most_rows, kRowStep);
  const int64_t paid_rows = std::max(rows.size, kRowsToHideWeights);
  columns = Split::at_most(column_count, elements / paid_rows, row_count == 1 ? 2 * kColumnStep : kColumnStep);
  work = paid_rows * round_up(columns.size, 8) * element_work;
}

PackedWeights::PackedWeights(const Prepare& c) : size(static_cast<int>(element_size(c.input(1).type))) {
  type = size == 4   ? kernels::WeightType::float32
         : size == 2 ? kernels::WeightType::float16
                     : kernels::WeightType::int8;
}

Dim infer_panel_outputs(Infer& c, const Dims& packed, Dim inputs) {
  const Dim groups = packed[0], outputs = c.in(2, 1, 1)[0];
  c.same(inputs, groups * packed[packed.rank() - 2], "input channels");
  c.same(outputs, outputs / groups * groups, "the bias's length, a multiple of the groups");
  c.same(packed[1], divide_up(outputs / groups, kPanel), "panels of weights for the bias's length");
  c.same(packed.back(), kPanel, "the width of a panel");
  return outputs;
}

void prepare_dense(Prepare& c) {
  const int last = c.out().rank() - 1;
  const int64_t rows = product(c.out(), 0, last), columns = c.out()[last], depth = c.in(0)[last];
  const int64_t stride = row_stride(c.input(0));
  const Epilogue epilogue(c, Epilogue::kResidualAndClamp);
  const ProductTiles tiles(rows, columns, depth, epilogue.work());
  const PackedWeights weights(c);
  c.multiply_adds = capped_product({rows, columns, depth});

  c.phase(
      tiles.rows.tiles * tiles.columns.tiles, tiles.work,
      [=](const Tile& t, int64_t tile) {
        const int64_t row_tile = tiles.rows.tiles == 1 ? 0 : tile / tiles.columns.tiles;
        const int64_t column_tile = tile - row_tile * tiles.columns.tiles;
        const int64_t row = tiles.rows.begin(row_tile), column = tiles.columns.begin(column_tile),
                      k = tiles.depth.begin(t.round);
        const int64_t next_column = column_tile + 1 < tiles.columns.tiles ? tiles.columns.end(column_tile) : 0;
        kernels::Gemm gemm = {
            .rows = tiles.rows.length(row_tile),
            .columns = tiles.columns.length(column_tile),
            .depth = tiles.depth.length(t.round),
            .a = t.in(0) + row * stride + k,
            .row_step = stride,
            .weights = weights.at(t, column * depth + k * kPanel),
            .panel_stride = depth * kPanel,
            .upcoming = weights.at(t, next_column * depth + k * kPanel),
            .bias = t.in(2) + column,
            .weight_type = weights.type,
        };
        epilogue.multiply(t, gemm, row, column, tiles.depth.tiles);
      },
      tiles.depth.tiles);
}

namespace {

void prepare_dot_products(Prepare& c) {
  const int64_t columns = c.in(1)[0], depth = c.in(1)[1], rows = c.out().count() / columns;
  const int64_t stride = row_stride(c.input(0));
  const Epilogue epilogue(c, Epilogue::kResidualAndClamp);
  c.multiply_adds = capped_product({rows, columns, depth});
  c.ranges(rows, capped_product({columns, 2 * depth + 2 * kScalarWork + epilogue.work()}),
           [=](const Tile& t, int64_t begin, int64_t end) {
             t.kernels->dot({
                 .rows = end - begin,
                 .columns = columns,
                 .depth = depth,
                 .a = t.in(0) + begin * stride,
                 .row_step = stride,
                 .weights = t.in(1),
                 .panel_stride = depth,
                 .bias = t.in(2),
                 .finish = epilogue.finish(t, begin, 0),
                 .out = epilogue.out(t, begin, 0),
                 .out_stride = epilogue.out_stride(),
             });
             epilogue.apply(t, begin, 0, end - begin, columns);
           });
}

void infer_dense(Infer& c) {
  Dims shape = c.in(0, 1, kMaxRank);
  if (c.layer.as<DenseParams>().in_rows) {
    const Dim outputs = c.in(2, 1, 1)[0];
    c.require(c.type(1) == DataType::float32, "only panels may hold {}", c.type(1));
    c.same(c.in(1), {outputs, shape.back()}, "the weights");
    shape.back() = outputs;
  } else {
    const Dims packed = c.in(1, 4, 4);
    c.same(packed[0], 1, "groups");
    shape.back() = infer_panel_outputs(c, packed, shape.back());
  }
  c.set_with_program(shape);
}

}  // namespace

const LayerDef kDenseLayer = {
    .inputs = {kFloat, kPackedWeights, kFloat},
    .outputs = {kFloat},
    .traits = kHasProgram | kReadsPitched | kWritesPitched,
    .infer = infer_dense,
    .prepare = [](Prepare& c) { c.layer.as<DenseParams>().in_rows ? prepare_dot_products(c) : prepare_dense(c); },
};

}  // namespace sennet::runtime

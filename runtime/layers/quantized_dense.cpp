#include "layers/quantized_product.h"

// The QuantizedDense layer: rows of levels times one matrix of weights, or a stack of matrices times another.
namespace sennet::runtime {
namespace {

struct QuantizedRows {
  ByteProduct product;
  /// Of one matrix.
  Split rows;
  Split columns;
  Split matrices;
  int64_t depth;
  int64_t in_stride;
  /// A row's last word may reach beyond it, where it meets weights of 0. From this row on, counted through all
  /// matrices, those bytes may not be read, so a tile works on a copy.
  int64_t first_copied_row = INT64_MAX;
  size_t copy = 0;

  void multiply(const Tile& tile, int64_t matrix, int64_t row_tile, int64_t column_tile) const {
    static constexpr int32_t kOnlySegment = 0;
    const int64_t row = matrix * rows.count + rows.begin(row_tile);
    kernels::ByteGemm call = {
        .rows = rows.length(row_tile),
        .a = tile.in<uint8_t>(QuantizedInput::kValues) + row * in_stride,
        .row_step = in_stride,
        .line_rows = rows.size,
        .offsets = &kOnlySegment,
        .segments = 1,
        .segment_words = divide_up(depth, kernels::kWordBytes),
    };
    if (row + call.rows > first_copied_row) {
      uint8_t* copied = tile.local<uint8_t>(copy);
      if (!tile.still_holds(row)) {
        for (int64_t i = 0; i < call.rows; ++i) std::memcpy(copied + i * depth, call.a + i * in_stride, depth);
      }
      call.a = copied;
      call.row_step = depth;
    }
    const int64_t column = columns.begin(column_tile);
    product.multiply(tile, call,
                     {.matrix = matrix, .first = column, .count = columns.length(column_tile), .out_column = column},
                     row);
  }

  void operator()(const Tile& tile, int64_t index) const {
    // The larger operand changes slowest, so that it is fetched once.
    const int64_t matrix_tile = index / (rows.tiles * columns.tiles);
    const int64_t place = index - matrix_tile * rows.tiles * columns.tiles;
    const bool rows_change_first = columns.count > rows.count;
    const int64_t row_tile = rows_change_first ? place % rows.tiles : place / columns.tiles;
    const int64_t column_tile = rows_change_first ? place / rows.tiles : place % columns.tiles;
    for (int64_t matrix = matrices.begin(matrix_tile); matrix < matrices.end(matrix_tile); ++matrix) {
      multiply(tile, matrix, row_tile, column_tile);
    }
  }
};

void infer_quantized_dense(Infer& infer) {
  Dims shape = infer.in(QuantizedInput::kValues, 1, kMaxRank);
  if (infer.failed()) return;
  const Dims sums = infer_quantized_weights(infer, 1, shape.back());
  if (const int stacked = sums.rank() - 1; stacked > 0) {
    infer.same(Dims().append(shape, 0, std::max(shape.rank() - 2, 0)), Dims().append(sums, 0, stacked),
               "the stack of matrices");
  }
  shape[shape.rank() - 1] = sums.back();
  set_quantized_product(infer, shape);
}

void prepare_quantized_dense(Prepare& prepare) {
  const Shape& sums = prepare.in(QuantizedInput::kColumnSums);
  prepare_quantized_rows(prepare, product(sums, 0, sums.rank() - 1));
}

void needs_of_quantized_dense(Needs& needs) {
  needs.add(Kernel::byte_gemm);
  needs_of_sums(needs);
}

}  // namespace

void prepare_quantized_rows(Prepare& prepare, int64_t matrices) {
  const Operand& values = prepare.input(QuantizedInput::kValues);
  const int last = prepare.out().rank() - 1;
  const int64_t all_rows = product(prepare.out(), 0, last);
  const int64_t columns = prepare.out()[last];
  QuantizedRows body = {.product = ByteProduct(prepare), .depth = values.shape[last], .in_stride = row_stride(values)};
  prepare.multiply_adds = capped_product({all_rows, columns, body.depth});
  if (!body.product.prepare_row_sums(prepare, body.depth)) return;

  const ByteTiles tiles(all_rows / matrices, columns, body.depth, body.product, matrices);
  body.rows = tiles.split_rows(all_rows / matrices);
  body.columns = tiles.columns;
  body.matrices = Split::by_work(matrices, tiles.work(body.rows));

  if (body.depth % kernels::kWordBytes != 0) {
    // Behind the last rows the tensor ends. Between pitched rows, another thread may be writing the output.
    const bool may_share_rows = values.pitch != 0 && prepare.output().part_of != kAbsent;
    body.first_copied_row = may_share_rows ? 0 : all_rows - divide_up(kernels::kWordBytes - 1, body.in_stride);
    body.copy = prepare.local<uint8_t>(body.rows.size * body.depth + kernels::kWordBytes);
  }
  prepare.phase(body.matrices.tiles * body.rows.tiles * body.columns.tiles, body.matrices.size * tiles.work(body.rows),
                body);
}

const LayerDef kQuantizedDenseLayer = {
    .inputs = kQuantizedProductInputs,
    .outputs = {kTypeInParameter},
    .traits = kHasProgram | kReadsPitched | kWritesPitched,
    .check = [](const Layer& layer) { return check_stages(layer, /*has_sums=*/true); },
    .infer = infer_quantized_dense,
    .prepare = prepare_quantized_dense,
    .needs = needs_of_quantized_dense,
};

}  // namespace sennet::runtime

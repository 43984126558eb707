#include "layers/quantized_product.h"

#include "core/tuning.h"
#include "layers/product.h"

namespace sennet::runtime {
namespace {

using kernels::kPanel;
using kernels::kWordBytes;

/// A block's rows are a multiple of this, which each tile of the kernels divides.
constexpr int64_t kBlockRowStep = 24;
constexpr int64_t kBlockColumns = 64;
static_assert(kBlockRowStep * kBlockColumns <= kBlockSums);

}  // namespace

Dims infer_quantized_weights(Infer& infer, Dim taps, Dim depth) {
  Dims sums = infer.in(QuantizedInput::kColumnSums, 1, kMaxRank);
  if (infer.failed()) return {1};
  Dims panels = Dims().append(sums, 0, sums.rank() - 1);
  panels.push_back(divide_up(sums.back(), kPanel));
  panels.push_back(taps);
  panels.push_back(divide_up(depth, kWordBytes));
  panels.push_back(kPanel * kWordBytes);
  infer.same(infer.in(QuantizedInput::kPanels), panels, "the packed weights");
  const Dim terms = taps * depth;
  infer.require(!terms.known() || in_range(terms.factor, 1, kMostQuantizedDepth),
                "found a sum of {} integer products, expected 1 to {}", terms, kMostQuantizedDepth);
  return sums;
}

void set_quantized_product(Infer& infer, const Dims& result) {
  for (const int input : {QuantizedInput::kBias, QuantizedInput::kWeightZeros}) {
    if (infer.layer.has_input(input)) infer.same(infer.in(input), {result.back()}, "a list for the columns");
  }
  infer_stages_of_sums(infer, result);
  infer.set_with_program(result);
}

void needs_of_sums(Needs& needs) {
  const auto type = static_cast<DataType>(needs.layer.as<StageParams>().type);
  if (type == DataType::uint8) needs.add(Kernel::requantize);
  if (type == DataType::float32) needs.add(Kernel::scale_sums);
}

ByteTiles::ByteTiles(int64_t row_count, int64_t column_count, int64_t depth, const ByteProduct& product,
                     int64_t copies) {
  SENNET_ASSERT(row_count > 0 && column_count > 0 && in_range(depth, 1, kMostQuantizedDepth));
  // A word of products takes as long as one of floats.
  const int64_t element_work = divide_up(depth, kWordBytes) + kStagesWork + product.epilogue_work();
  const int64_t paid_columns = round_up(column_count, kPanel);
  const int64_t paid_rows = std::max(row_count, tuning::kRowsToHideWeights);
  const int64_t elements = tile_work(capped_product({copies, paid_rows, paid_columns, element_work})) / element_work;

  // Whole rows of the result if enough of them fit, else a block's worth of rows, and fewer only for a long sum.
  // Each tile adds up its rows anew, so where that is needed, wide tiles are better than tall ones.
  const int64_t most_block_rows = product.has_row_sums() ? kProductRowStep : kBlockSums / kBlockColumns;
  const int64_t block_rows = std::min(elements / kBlockColumns, most_block_rows);
  const int64_t wanted = std::max(elements / paid_columns, block_rows);
  rows = std::min(row_count, std::max(wanted / kProductRowStep, int64_t{1}) * kProductRowStep);
  const int64_t fitting = elements / std::max(rows, tuning::kRowsToHideWeights);
  const int64_t fewest_rows_work = kProductRowStep * kBlockColumns * element_work;
  const int64_t step = fewest_rows_work <= TileWork::kMost ? kBlockColumns : kPanel;
  columns = Split::at_most(column_count, std::max(fitting / step, int64_t{1}) * step, step);
  row_work = round_up(columns.size, kPanel) * element_work;
  if (rows * row_work > TileWork::kMost) rows = std::max(TileWork::kMost / row_work, int64_t{1});
}

Split ByteTiles::split_rows(int64_t count) const {
  return Split::at_most(count, rows, rows % kProductRowStep == 0 ? kProductRowStep : 1);
}

int64_t ByteTiles::work(const Split& row_tiles) const {
  const int64_t paid = std::min(tuning::kRowsToHideWeights * row_work, TileWork::kMost);
  return std::max(row_tiles.size * row_work, paid);
}

ByteProduct::ByteProduct(const Prepare& prepare)
    : stages_(prepare),
      epilogue_(prepare, Epilogue::kNothing),
      type_(prepare.output().type),
      is_symmetric_(prepare.layer.as<QuantizedProductParams>().symmetric_weights != 0),
      has_row_sums_(prepare.layer.has_input(QuantizedInput::kWeightZeros)) {
  const Shape& panels = prepare.in(QuantizedInput::kPanels);
  const Shape& sums = prepare.in(QuantizedInput::kColumnSums);
  columns_ = sums[sums.rank() - 1];
  panel_bytes_ = product(panels, sums.rank());
}

bool ByteProduct::prepare_row_sums(Prepare& prepare, int64_t depth) {
  if (!has_row_sums_) return true;
  int8_t* ones = prepare.table<int8_t>(panel_bytes_);
  if (!ones) return false;
  std::memset(ones, 0, panel_bytes_);
  const int64_t padded_depth = round_up(depth, kWordBytes);
  for (int64_t k = 0; k < panel_bytes_ / kPanel; ++k) {
    if (k % padded_depth >= depth) continue;
    ones[k / kWordBytes * kPanel * kWordBytes + k % kWordBytes] = 1;
    ++ones_sum_;
  }
  ones_ = ones;
  return true;
}

kernels::ByteWeights ByteProduct::weights(const Tile& tile, const Columns& columns) const {
  SENNET_ASSERT(columns.first % kPanel == 0 && columns.first + columns.count <= columns_);
  const auto from_column = [&](int input) {
    const int32_t* list = tile.in<int32_t>(input);
    return list ? list + columns.out_column : nullptr;
  };
  const int64_t panel = columns.matrix * divide_up(columns_, kPanel) + columns.first / kPanel;
  return {
      .columns = columns.count,
      .panels = tile.in<int8_t>(QuantizedInput::kPanels) + panel * panel_bytes_,
      .column_sums = tile.in<int32_t>(QuantizedInput::kColumnSums) + columns.matrix * columns_ + columns.first,
      .bias = from_column(QuantizedInput::kBias),
      .weight_zeros = from_column(QuantizedInput::kWeightZeros),
      .is_symmetric = is_symmetric_,
  };
}

void ByteProduct::multiply(const Tile& tile, kernels::ByteGemm rows, const Columns& columns, int64_t out_row) const {
  alignas(kAlignment) int32_t sums[kBlockSums];
  alignas(kAlignment) int32_t row_sums[kBlockSums / kBlockColumns * kPanel];
  rows.extension = tile.extension;
  rows.zero = zero_point_in(tile, QuantizedInput::kZero);
  rows.row_sums = row_sums;

  // A few rows take more columns at a time, and a few columns more rows.
  const int64_t most_columns =
      rows.rows < kBlockRowStep ? kBlockSums / rows.rows / kBlockColumns * kBlockColumns : kBlockColumns;
  const int64_t stride = std::min(round_up(columns.count, kPanel), most_columns);
  const int64_t most_rows = kBlockSums / (ones_ ? std::max(stride, kBlockColumns) : stride);
  const int64_t block_rows = most_rows < kBlockRowStep ? most_rows : most_rows / kBlockRowStep * kBlockRowStep;
  for (const int64_t end = rows.first_row + rows.rows; rows.first_row < end; rows.first_row += block_rows) {
    rows.rows = std::min(block_rows, end - rows.first_row);
    if (ones_) {
      rows.weights = {.columns = 1, .panels = ones_, .column_sums = &ones_sum_, .is_symmetric = true};
      rows.out = {row_sums, kPanel};
      tile.kernels->byte_gemm(rows);
    }
    for (int64_t done = 0; done < columns.count; done += stride) {
      const Columns part = {.matrix = columns.matrix,
                            .first = columns.first + done,
                            .count = std::min(stride, columns.count - done),
                            .out_column = columns.out_column + done};
      rows.weights = weights(tile, part);
      // The kernel writes whole panels, so only then can plain sums go straight to their place.
      const bool is_final = type_ == DataType::int32 && part.count % kPanel == 0;
      rows.out = {sums, stride};
      if (is_final) {
        float* place = epilogue_.out(tile, out_row + rows.first_row, part.out_column);
        rows.out = {reinterpret_cast<int32_t*>(place), epilogue_.out_stride()};
      }
      tile.kernels->byte_gemm(rows);
      if (!is_final) finish(tile, rows.out, out_row + rows.first_row, part.out_column, rows.rows, part.count);
    }
  }
}

void ByteProduct::finish(const Tile& tile, kernels::Sums sums, int64_t row, int64_t column, int64_t rows,
                         int64_t columns) const {
  if (type_ == DataType::uint8) {
    tile.kernels->requantize(stages_.call(tile, sums, row, column, rows, columns));
    return;
  }
  float* out = epilogue_.out(tile, row, column);
  if (type_ == DataType::int32) {
    static_assert(sizeof(int32_t) == sizeof(float));
    for (int64_t i = 0; i < rows; ++i) {
      std::memcpy(out + i * epilogue_.out_stride(), sums.data + i * sums.stride, columns * sizeof(int32_t));
    }
    return;
  }
  tile.kernels->scale_sums({
      .rows = rows,
      .columns = columns,
      .sums = sums,
      .scales = stages_.list(tile, QuantizedInput::kScales, column),
      .offsets = stages_.list(tile, QuantizedInput::kOffsets, column),
      .out = out,
      .out_stride = epilogue_.out_stride(),
  });
  epilogue_.apply(tile, row, column, rows, columns);
}

}  // namespace sennet::runtime

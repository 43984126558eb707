#pragma once

#include "layers/program.h"
#include "layers/quantized_stages.h"
#include "layers/window.h"

// What QuantizedDense and QuantizedConv share. A sum is never cut, so a tile takes its sums a block at a time from the
// product straight through the stages, and there are no rounds.
namespace sennet::runtime {

inline constexpr TensorRules kQuantizedProductInputs =
    kStageInputs.followed_by({if_given(kInt32), if_given(kInt32), kInt32, kInt8});

/// Checks the weights of `taps` times `depth` against their sums, and returns the shape of those.
Dims infer_quantized_weights(Infer& infer, Dim taps, Dim depth);
/// Checks all that has one number for each column, and sets the output.
void set_quantized_product(Infer& infer, const Dims& result);
void needs_of_sums(Needs& needs);

class ByteProduct;

/// How a product is cut. No result depends on it.
struct ByteTiles {
  /// The most rows of a tile.
  int64_t rows;
  Split columns;
  /// Of one row of a tile.
  int64_t row_work;

  /// `copies` counts products of this size in the same phase.
  ByteTiles(int64_t row_count, int64_t column_count, int64_t depth, const ByteProduct& product, int64_t copies);
  /// Cuts some of the rows.
  Split split_rows(int64_t count) const;
  int64_t work(const Split& row_tiles) const;
};

/// A layer's weights, and what becomes of its sums.
class ByteProduct {
 public:
  explicit ByteProduct(const Prepare& prepare);

  /// Call it before `multiply`. `depth` is that of one tap. False if there is no memory.
  bool prepare_row_sums(Prepare& prepare, int64_t depth);
  bool has_row_sums() const { return has_row_sums_; }
  int64_t epilogue_work() const { return epilogue_.work(); }

  /// Some columns of one of the matrices of weights, which are at `out_column` in the result.
  struct Columns {
    int64_t matrix;
    int64_t first;
    int64_t count;
    int64_t out_column;
  };
  kernels::ByteWeights weights(const Tile& tile, const Columns& columns) const;

  /// Computes a block of the result. `rows` has the fields up to segment_words, and its row 0 is `out_row` there.
  void multiply(const Tile& tile, kernels::ByteGemm rows, const Columns& columns, int64_t out_row) const;
  /// Takes sums to the block of the result at that row and column.
  void finish(const Tile& tile, kernels::Sums sums, int64_t row, int64_t column, int64_t rows, int64_t columns) const;

 private:
  Stages stages_;
  Epilogue epilogue_;
  DataType type_;
  bool is_symmetric_;
  bool has_row_sums_;
  /// Of one matrix.
  int64_t columns_;
  int64_t panel_bytes_;
  /// For weights with zero points: a panel whose first column is 1 at each true step of the depth, and their count.
  const int8_t* ones_ = nullptr;
  int32_t ones_sum_ = 0;
};

/// Multiplies the last axis of a layer's levels: a Dense, or a Conv that is one over its pixels.
void prepare_quantized_rows(Prepare& prepare, int64_t matrices);
void prepare_quantized_depthwise(Prepare& prepare, const Sliding& geometry);

}  // namespace sennet::runtime

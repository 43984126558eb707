#pragma once

#include "layers/program.h"

// What the layers that multiply matrices share. A product is cut along its rows and columns into tiles, and along its
// depth into rounds. A round resumes the sums that the one before left in the output, or starts at one of the blocks
// in which the layer sums anyway, so no cut changes a bit.
namespace sennet::runtime {

/// Tiles hold a multiple of this many rows, since the kernels' widest loops take 2, 3, 4 or 6 at a time.
inline constexpr int64_t kProductRowStep = 12;
/// And of this many columns, which is the most that any kernel set takes at a time for several rows.
inline constexpr int64_t kProductColumnStep = 64;

/// How a matrix product is cut.
struct ProductTiles {
  Split rows;
  Split columns;
  /// Its tiles are the rounds. A depth of 0 still has one, which writes the bias.
  Split depth;
  /// Of one tile in one round.
  int64_t work;

  /// `epilogue_work` is for one element. `copies` counts products of this size in the same phase. Rounds start at
  /// multiples of a `sum_block`.
  ProductTiles(int64_t row_count, int64_t column_count, int64_t depth_count, int64_t epilogue_work, int64_t copies = 1,
               int64_t sum_block = 0);
};

/// The columns and the steps of depth that a tile covers in the current round.
struct ProductPart {
  int64_t column;
  int64_t width;
  /// Where the tile that is likely to come next starts.
  int64_t next_column;
  int64_t first_step;
  int64_t steps;
  int64_t whole_depth;
  bool is_last_round;

  ProductPart(const Tile& tile, const Split& columns, int64_t column_tile, const Split& depth)
      : column(columns.begin(column_tile)),
        width(columns.length(column_tile)),
        next_column(column_tile + 1 < columns.tiles ? column + width : 0),
        first_step(depth.begin(tile.round)),
        steps(depth.length(tile.round)),
        whole_depth(depth.count),
        is_last_round(tile.round + 1 == depth.tiles) {}
};

/// The left side of a part, from its first row and step on. kernels::Gemm explains the fields.
struct ProductRows {
  int64_t count;
  const float* first;
  int64_t row_step;
  int64_t line_rows = 0;
  int64_t line_step = 0;
  const int32_t* offsets = nullptr;
  bool offsets_in_fours = false;
};

/// The right side of a part, from its first column and step on.
struct ProductPanels {
  const void* first;
  int64_t panel_stride;
  const void* upcoming = nullptr;
  const float* bias = nullptr;
  kernels::WeightType type = kernels::WeightType::float32;
  int64_t sum_block = 0;
};

/// Whether it is a value that DenseParams::sum_block allows.
constexpr bool is_sum_block(int64_t terms) { return terms == 0 || (terms >= 64 && terms <= 512 && terms % 4 == 0); }

/// What the kernel can take of the layer's program. With blocks, its residual is the sum of those before.
constexpr Epilogue::Offer product_offer(int64_t sum_block) {
  return sum_block == 0 ? Epilogue::kResidualAndClamp : Epilogue::kClamp;
}

/// Computes a product of float32 weights without a residual, as DenseParams::sum_block describes.
void multiply_in_blocks(const kernels::Kernels& kernels, const kernels::Gemm& whole, int64_t sum_block);

/// Adds one part to the output's block at that row and column, and runs the layer's program after the last round.
inline void multiply_part(const Tile& tile, const ProductPart& part, const ProductRows& rows,
                          const ProductPanels& panels, const Epilogue& epilogue, int64_t out_row, int64_t out_column) {
  const kernels::Gemm call = {
      .rows = rows.count,
      .columns = part.width,
      .depth = part.steps,
      .a = rows.first,
      .row_step = rows.row_step,
      .line_rows = rows.line_rows,
      .line_step = rows.line_step,
      .offsets = rows.offsets,
      .weights = panels.first,
      .panel_stride = panels.panel_stride,
      .upcoming = panels.upcoming,
      .bias = panels.bias,
      .resumes = tile.round > 0,
      .finish = part.is_last_round ? epilogue.finish(tile, out_row, out_column) : kernels::Finish{},
      .out = epilogue.out(tile, out_row, out_column),
      .out_stride = epilogue.out_stride(),
      .weight_type = panels.type,
      .offsets_in_fours = rows.offsets_in_fours,
  };
  if (panels.sum_block > 0) {
    multiply_in_blocks(*tile.kernels, call, panels.sum_block);
  } else {
    tile.kernels->gemm(call);
  }
  if (part.is_last_round) epilogue.apply(tile, out_row, out_column, rows.count, part.width);
}

/// A layer's weights in panels, whichever type they are stored in.
struct PackedWeights {
  static constexpr int kInput = ProductInput::kWeights;

  kernels::WeightType type;
  /// Bytes of one weight.
  int size;
  int64_t sum_block;

  explicit PackedWeights(const Prepare& prepare, int64_t terms_in_block = 0);

  const void* at(const Tile& tile, int64_t index) const { return tile.in<std::byte>(kInput) + index * size; }

  /// The weights and the bias of a part. Each group of `group_outputs` outputs starts a new panel.
  ProductPanels panels(const Tile& tile, const ProductPart& part, int64_t group = 0, int64_t group_outputs = 0) const {
    using kernels::kPanel;
    SENNET_ASSERT(part.column % kPanel == 0);
    const int64_t start = group * round_up(group_outputs, kPanel) * part.whole_depth + part.first_step * kPanel;
    return {
        .first = at(tile, start + part.column * part.whole_depth),
        .panel_stride = part.whole_depth * kPanel,
        .upcoming = at(tile, start + part.next_column * part.whole_depth),
        .bias = tile.in(ProductInput::kBias) + group * group_outputs + part.column,
        .type = type,
        .sum_block = sum_block,
    };
  }
};

/// Checks weights in panels against the inputs of all groups and against the bias. Returns the number of outputs.
Dim infer_panel_outputs(Infer& infer, const Dims& packed, Dim inputs);

/// Multiplies the last axis of a layer's values by its panels: a Dense, or a Conv that is one over its pixels.
void prepare_panel_product(Prepare& prepare, int64_t sum_block);

}  // namespace sennet::runtime

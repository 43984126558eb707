#pragma once

#include "layers/prepare.h"

namespace sennet::runtime {

/// How a matrix product is cut into tiles. Each block of the depth is a round, which resumes the sums of the last.
struct ProductTiles {
  Split rows, columns, depth;
  int64_t work;

  /// `copies` counts products of this size in the same phase.
  ProductTiles(int64_t row_count, int64_t column_count, int64_t depth_count, int64_t epilogue_work, int64_t copies = 1);
};

/// Input 1 of a layer with weights in panels, whichever type they are stored in.
struct PackedWeights {
  kernels::WeightType type;
  int size;

  explicit PackedWeights(const Prepare& c);
  const void* at(const Tile& t, int64_t index) const { return t.in<std::byte>(1) + index * size; }
};

/// Also serves a convolution that is no more than a Dense over its pixels.
void prepare_dense(Prepare& c);

/// Checks weights in panels against the groups' inputs and the bias, and returns the number of outputs.
Dim infer_panel_outputs(Infer& c, const Dims& packed, Dim inputs);

}  // namespace sennet::runtime

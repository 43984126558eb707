#pragma once

#include "graph/block_matrix.h"
#include "legalize/call.h"

// Brings a file's block-quantized constants into a BlockMatrix, without ever holding them as floats.
namespace sennet::importer {

/// Elements from one output to the next, and from one place along the depth to the next.
struct MatrixStrides {
  int64_t output;
  int64_t depth;
};

/// A constant of whole numbers. In bytes, several may share one, the first in its lowest bits.
struct PackedLevels {
  /// Of a type of 4 or 8 bits.
  Expr tensor;
  /// 2, 4 or 8.
  int64_t bits;
  MatrixStrides strides;
};

/// weight = (level - zero) scale. The caller has checked that each tensor holds all that its strides reach.
struct QuantizedMatrix {
  int64_t outputs;
  int64_t depth;
  int64_t block;
  PackedLevels levels;
  /// A float32 constant, with one place along the depth for each block.
  Expr scales;
  MatrixStrides scale_strides;
  /// The type that the file stores them in.
  DataType scale_type;
  /// Like the levels, or a float32 constant whose `bits` do not count. Without one, all are `default_zero`.
  PackedLevels zeros;
  int default_zero;
};

/// Empty if a tensor is not constant, if the matrix is empty, or if its blocks are not whole steps of the layout's.
std::optional<BlockMatrix> pack_blocks(const QuantizedMatrix& matrix);

/// The result of a DequantizeLinear of a constant matrix that is in blocks, or of 4 bits with a scale for each row or
/// column. A product or a Gather that reads it keeps it packed. Absent for any other.
Expr dequantize_blocks(Call& call, int64_t axis, int64_t block);

}  // namespace sennet::importer

#pragma once

#include "graph/ops.h"
#include "layers/block_layout.h"

// Constant weights in blocks of 4 or 8 bits, as kernels/blocks.h lays them out, and the layers that read them.
namespace sennet::importer {

/// Equal weights give the same constant, so the asset stores them once.
struct BlockMatrix {
  /// Absent after an error.
  Expr bytes;
  BlockParams params;

  /// The last axis of x times the matrix. `bias` may be absent.
  Expr multiply(Expr x, Expr bias) const;
  /// The weights of some outputs, as rows of floats.
  Expr rows_at(Expr indices) const;
  /// Those of all, [outputs, depth]. Unless it is small, it stays unbaked, so that blocks_behind finds the matrix
  /// again.
  Expr all_rows() const;
};

/// The matrix whose all_rows() these weights are, or with `inputs_first` are the transpose of.
std::optional<BlockMatrix> blocks_behind(Expr weights, bool inputs_first);

/// As dense() and matmul(), but weights with blocks_behind them stay packed.
Expr dense_keeping_blocks(Expr x, Expr weights, bool inputs_first, Expr bias);
Expr matmul_keeping_blocks(Expr a, Expr b);

/// Fills a matrix, one block of one output at a time.
class BlockWriter {
 public:
  /// `params` must pass the layers' check.
  BlockWriter(Graph& graph, const BlockParams& params);

  /// False if a limit has been reached.
  explicit operator bool() const { return memory_ != nullptr; }
  /// For the block that starts at that depth. `levels` has a byte for each depth, and is padded to whole steps.
  void write(int64_t output, int64_t first_depth, const uint8_t* levels, float scale, float offset);
  BlockMatrix finish() const;

 private:
  Graph& graph_;
  BlockParams params_;
  kernels::BlockWeights layout_;
  Shape shape_;
  std::shared_ptr<std::byte> memory_;
};

}  // namespace sennet::importer

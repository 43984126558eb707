#pragma once

#include "layers/prepare.h"

namespace sennet::runtime {

/// Tiles a loop over a shape, for several tensors with strides of their own. Axes that all of them cross alike are
/// merged, and the last two that remain are the rows and columns of the blocks that a tile visits.
class Walk {
 public:
  static constexpr int kMaxTensors = kMaxOperands + 1;

  struct Block {
    int64_t rows, columns;
    /// Of each tensor, in elements.
    int64_t offsets[kMaxTensors];
  };

  /// With `transposing`, the axis along which tensor 0 is contiguous becomes the rows.
  Walk(Prepare& c, const Shape& shape, std::span<const Shape> strides, int64_t element_work, bool transposing = false);

  /// 0 if there was no memory.
  int64_t tiles() const { return outer_.tiles * rows_.tiles * columns_.tiles; }
  int64_t work() const { return outer_.size * rows_.size * columns_.size * element_work_; }
  int64_t row_stride(int tensor) const { return stride(tensor, rank_ - 2); }
  int64_t column_stride(int tensor) const { return stride(tensor, rank_ - 1); }

  template <class Visit>
  void for_each_block(int64_t tile, Visit visit) const {
    Block block;
    int64_t index[kMaxRank];
    for (int64_t left = first_block(tile, block, index); left > 0; --left) {
      visit(block);
      if (left > 1) next_block(block, index);
    }
  }

 private:
  int64_t stride(int tensor, int axis) const { return strides_[axis * tensors_ + tensor]; }
  /// Returns how many blocks the tile has.
  int64_t first_block(int64_t tile, Block& block, int64_t* index) const;
  void next_block(Block& block, int64_t* index) const;

  int rank_ = 0, tensors_;
  int64_t element_work_;
  const int64_t* sizes_ = nullptr;
  const int64_t* strides_ = nullptr;
  Split outer_, rows_, columns_;
};

/// The strides with which `operand` is read when broadcast to `shape`.
Shape broadcast_strides(const Operand& operand, const Shape& shape);

/// A walk over output 0, in which tensor i is input i, broadcast, and the last tensor is the output.
Walk broadcast_walk(Prepare& c, int64_t element_work);

}  // namespace sennet::runtime

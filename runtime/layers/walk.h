#pragma once

#include "layers/prepare.h"

// The loop over any number of axes that broadcasting layers and strided copies share. It hands them blocks of two axes,
// which is what the kernels take.
namespace sennet::runtime {

/// Tiles a loop over a shape, for several tensors with strides of their own. Axes that all of them cross alike are
/// merged, and the last two that remain are the rows and columns of the blocks that a tile visits.
class Walk {
 public:
  /// A program's operands and its output.
  static constexpr int kMaxTensors = kMaxOperands + 1;

  struct Block {
    int64_t rows;
    int64_t columns;
    /// Where the block starts in each tensor, in elements.
    int64_t offsets[kMaxTensors];
  };

  /// `strides` has an entry for each tensor. With `transposing`, the axis along which the first tensor is contiguous
  /// becomes the rows. `row_work` is what a row costs beside its elements, where a block has several. The walk's tables
  /// last as long as the phases of `prepare`, and a copy shares them.
  Walk(Prepare& prepare, const Shape& shape, std::span<const Shape> strides, int64_t element_work,
       bool transposing = false, int64_t row_work = 0);

  /// 0 if there was no memory.
  int64_t tiles() const { return outer_.tiles * rows_.tiles * columns_.tiles; }
  /// Of one tile.
  int64_t work() const { return outer_.size * rows_.size * columns_.size * element_work_; }
  int64_t row_stride(int tensor) const { return stride(tensor, rank_ - 2); }
  int64_t column_stride(int tensor) const { return stride(tensor, rank_ - 1); }

  /// Calls visit(block) for each block of a tile. They all have the same size.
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
  void cut_into_tiles(bool transposes, int64_t row_work);
  /// Sets `index` to the block's place on each axis. Returns how many blocks the tile has.
  int64_t first_block(int64_t tile, Block& block, int64_t* index) const;
  void next_block(Block& block, int64_t* index) const;

  /// After merging. At least 2.
  int rank_ = 0;
  int tensors_;
  /// With an element's share of the work of its row and its block.
  int64_t element_work_;
  const int64_t* sizes_ = nullptr;
  /// [rank_, tensors_]
  const int64_t* strides_ = nullptr;
  /// All axes before the rows, as one.
  Split outer_;
  Split rows_;
  Split columns_;
};

/// The strides with which `operand` is read when broadcast to `shape`.
Shape broadcast_strides(const Operand& operand, const Shape& shape);

/// A walk over the first output, in which tensor i is input i, broadcast, and the last tensor is the output.
Walk broadcast_walk(Prepare& prepare, int64_t element_work, int64_t row_work = 0);

}  // namespace sennet::runtime

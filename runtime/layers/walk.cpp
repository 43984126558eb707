#include "layers/walk.h"

namespace sennet::runtime {

Walk::Walk(Prepare& c, const Shape& shape, std::span<const Shape> strides, int64_t element_work, bool transposing)
    : tensors_(static_cast<int>(strides.size())), element_work_(element_work) {
  // The innermost original axis of each merged one, behind two places for axes of size 1.
  int axes[kMaxRank + 2] = {-1, -1};
  int64_t sizes[kMaxRank + 2] = {1, 1};
  int end = 2;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 1) continue;
    const bool merges = end > 2 && std::all_of(strides.begin(), strides.end(), [&](const Shape& s) {
                          return s[axes[end - 1]] == s[axis] * shape[axis];
                        });
    if (!merges) sizes[end++] = 1;
    sizes[end - 1] *= shape[axis];
    axes[end - 1] = axis;
  }
  bool transposes = false;
  for (int i = 2; transposing && !transposes && i < end - 1; ++i) {
    if (strides[0][axes[i]] != 1) continue;
    transposes = true;
    std::rotate(axes + i, axes + i + 1, axes + end - 1);
    std::rotate(sizes + i, sizes + i + 1, sizes + end - 1);
  }

  rank_ = std::max(end - 2, 2);
  const int first = end - rank_;
  int64_t* table = c.table<int64_t>(int64_t{rank_} * (tensors_ + 1));
  if (!table) return;
  sizes_ = table;
  strides_ = table + rank_;
  int64_t outer = 1;
  for (int i = 0; i < rank_; ++i) {
    table[i] = sizes[first + i];
    if (i < rank_ - 2) outer *= table[i];
    for (int t = 0; t < tensors_; ++t) {
      table[rank_ + i * tensors_ + t] = axes[first + i] < 0 ? i == rank_ - 1 : strides[t][axes[first + i]];
    }
  }

  const int64_t rows = sizes[end - 2], columns = sizes[end - 1];
  const int64_t most =
      std::max<int64_t>(tile_work(capped_product({outer, rows, columns, element_work})) / element_work, 1);
  // A transposed block should use whole cache lines on both sides.
  columns_ = Split::at_most(columns, transposes ? most / std::clamp<int64_t>(rows, 1, 256) : most, 16);
  rows_ = Split::at_most(rows, most / columns_.size, transposes ? 16 : 1);
  outer_ = Split::at_most(outer, most / (rows_.size * columns_.size));
}

int64_t Walk::first_block(int64_t tile, Block& block, int64_t* index) const {
  int64_t column_tile = 0, row_tile = 0;
  if (tile > 0) {
    column_tile = tile % columns_.tiles;
    row_tile = tile / columns_.tiles % rows_.tiles;
    tile /= columns_.tiles * rows_.tiles;
  }
  block.rows = rows_.length(row_tile);
  block.columns = columns_.length(column_tile);
  index[rank_ - 1] = columns_.begin(column_tile);
  index[rank_ - 2] = rows_.begin(row_tile);
  int64_t outer = outer_.begin(tile);
  for (int axis = rank_ - 3; axis >= 0; outer /= sizes_[axis--]) index[axis] = outer % sizes_[axis];
  for (int t = 0; t < tensors_; ++t) {
    block.offsets[t] = 0;
    for (int axis = 0; axis < rank_; ++axis) block.offsets[t] += index[axis] * stride(t, axis);
  }
  return outer_.length(tile);
}

void Walk::next_block(Block& block, int64_t* index) const {
  for (int axis = rank_ - 3; axis >= 0; --axis) {
    const bool wraps = ++index[axis] == sizes_[axis];
    for (int t = 0; t < tensors_; ++t) block.offsets[t] += stride(t, axis) * (wraps ? 1 - sizes_[axis] : 1);
    if (!wraps) return;
    index[axis] = 0;
  }
}

Shape broadcast_strides(const Operand& operand, const Shape& shape) {
  const Shape own = strides_of(operand);
  Shape strides;
  for (int axis = own.rank() - shape.rank(); axis < own.rank(); ++axis) {
    strides.push_back(axis < 0 || operand.shape[axis] == 1 ? 0 : own[axis]);
  }
  return strides;
}

Walk broadcast_walk(Prepare& c, int64_t element_work) {
  const size_t inputs = c.layer.inputs.size();
  Shape strides[Walk::kMaxTensors];
  for (size_t i = 0; i < inputs; ++i) strides[i] = broadcast_strides(c.input(static_cast<int>(i)), c.out());
  strides[inputs] = strides_of(c.output());
  return {c, c.out(), {strides, inputs + 1}, element_work};
}

}  // namespace sennet::runtime

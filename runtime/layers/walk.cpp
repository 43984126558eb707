#include "layers/walk.h"

#include "core/tuning.h"

// A walk is made in three steps: merge the axes, choose the rows, and cut tiles. A tile takes as many columns as its
// work allows, then rows, then outer indices, so that the kernels get the longest runs.
namespace sennet::runtime {
namespace {

/// Tiles are cut at whole cache lines of floats.
constexpr int64_t kWalkTileStep = kAlignment / sizeof(float);
/// The work of stepping to a block and handing it to a kernel. It outweighs that of a small block's elements.
constexpr int64_t kWalkBlockWork = 32 * kScalarWork;

struct MergedAxis {
  /// The innermost of the shape's axes that it is made of, whose strides it has. -1 if it only makes up the rank.
  int innermost = -1;
  int64_t size = 1;
};

/// Leaves out axes of size 1, and joins each other one to the one before if no tensor has a gap between them. Returns
/// how many remain.
int merge_axes(const Shape& shape, std::span<const Shape> strides, MergedAxis* merged) {
  int count = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 1) continue;
    const auto has_no_gap = [&](const Shape& own) {
      return own[merged[count - 1].innermost] == own[axis] * shape[axis];
    };
    const bool joins = count > 0 && std::all_of(strides.begin(), strides.end(), has_no_gap);
    if (!joins) ++count;
    merged[count - 1].size *= shape[axis];
    merged[count - 1].innermost = axis;
  }
  return count;
}

/// Moves the axis with a stride of 1 to just before the last. False if only the last has one, or none does.
bool make_contiguous_axis_the_rows(const Shape& strides, MergedAxis* merged, int count) {
  for (int i = 0; i < count - 1; ++i) {
    if (strides[merged[i].innermost] != 1) continue;
    for (int j = i; j < count - 2; ++j) std::swap(merged[j], merged[j + 1]);
    return true;
  }
  return false;
}

}  // namespace

Walk::Walk(Prepare& prepare, const Shape& shape, std::span<const Shape> strides, int64_t element_work, bool transposing,
           int64_t row_work)
    : tensors_(static_cast<int>(strides.size())), element_work_(element_work) {
  SENNET_ASSERT(in_range(tensors_, 1, kMaxTensors) && element_work > 0);
  MergedAxis merged[kMaxRank];
  const int count = merge_axes(shape, strides, merged);
  const bool transposes = transposing && make_contiguous_axis_the_rows(strides[0], merged, count);

  rank_ = std::max(count, 2);
  int64_t* sizes = prepare.table<int64_t>(int64_t{rank_} * (tensors_ + 1));
  if (!sizes) return;
  int64_t* merged_strides = sizes + rank_;
  const int added = rank_ - count;
  for (int i = 0; i < rank_; ++i) {
    const MergedAxis axis = i < added ? MergedAxis() : merged[i - added];
    sizes[i] = axis.size;
    // An added axis is never stepped along. As the columns it has a stride of 1, so that it does not look broadcast.
    const int64_t added_stride = i == rank_ - 1 ? 1 : 0;
    for (int tensor = 0; tensor < tensors_; ++tensor) {
      merged_strides[i * tensors_ + tensor] = i < added ? added_stride : strides[tensor][axis.innermost];
    }
  }
  sizes_ = sizes;
  strides_ = merged_strides;
  cut_into_tiles(transposes, row_work);
}

void Walk::cut_into_tiles(bool transposes, int64_t row_work) {
  int64_t outer = 1;
  for (int axis = 0; axis < rank_ - 2; ++axis) outer *= sizes_[axis];
  const int64_t rows = sizes_[rank_ - 2];
  const int64_t columns = sizes_[rank_ - 1];
  if (rows > 1) element_work_ += row_work / std::max<int64_t>(columns, 1);
  if (outer > 1) element_work_ += (kWalkBlockWork + row_work) / std::max<int64_t>(rows * columns, 1);
  const int64_t total_work = capped_product({outer, rows, columns, element_work_});
  const int64_t most_elements = std::max<int64_t>(tile_work(total_work) / element_work_, 1);

  const int64_t least_rows = transposes ? std::clamp<int64_t>(rows, 1, tuning::kTransposedBlockRows) : 1;
  columns_ = Split::at_most(columns, most_elements / least_rows, kWalkTileStep);
  rows_ = Split::at_most(rows, most_elements / columns_.size, transposes ? kWalkTileStep : 1);
  outer_ = Split::at_most(outer, most_elements / (rows_.size * columns_.size));
}

int64_t Walk::first_block(int64_t tile, Block& block, int64_t* index) const {
  int64_t column_tile = 0;
  int64_t row_tile = 0;
  int64_t outer_tile = 0;
  // A small tensor is a single tile, which need not pay for the divisions.
  if (tile > 0) {
    column_tile = tile % columns_.tiles;
    row_tile = tile / columns_.tiles % rows_.tiles;
    outer_tile = tile / (columns_.tiles * rows_.tiles);
  }
  block.rows = rows_.length(row_tile);
  block.columns = columns_.length(column_tile);

  index[rank_ - 1] = columns_.begin(column_tile);
  index[rank_ - 2] = rows_.begin(row_tile);
  int64_t outer = outer_.begin(outer_tile);
  for (int axis = rank_ - 3; axis >= 0; --axis) {
    index[axis] = outer % sizes_[axis];
    outer /= sizes_[axis];
  }
  for (int tensor = 0; tensor < tensors_; ++tensor) {
    block.offsets[tensor] = 0;
    for (int axis = 0; axis < rank_; ++axis) block.offsets[tensor] += index[axis] * stride(tensor, axis);
  }
  return outer_.length(outer_tile);
}

void Walk::next_block(Block& block, int64_t* index) const {
  // Counts up like an odometer, over the outer axes.
  for (int axis = rank_ - 3; axis >= 0; --axis) {
    ++index[axis];
    const bool wraps = index[axis] == sizes_[axis];
    const int64_t moved = wraps ? 1 - sizes_[axis] : 1;
    for (int tensor = 0; tensor < tensors_; ++tensor) block.offsets[tensor] += stride(tensor, axis) * moved;
    if (!wraps) return;
    index[axis] = 0;
  }
}

Shape broadcast_strides(const Operand& operand, const Shape& shape) {
  const Shape own = strides_of(operand);
  SENNET_ASSERT(own.rank() <= shape.rank());
  // Shapes line up at their last axes, so the operand may lack the first ones.
  Shape strides;
  for (int axis = own.rank() - shape.rank(); axis < own.rank(); ++axis) {
    const bool repeats = axis < 0 || operand.shape[axis] == 1;
    strides.push_back(repeats ? 0 : own[axis]);
  }
  return strides;
}

Walk broadcast_walk(Prepare& prepare, int64_t element_work, int64_t row_work) {
  const size_t inputs = prepare.layer.inputs.size();
  SENNET_ASSERT(inputs < Walk::kMaxTensors);
  Shape strides[Walk::kMaxTensors];
  for (size_t i = 0; i < inputs; ++i) strides[i] = broadcast_strides(prepare.input(static_cast<int>(i)), prepare.out());
  strides[inputs] = strides_of(prepare.output());
  return {prepare, prepare.out(), {strides, inputs + 1}, element_work, /*transposing=*/false, row_work};
}

}  // namespace sennet::runtime

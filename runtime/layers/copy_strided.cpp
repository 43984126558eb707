#include "layers/picked_lines.h"
#include "layers/walk.h"

// Strided copies. A Walk reduces any number of axes to blocks of rows and columns, for copy_block. Where that would
// move only a few bytes at a time, the last axes become one line of picks instead, and the Walk goes over those before
// them.
namespace sennet::runtime {
namespace {

/// A line takes in further axes while it stays within this many bytes.
constexpr int64_t kMostJoinedLineBytes = 256;
/// A transpose with a side this long has the kernels' squares to itself, and they beat this many loads for a vector.
constexpr int64_t kLongTransposedSide = 32;
constexpr int64_t kWindowsOfTranspose = 4;
/// With fewer elements in a block of the Walk, getting to the block takes longer than moving them.
constexpr int64_t kSmallBlockElements = 64;

enum CopyTensor : uint8_t { kCopySource, kCopyTarget };

/// Without axes of size 1, and with those merged that leave no gap on either side. Strides count elements.
struct CopyAxes {
  Shape sizes;
  Shape strides[2];

  void add(int64_t size, int64_t from, int64_t to) {
    if (size == 1) return;
    const int last = sizes.rank() - 1;
    if (last >= 0 && strides[kCopySource][last] == from * size && strides[kCopyTarget][last] == to * size) {
      sizes[last] *= size;
      strides[kCopySource][last] = from;
      strides[kCopyTarget][last] = to;
      return;
    }
    sizes.push_back(size);
    strides[kCopySource].push_back(from);
    strides[kCopyTarget].push_back(to);
  }

  int last() const { return sizes.rank() - 1; }
  bool ends_in_rows() const { return strides[kCopySource][last()] == 1 && strides[kCopyTarget][last()] == 1; }
  /// The axis that the Walk makes the rows of a transpose, or -1.
  int transposed_axis() const {
    const Shape& from = strides[kCopySource];
    const auto axis = static_cast<int>(std::find(from.begin(), from.end(), 1) - from.begin());
    return axis < last() ? axis : -1;
  }
  /// Of one block of the Walk.
  int64_t rows() const {
    if (transposed_axis() >= 0) return sizes[transposed_axis()];
    return last() > 0 ? sizes[last() - 1] : 1;
  }
};

struct StridedCopy {
  Walk walk;
  int64_t element_bytes;
  Place source;
  int64_t source_offset;
  Place target;
  int64_t target_offset;
  /// If it has a table, each column of the walk is one of its lines.
  PickedLines lines;

  void operator()(const Tile& tile, int64_t index) const {
    const Steps from_step = {walk.row_stride(kCopySource), walk.column_stride(kCopySource)};
    const Steps to_step = {walk.row_stride(kCopyTarget), walk.column_stride(kCopyTarget)};
    walk.for_each_block(index, [&](const Walk::Block& block) {
      const std::byte* from = source.in(tile) + (source_offset + block.offsets[kCopySource]) * element_bytes;
      std::byte* to = target.in(tile) + (target_offset + block.offsets[kCopyTarget]) * element_bytes;
      if (!lines.table) {
        copy_block(tile, element_bytes, block.rows, block.columns, from, from_step, to, to_step);
        return;
      }
      for (int64_t row = 0; row < block.rows; ++row) {
        lines.copy(from + row * from_step.row * element_bytes, to + row * to_step.row * element_bytes, block.columns);
      }
    });
  }
};

/// The loads for one vector up to which shuffles beat copy_block.
int64_t windows_to_beat(const CopyAxes& axes, const PickedLines& lines, int64_t element_size) {
  const int64_t columns = axes.sizes[axes.last()];
  const bool is_long_transpose = axes.transposed_axis() >= 0 && axes.strides[kCopySource][axes.last()] != 0 &&
                                 std::max(axes.rows(), columns) >= kLongTransposedSide;
  if (is_long_transpose) return element_size <= 2 ? kWindowsOfTranspose : 0;
  return axes.rows() * columns < kSmallBlockElements ? PickedLines::kMostWindows : lines.worthwhile_windows();
}

/// Tries shuffles for the last axes. If they pay, it takes those axes away, and returns lines with a table.
PickedLines shuffle_last_axes(Prepare& prepare, CopyAxes& axes, int64_t element_size) {
  const Shape& from = axes.strides[kCopySource];
  const Shape& to = axes.strides[kCopyTarget];
  const int64_t block = axes.ends_in_rows() ? axes.sizes[axes.last()] : 1;
  if (block * element_size >= kernels::kShuffleBytes) return {};

  // A line is adjacent in the target. Its blocks are listed from the innermost axis out.
  int32_t indices[kMostJoinedLineBytes] = {};
  int64_t blocks = 1;
  int axis = axes.ends_in_rows() ? axes.last() - 1 : axes.last();
  for (; axis > 0 && to[axis] == blocks * block; --axis) {
    const int64_t joined = blocks * axes.sizes[axis];
    const bool fits_index = std::abs(from[axis]) * axes.sizes[axis] <= INT32_MAX / kMaxRank;
    if (joined * block * element_size > kMostJoinedLineBytes || !fits_index) break;
    for (int64_t i = blocks; i < joined; ++i) indices[i] = indices[i - blocks] + static_cast<int32_t>(from[axis]);
    blocks = joined;
  }
  PickedLines lines = {.indices = indices,
                       .blocks = blocks,
                       .index_bytes = element_size,
                       .block_bytes = block * element_size,
                       .from_step = from[axis] * element_size,
                       .to_step = to[axis] * element_size};
  const int64_t count = product(axes.sizes, 0, axis + 1);
  if (!lines.add_shuffle(prepare, count, axes.sizes[axis], windows_to_beat(axes, lines, element_size))) return {};
  int32_t* kept = prepare.table<int32_t>(blocks);
  if (!kept) return {};
  std::copy_n(indices, blocks, kept);
  lines.indices = kept;

  CopyAxes outer;
  for (int i = 0; i <= axis; ++i) outer.add(axes.sizes[i], from[i], to[i]);
  axes = outer;
  return lines;
}

/// Of one element that copy_block moves.
int64_t strided_element_work(const CopyAxes& axes, int64_t element_size) {
  const int64_t columns = axes.sizes[axes.last()];
  const bool fills_rows = axes.strides[kCopySource][axes.last()] == 0 && axes.strides[kCopyTarget][axes.last()] == 1;
  const bool has_squares = axes.transposed_axis() >= 0 && element_size <= 4;
  // With gaps on either side, a byte counts as twice the work.
  int64_t work = 2 * element_size * kCopiedByteWork + 4 * kScalarWork / (axes.rows() * columns);
  if (!has_squares) work += axes.ends_in_rows() || fills_rows ? kMovedBlockWork / columns : kMovedBlockWork;
  return work;
}

}  // namespace

void copy_strided(Prepare& prepare, const Shape& shape, int64_t element_size, const Strided& from, const Strided& to) {
  SENNET_ASSERT(from.strides.rank() >= shape.rank() && to.strides.rank() >= shape.rank());
  if (shape.count() == 0) return;
  CopyAxes axes;
  for (int axis = 0; axis < shape.rank(); ++axis) axes.add(shape[axis], from.strides[axis], to.strides[axis]);
  if (axes.sizes.rank() == 0 || (axes.sizes.rank() == 1 && axes.ends_in_rows())) {
    copy_adjacent(prepare, shape.count() * element_size, from.place, from.offset * element_size, to.place,
                  to.offset * element_size);
    return;
  }

  // The gaps of pitched rows belong to other tensors, which this very layer may write.
  const bool owns_gaps =
      from.place.kind == Place::input && prepare.input(static_cast<int>(from.place.index)).pitch == 0;
  const PickedLines lines = owns_gaps ? shuffle_last_axes(prepare, axes, element_size) : PickedLines{};
  const int64_t work = lines.table ? lines.blocks * lines.block_work() : strided_element_work(axes, element_size);
  const StridedCopy copy = {.walk = Walk(prepare, axes.sizes, axes.strides, work, /*transposing=*/true),
                            .element_bytes = element_size,
                            .source = from.place,
                            .source_offset = from.offset,
                            .target = to.place,
                            .target_offset = to.offset,
                            .lines = lines};
  prepare.phase(copy.walk.tiles(), copy.walk.work(), copy);
}

}  // namespace sennet::runtime

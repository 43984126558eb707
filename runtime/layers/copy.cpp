#include "layers/copy.h"

#include "layers/walk.h"

// Strided copies. A Walk reduces any number of axes to blocks of rows and columns, and copy_block picks the fastest way
// to move one: a kernel, memcpy for each row, or one element at a time.
namespace sennet::runtime {
namespace {

/// Elements that copy_spaced moves in one turn of its loop, since the loop's own steps cost as much as one move.
constexpr int64_t kCopiesPerTurn = 4;

/// Gaps count bytes.
template <int64_t kSize>
void copy_spaced(const std::byte* from, int64_t from_gap, std::byte* to, int64_t to_gap, int64_t count) {
  int64_t i = 0;
  for (; i + kCopiesPerTurn <= count; i += kCopiesPerTurn) {
    std::memcpy(to + i * to_gap, from + i * from_gap, kSize);
    std::memcpy(to + (i + 1) * to_gap, from + (i + 1) * from_gap, kSize);
    std::memcpy(to + (i + 2) * to_gap, from + (i + 2) * from_gap, kSize);
    std::memcpy(to + (i + 3) * to_gap, from + (i + 3) * from_gap, kSize);
  }
  for (; i < count; ++i) std::memcpy(to + i * to_gap, from + i * from_gap, kSize);
}

template <int64_t kSize>
void copy_row_by_row(int64_t rows, int64_t columns, const std::byte* from, Steps from_step, std::byte* to,
                     Steps to_step) {
  const int64_t from_gap = from_step.column * kSize;
  const int64_t to_gap = to_step.column * kSize;
  for (int64_t row = 0; row < rows; ++row) {
    const std::byte* source = from + row * from_step.row * kSize;
    std::byte* target = to + row * to_step.row * kSize;
    if (from_gap == kSize && to_gap == kSize) {
      std::memcpy(target, source, columns * kSize);
    } else {
      copy_spaced<kSize>(source, from_gap, target, to_gap, columns);
    }
  }
}

/// Whether the elements lie one after another, in order. The stride of an axis of size 1 is never used.
bool has_dense_strides(const Shape& shape, const Shape& strides) {
  int64_t expected = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

/// Adds a phase that copies adjacent bytes.
void copy_adjacent(Prepare& prepare, int64_t bytes, Place from, int64_t from_byte, Place to, int64_t to_byte) {
  const auto body = [=](const Tile& tile, int64_t begin, int64_t end) {
    std::memmove(to.in(tile) + to_byte + begin, from.in(tile) + from_byte + begin, end - begin);
  };
  prepare.ranges(bytes, kCopiedByteWork, body, kAlignment);
}

struct StridedCopy {
  /// The walk's tensors.
  enum : uint8_t { kSource, kTarget };

  Walk walk;
  int64_t element_bytes;
  Place source;
  int64_t source_offset;
  Place target;
  int64_t target_offset;

  void operator()(const Tile& tile, int64_t index) const {
    walk.for_each_block(index, [&](const Walk::Block& block) {
      const std::byte* from = source.in(tile) + (source_offset + block.offsets[kSource]) * element_bytes;
      std::byte* to = target.in(tile) + (target_offset + block.offsets[kTarget]) * element_bytes;
      copy_block(tile, element_bytes, block.rows, block.columns, from, steps_of(kSource), to, steps_of(kTarget));
    });
  }

  Steps steps_of(int tensor) const { return {walk.row_stride(tensor), walk.column_stride(tensor)}; }
};

}  // namespace

void copy_block(const Tile& tile, int64_t size, int64_t rows, int64_t columns, const std::byte* from, Steps from_step,
                std::byte* to, Steps to_step) {
  SENNET_ASSERT(size == 1 || size == 2 || size == 4 || size == 8);

  // The long side makes the better inner loop. A true transpose stays as it is, for its kernel.
  const bool is_transpose = from_step.row == 1 && from_step.column != 0;
  if (columns < kCopiesPerTurn && rows > columns && !is_transpose) {
    std::swap(rows, columns);
    std::swap(from_step.row, from_step.column);
    std::swap(to_step.row, to_step.column);
  }

  // These kernels only move bits, so they serve every 4-byte type.
  if (size == sizeof(float) && to_step.column == 1) {
    const auto* source = reinterpret_cast<const float*>(from);
    auto* target = reinterpret_cast<float*>(to);
    if (from_step.column == 0 || from_step.column == 1) {
      tile.kernels->map({.op = Op::copy,
                         .rows = rows,
                         .columns = columns,
                         .in = {{.data = source, .row_stride = from_step.row, .splat = from_step.column == 0}},
                         .out = target,
                         .out_stride = to_step.row});
      return;
    }
    if (from_step.row == 1) {
      tile.kernels->transpose(source, from_step.column, target, to_step.row, columns, rows);
      return;
    }
  }

  with_element_size(size, [=]<class T>(T) { copy_row_by_row<sizeof(T)>(rows, columns, from, from_step, to, to_step); });
}

void copy_strided(Prepare& prepare, const Shape& shape, int64_t element_size, const Strided& from, const Strided& to) {
  SENNET_ASSERT(from.strides.rank() >= shape.rank() && to.strides.rank() >= shape.rank());
  if (shape.count() == 0) return;
  if (has_dense_strides(shape, from.strides) && has_dense_strides(shape, to.strides)) {
    copy_adjacent(prepare, shape.count() * element_size, from.place, from.offset * element_size, to.place,
                  to.offset * element_size);
    return;
  }

  // With gaps on either side, an element counts as twice the work.
  const Shape strides[] = {from.strides, to.strides};
  const StridedCopy copy = {.walk = Walk(prepare, shape, strides, 2 * kElementWork, /*transposing=*/true),
                            .element_bytes = element_size,
                            .source = from.place,
                            .source_offset = from.offset,
                            .target = to.place,
                            .target_offset = to.offset};
  prepare.phase(copy.walk.tiles(), copy.walk.work(), copy);
}

void copy_bytes(Prepare& prepare) {
  const Operand& values = prepare.input(kOnlyInput);
  const auto bytes = static_cast<int64_t>(byte_size(values.type, values.shape.count()));
  copy_adjacent(prepare, bytes, kFirstInput, 0, kFirstOutput, 0);
}

}  // namespace sennet::runtime

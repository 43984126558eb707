#include "layers/copy.h"

#include "layers/walk.h"

namespace sennet::runtime {
namespace {

/// Short enough that a tile can hold several.
constexpr int64_t kLongestBlock = 4096;

template <int64_t kSize>
void copy_spaced(const std::byte* from, int64_t from_gap, std::byte* to, int64_t to_gap, int64_t count) {
  int64_t i = 0;
  for (; i + 4 <= count; i += 4) {
    std::memcpy(to + i * to_gap, from + i * from_gap, kSize);
    std::memcpy(to + (i + 1) * to_gap, from + (i + 1) * from_gap, kSize);
    std::memcpy(to + (i + 2) * to_gap, from + (i + 2) * from_gap, kSize);
    std::memcpy(to + (i + 3) * to_gap, from + (i + 3) * from_gap, kSize);
  }
  for (; i < count; ++i) std::memcpy(to + i * to_gap, from + i * from_gap, kSize);
}

bool is_dense(const Shape& shape, const Shape& strides) {
  int64_t expected = 1;
  for (int axis = shape.rank() - 1; axis >= 0; expected *= shape[axis--]) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
  }
  return true;
}

/// Adds a phase that copies adjacent bytes.
void copy_run(Prepare& c, int64_t bytes, Place from, int64_t from_byte, Place to, int64_t to_byte) {
  c.ranges(
      bytes, kElementWork / 4,
      [=](const Tile& t, int64_t begin, int64_t end) {
        std::memmove(to.in(t) + to_byte + begin, from.in(t) + from_byte + begin, end - begin);
      },
      kAlignment);
}

/// copy_mapped, with the axes behind the last mapped one merged into blocks.
struct MappedCopy {
  IndexMaps maps;
  Shape out, from_strides;
  int last;
  int64_t size, block;
  uint64_t fill;

  /// Copies the blocks [begin, end) of one line along the last mapped axis. A null line is all fill.
  void copy_line(const Tile& t, const std::byte* line, int64_t begin, int64_t end, std::byte* to) const {
    const int32_t* map = maps.axes[last];
    const auto* filler = reinterpret_cast<const std::byte*>(&fill);
    const auto source = [&](int64_t i) { return !line ? -1 : map ? map[i] : i; };
    while (begin < end) {
      // The longest run whose sources are evenly spaced.
      const int64_t first = source(begin), step = begin + 1 < end && first >= 0 ? source(begin + 1) - first : 0;
      int64_t count = 1;
      while (begin + count < end && source(begin + count) == first + count * step &&
             (first < 0 || source(begin + count) >= 0))
        ++count;
      const std::byte* from = first < 0 ? filler : line + first * from_strides[last] * size;
      const int64_t from_step = step * from_strides[last];
      if (block == 1) {
        copy_block(t, size, 1, count, from, {0, from_step}, to, {0, block});
      } else if (from_step == block) {
        copy_block(t, size, 1, count * block, from, {0, 1}, to, {0, 1});
      } else {
        copy_block(t, size, count, block, from, {from_step, first >= 0}, to, {block, 1});
      }
      begin += count;
      to += count * block * size;
    }
  }

  void operator()(const Tile& t, int64_t begin, int64_t end) const {
    while (begin < end) {
      const int64_t first = begin % out[last], count = std::min(out[last] - first, end - begin);
      const std::byte* line = t.in<std::byte>(0);
      int64_t rest = begin / out[last];
      for (int axis = last - 1; axis >= 0 && line; rest /= out[axis--]) {
        const int64_t index = maps.axes[axis] ? maps.axes[axis][rest % out[axis]] : rest % out[axis];
        line = index < 0 ? nullptr : line + index * from_strides[axis] * size;
      }
      copy_line(t, line, first, first + count, t.out<std::byte>() + begin * block * size);
      begin += count;
    }
  }
};

}  // namespace

void copy_block(const Tile& t, int64_t size, int64_t rows, int64_t columns, const std::byte* from, Steps from_step,
                std::byte* to, Steps to_step) {
  if (columns < 4 && rows > columns && (from_step.row != 1 || from_step.column == 0)) {
    // The long side makes the better inner loop.
    std::swap(rows, columns);
    std::swap(from_step.row, from_step.column);
    std::swap(to_step.row, to_step.column);
  }
  if (size == sizeof(float) && to_step.column == 1) {
    // These kernels only move bits, so they serve every 4-byte type.
    const auto* source = reinterpret_cast<const float*>(from);
    auto* target = reinterpret_cast<float*>(to);
    if (from_step.column == 0 || from_step.column == 1) {
      return t.kernels->map(
          {Op::copy, rows, columns, {{source, from_step.row, from_step.column == 0}}, target, to_step.row});
    }
    if (from_step.row == 1) return t.kernels->transpose(source, from_step.column, target, to_step.row, columns, rows);
  }
  with_element_size(size, [=](auto element) {
    constexpr int64_t kSize = sizeof element;
    const int64_t from_gap = from_step.column * kSize, to_gap = to_step.column * kSize;
    for (int64_t row = 0; row < rows; ++row) {
      const std::byte* source = from + row * from_step.row * kSize;
      std::byte* target = to + row * to_step.row * kSize;
      if (from_gap == kSize && to_gap == kSize) {
        std::memcpy(target, source, columns * kSize);
      } else {
        copy_spaced<kSize>(source, from_gap, target, to_gap, columns);
      }
    }
  });
}

void copy_strided(Prepare& c, const Shape& shape, int64_t element_size, const Strided& from, const Strided& to) {
  if (shape.count() == 0) return;
  if (is_dense(shape, from.strides) && is_dense(shape, to.strides)) {
    return copy_run(c, shape.count() * element_size, from.place, from.offset * element_size, to.place,
                    to.offset * element_size);
  }
  const Shape strides[] = {from.strides, to.strides};
  const Walk walk(c, shape, strides, kElementWork * 2, true);
  c.phase(walk.tiles(), walk.work(),
          [walk, element_size, source = from.place, from_offset = from.offset, target = to.place,
           to_offset = to.offset](const Tile& t, int64_t tile) {
            walk.for_each_block(tile, [&](const Walk::Block& b) {
              copy_block(t, element_size, b.rows, b.columns, source.in(t) + (from_offset + b.offsets[0]) * element_size,
                         {walk.row_stride(0), walk.column_stride(0)},
                         target.in(t) + (to_offset + b.offsets[1]) * element_size,
                         {walk.row_stride(1), walk.column_stride(1)});
            });
          });
}

void copy_bytes(Prepare& c) {
  const auto bytes = static_cast<int64_t>(byte_size(c.input(0).type, c.in(0).count()));
  copy_run(c, bytes, kFirstInput, 0, kFirstOutput, 0);
}

void copy_mapped(Prepare& c, const IndexMaps& maps, uint64_t fill) {
  const int rank = c.out().rank();
  if (rank == 0) return copy_bytes(c);
  int last = rank - 1;
  while (last > 0 && !maps.axes[last] && product(c.out(), last) <= kLongestBlock) --last;
  const int64_t block = product(c.out(), last + 1);
  const MappedCopy copy = {maps, c.out(), strides_of(c.input(0)), last, element_size(c.input(0).type), block, fill};
  c.ranges(product(c.out(), 0, last + 1), block * kElementWork + kScalarWork, copy);
}

int64_t padded_index(int64_t index, int64_t size, PadMode mode) {
  if (index >= 0 && index < size) return index;
  if (mode == PadMode::constant || size == 0) return -1;
  if (mode == PadMode::edge || size == 1) return index < 0 ? 0 : size - 1;
  const int64_t period = mode == PadMode::wrap ? size : mode == PadMode::reflect ? 2 * size - 2 : 2 * size;
  const int64_t at = (index % period + period) % period;
  return at < size ? at : period - at - (mode == PadMode::symmetric);
}

}  // namespace sennet::runtime

#include "layers/copy.h"

// Mapped copies, for padding and for resizing to the nearest element. The axes behind the last mapped one are merged
// into blocks that move whole. Along that axis, the map is cut into runs of evenly spaced sources, and each run is one
// call of copy_block.
namespace sennet::runtime {
namespace {

/// In elements. Short enough that a tile can hold several blocks.
constexpr int64_t kLongestMappedBlock = 4096;

/// Blocks whose sources lie `step` indices apart, from `first` on. A negative `first` makes them all fill.
struct SourceRun {
  int64_t first;
  int64_t step;
  int64_t count;
};

struct MappedCopy {
  IndexMaps maps;
  Shape out;
  Shape from_strides;
  /// The axis that lines run along. Each of its indices is one block.
  int line_axis;
  int64_t element_bytes;
  int64_t block;
  uint64_t fill;

  /// The longest run that starts at `begin`.
  SourceRun run_at(bool is_all_fill, int64_t begin, int64_t end) const {
    const int32_t* map = maps.axes[line_axis];
    const auto source = [&](int64_t index) -> int64_t {
      if (is_all_fill) return kFillIndex;
      return map ? map[index] : index;
    };
    const int64_t first = source(begin);
    const int64_t step = begin + 1 < end && first >= 0 ? source(begin + 1) - first : 0;
    int64_t count = 1;
    for (; begin + count < end; ++count) {
      const int64_t next = source(begin + count);
      const bool turns_to_fill = first >= 0 && next < 0;
      if (next != first + count * step || turns_to_fill) break;
    }
    return {.first = first, .step = step, .count = count};
  }

  /// Copies the blocks [begin, end) of one line. A null line is all fill.
  void copy_line(const Tile& tile, const std::byte* line, int64_t begin, int64_t end, std::byte* to) const {
    while (begin < end) {
      const SourceRun run = run_at(!line, begin, end);
      const bool is_fill = run.first < 0;
      const std::byte* from = is_fill ? reinterpret_cast<const std::byte*>(&fill)
                                      : line + run.first * from_strides[line_axis] * element_bytes;
      const int64_t from_step = run.step * from_strides[line_axis];
      if (block == 1) {
        copy_block(tile, element_bytes, 1, run.count, from, {0, from_step}, to, {0, 1});
      } else if (from_step == block) {
        // Adjacent blocks make one long row.
        copy_block(tile, element_bytes, 1, run.count * block, from, {0, 1}, to, {0, 1});
      } else {
        copy_block(tile, element_bytes, run.count, block, from, {from_step, is_fill ? 0 : 1}, to, {block, 1});
      }
      begin += run.count;
      to += run.count * block * element_bytes;
    }
  }

  /// The input's line for a line of the output, or null if an outer axis maps it to the fill value.
  const std::byte* source_line(const Tile& tile, int64_t out_line) const {
    const std::byte* line = kFirstInput.in(tile);
    for (int axis = line_axis - 1; axis >= 0 && line; --axis) {
      const int64_t out_index = out_line % out[axis];
      const int64_t index = maps.axes[axis] ? maps.axes[axis][out_index] : out_index;
      if (index < 0) return nullptr;
      line += index * from_strides[axis] * element_bytes;
      out_line /= out[axis];
    }
    return line;
  }

  /// `begin` and `end` count blocks of the output.
  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    const int64_t length = out[line_axis];
    while (begin < end) {
      const int64_t first = begin % length;
      const int64_t count = std::min(length - first, end - begin);
      std::byte* to = tile.out<std::byte>() + begin * block * element_bytes;
      copy_line(tile, source_line(tile, begin / length), first, first + count, to);
      begin += count;
    }
  }
};

/// After how many indices the padding repeats itself.
int64_t padding_period(int64_t size, PadMode mode) {
  if (mode == PadMode::wrap) return size;
  // There and back again. Only `symmetric` visits each end twice.
  return mode == PadMode::reflect ? 2 * size - 2 : 2 * size;
}

}  // namespace

void copy_mapped(Prepare& prepare, const IndexMaps& maps, uint64_t fill) {
  const Shape& out = prepare.out();
  const Operand& values = prepare.input(kOnlyInput);
  SENNET_ASSERT(values.shape.rank() == out.rank());
  if (out.rank() == 0) {
    copy_bytes(prepare);
    return;
  }

  int line_axis = out.rank() - 1;
  while (line_axis > 0 && !maps.axes[line_axis] && product(out, line_axis) <= kLongestMappedBlock) --line_axis;
  const MappedCopy copy = {.maps = maps,
                           .out = out,
                           .from_strides = strides_of(values),
                           .line_axis = line_axis,
                           .element_bytes = element_size(values.type),
                           .block = product(out, line_axis + 1),
                           .fill = fill};
  prepare.ranges(product(out, 0, line_axis + 1), copy.block * kElementWork + kScalarWork, copy);
}

int64_t padded_index(int64_t index, int64_t size, PadMode mode) {
  if (index >= 0 && index < size) return index;
  if (mode == PadMode::constant || size == 0) return kFillIndex;
  if (mode == PadMode::edge || size == 1) return index < 0 ? 0 : size - 1;
  const int64_t period = padding_period(size, mode);
  const int64_t place = (index % period + period) % period;
  if (place < size) return place;
  return mode == PadMode::symmetric ? period - place - 1 : period - place;
}

}  // namespace sennet::runtime

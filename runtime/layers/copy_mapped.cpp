#include "layers/picked_lines.h"
#include "layers/rectangles.h"

// Mapped copies, for padding, tiling and resizing to the nearest element. The axes behind the last mapped one are
// merged into blocks that move whole, and that axis makes the lines. All lines follow the same map, so it is cut into
// pieces once, and lines that follow each other in the input are copied together.
namespace sennet::runtime {
namespace {

/// In elements. Short enough that a tile can hold several blocks.
constexpr int64_t kLongestMappedBlock = 4096;
/// Blocks that lie side by side in the input move as one from this many on, and from this many bytes.
constexpr int64_t kLeastAdjacentBlocks = 4;
constexpr int64_t kLeastAdjacentBytes = 128;
/// The bytes of the lines that are filled piece by piece. They stay in the first-level cache between two pieces.
constexpr int64_t kMostPiecedBytes = 16 << 10;

/// The blocks of a line from the end of the piece before.
struct LinePiece {
  enum Kind : uint8_t { picked, adjacent, filled };
  Kind kind;
  int64_t end;
};

/// The end of the indices from `begin` on that count up by one, or that are all kFillIndex.
int64_t end_of_run(const int32_t* map, int64_t begin, int64_t length) {
  const int step = map[begin] == kFillIndex ? 0 : 1;
  int64_t end = begin + 1;
  while (end < length && map[end] - map[end - 1] == step) ++end;
  return end;
}

/// Returns how many there are. `pieces` may be null, to count them.
int64_t cut_into_pieces(const PickedLines& lines, LinePiece* pieces) {
  int64_t count = 0;
  LinePiece piece = {};
  while (piece.end < lines.blocks) {
    const int64_t end = lines.indices ? end_of_run(lines.indices, piece.end, lines.blocks) : lines.blocks;
    const int64_t blocks = end - piece.end;
    const bool is_long = blocks >= kLeastAdjacentBlocks && blocks * lines.block_bytes >= kLeastAdjacentBytes;
    LinePiece::Kind kind = is_long || !lines.indices ? LinePiece::adjacent : LinePiece::picked;
    if (lines.indices && lines.indices[piece.end] == kFillIndex) kind = LinePiece::filled;
    const bool joins = count > 0 && kind == LinePiece::picked && piece.kind == LinePiece::picked;
    if (!joins) ++count;
    piece = {kind, end};
    if (pieces) pieces[count - 1] = piece;
  }
  return count;
}

struct MappedCopy {
  IndexMaps maps;
  Shape out;
  Shape from_strides;
  int line_axis;
  int64_t element_bytes;
  uint64_t fill;
  /// Its indices are null if the line's axis has no map.
  PickedLines lines;
  std::span<const LinePiece> pieces;
  /// For each index of the axis before the lines, the end_of_run. Null if that axis has no map.
  const int32_t* run_ends;
  int64_t most_lines_at_once;

  /// Fills the blocks [begin, end) of `count` lines with the fill value.
  void fill_blocks(const Tile& tile, std::byte* to, int64_t count, int64_t begin, int64_t end) const {
    copy_block(tile, element_bytes, count, (end - begin) * lines.block_bytes / element_bytes,
               reinterpret_cast<const std::byte*>(&fill), {0, 0}, to + begin * lines.block_bytes,
               {lines.to_step / element_bytes, 1});
  }

  /// Copies the blocks [begin, end) of `count` lines. A null source is all fill.
  void copy_lines(const Tile& tile, const std::byte* from, std::byte* to, int64_t count, int64_t begin,
                  int64_t end) const {
    if (!from) return fill_blocks(tile, to, count, begin, end);
    if (lines.table && end - begin == lines.blocks) return lines.copy(from, to, count);
    auto piece = std::partition_point(pieces.begin(), pieces.end(), [&](LinePiece at) { return at.end <= begin; });
    for (; begin < end; ++piece) {
      const int64_t stop = std::min(piece->end, end);
      if (piece->kind == LinePiece::picked) {
        lines.copy_blocks(from, to, count, begin, stop);
      } else if (piece->kind == LinePiece::filled) {
        fill_blocks(tile, to, count, begin, stop);
      } else {
        const int64_t first = lines.indices ? lines.indices[begin] : begin;
        copy_block(tile, element_bytes, count, (stop - begin) * lines.block_bytes / element_bytes,
                   from + first * lines.block_bytes, {lines.from_step / element_bytes, 1},
                   to + begin * lines.block_bytes, {lines.to_step / element_bytes, 1});
      }
      begin = stop;
    }
  }

  /// A sheet is the lines along the axis before the line's. Null if an outer axis maps it to the fill value.
  const std::byte* source_sheet(const Tile& tile, int64_t out_sheet) const {
    const std::byte* sheet = kFirstInput.in(tile);
    for (int axis = line_axis - 2; axis >= 0; --axis) {
      const int64_t out_index = out_sheet % out[axis];
      const int64_t index = maps.axes[axis] ? maps.axes[axis][out_index] : out_index;
      if (index == kFillIndex) return nullptr;
      sheet += index * from_strides[axis] * element_bytes;
      out_sheet /= out[axis];
    }
    return sheet;
  }

  /// Copies the blocks [begin, end) of the lines [first, last) of a sheet.
  void copy_sheet(const Tile& tile, const std::byte* from, std::byte* to, int64_t first, int64_t last, int64_t begin,
                  int64_t end) const {
    const int32_t* map = run_ends ? maps.axes[line_axis - 1] : nullptr;
    // The lines that were last copied from the input. Repeating those is faster than picking their blocks again.
    int64_t picked_first = first;
    int64_t picked_count = 0;
    for (int64_t line = first; line < last;) {
      const int64_t index = map ? map[line] : line;
      int64_t count = std::min({last - line, most_lines_at_once, map ? run_ends[line] - line : last});
      std::byte* target = to + line * lines.to_step;
      const int64_t repeated = map ? index - map[picked_first] : -1;
      if (map && in_range(repeated, 0, picked_count - 1) && map[picked_first] != kFillIndex) {
        count = std::min(count, picked_count - repeated);
        std::memcpy(target, to + (picked_first + repeated) * lines.to_step, count * lines.to_step);
      } else {
        const std::byte* source = from && index != kFillIndex ? from + index * lines.from_step : nullptr;
        copy_lines(tile, source, target, count, begin, end);
        picked_first = line;
        picked_count = count;
      }
      line += count;
    }
  }

  /// `begin` and `end` count blocks of the output.
  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    const int64_t sheet_lines = line_axis > 0 ? out[line_axis - 1] : 1;
    const auto copy_rectangle = [&](int64_t line, int64_t count, int64_t first, int64_t blocks) {
      const int64_t in_sheet = line % sheet_lines;
      std::byte* to = tile.out<std::byte>() + (line - in_sheet) * lines.to_step;
      copy_sheet(tile, source_sheet(tile, line / sheet_lines), to, in_sheet, in_sheet + count, first, first + blocks);
    };
    for_each_rectangle(begin, end, lines.blocks, sheet_lines, copy_rectangle);
  }
};

/// Null if there is no map, or no memory.
const int32_t* list_run_ends(Prepare& prepare, const int32_t* map, int64_t length) {
  int32_t* ends = map ? prepare.table<int32_t>(length) : nullptr;
  for (int64_t begin = 0; ends && begin < length; begin = ends[begin]) {
    const int64_t end = end_of_run(map, begin, length);
    std::fill(ends + begin, ends + end, static_cast<int32_t>(end));
  }
  return ends;
}

/// After how many indices the padding repeats itself.
int64_t padding_period(int64_t size, PadMode mode) {
  if (mode == PadMode::wrap) return size;
  // There and back again. Only `symmetric` visits each end twice.
  return mode == PadMode::reflect ? 2 * size - 2 : 2 * size;
}

}  // namespace

void copy_mapped(Prepare& prepare, const IndexMaps& maps, uint64_t fill) {
  const Shape& out = prepare.out();
  const Shape& in = prepare.in(kOnlyInput);
  SENNET_ASSERT(in.rank() == out.rank() && prepare.input(kOnlyInput).pitch == 0);
  if (out.rank() == 0) {
    copy_bytes(prepare);
    return;
  }

  int line_axis = out.rank() - 1;
  while (line_axis > 0 && !maps.axes[line_axis] && product(out, line_axis) <= kLongestMappedBlock) --line_axis;
  const int64_t element_bytes = element_size(prepare.output().type);
  const int64_t block_bytes = product(out, line_axis + 1) * element_bytes;
  PickedLines lines = {.indices = maps.axes[line_axis],
                       .blocks = out[line_axis],
                       .index_bytes = block_bytes,
                       .block_bytes = block_bytes,
                       .from_step = in[line_axis] * block_bytes,
                       .to_step = out[line_axis] * block_bytes};
  const int64_t piece_count = cut_into_pieces(lines, nullptr);
  LinePiece* pieces = prepare.table<LinePiece>(piece_count);
  if (!pieces) return;
  cut_into_pieces(lines, pieces);

  const int64_t line_count = product(out, 0, line_axis);
  const int64_t sheet_lines = line_axis > 0 ? out[line_axis - 1] : 1;
  const int32_t* run_ends = list_run_ends(prepare, line_axis > 0 ? maps.axes[line_axis - 1] : nullptr, sheet_lines);
  // Lines are grouped for a shuffle as far as the run in the middle of a sheet has them, which is the usual one.
  int64_t usual_run = sheet_lines;
  if (run_ends) usual_run = std::count(run_ends, run_ends + sheet_lines, run_ends[sheet_lines / 2]);
  const bool is_all_picked = piece_count == 1 && pieces[0].kind == LinePiece::picked;
  if (is_all_picked) lines.add_shuffle(prepare, line_count, usual_run, lines.worthwhile_windows());

  const MappedCopy copy = {
      .maps = maps,
      .out = out,
      .from_strides = dense_strides(in),
      .line_axis = line_axis,
      .element_bytes = element_bytes,
      .fill = fill,
      .lines = lines,
      .pieces = {pieces, static_cast<size_t>(piece_count)},
      .run_ends = run_ends,
      .most_lines_at_once = lines.table ? sheet_lines : divide_up(kMostPiecedBytes, lines.to_step)};
  // Each run of lines takes a few calls, and each sheet a few divisions.
  const int64_t run_work = 4 * kScalarWork / (usual_run * lines.blocks);
  const int64_t work = run_work + (is_all_picked ? lines.block_work() : 2 * block_bytes * kCopiedByteWork);
  prepare.ranges(line_count * lines.blocks, work, copy, lines.table ? lines.blocks : 1);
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

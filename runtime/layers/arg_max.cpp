#include <cmath>

#include "layers/item_tiles.h"

// ArgMax. NaN counts as larger than every number. The kernel finds the leaders of columns, so rows are made into
// columns: short ones by a transposition, and a long one by folding it. Where a line takes several tiles, the output
// holds its leader so far.
namespace sennet::runtime {
namespace {

constexpr int64_t kMostArgColumns = kernels::FindLeaders::kMostColumns;
/// With fewer lines side by side, most lanes of a vector would be idle.
constexpr int64_t kFewestArgColumns = 4;
/// From this length a row is folded, after which the leaders of its columns must still meet one by one.
constexpr int64_t kShortestFoldedRow = 192;
/// A row is folded into one vector's columns. One of this length takes four, whose steps overlap in time.
constexpr int64_t kFoldedColumns = 16;
constexpr int64_t kShortestWidelyFoldedRow = 2048;
/// Floats of the short rows that are transposed at a time: 16 KB, half of a small first-level cache.
constexpr int64_t kTransposedArgFloats = 4096;
/// Finding where a line starts takes divisions, which cost about this much.
constexpr int64_t kLineStartWork = 4 * kScalarWork;

template <class T>
bool ranks_below(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return a < b || (!std::isnan(a) && std::isnan(b));
  } else {
    return a < b;
  }
}

/// The best element of a line so far. It meets the others in any order.
template <class T>
struct LineLeader {
  const SelectParams& params;
  const T* line;
  int64_t stride;
  int64_t place;
  T value = line[place * stride];

  bool beats(T a, T b) const { return params.smallest ? ranks_below(a, b) : ranks_below(b, a); }

  void meet(int64_t other_place) {
    const T other = line[other_place * stride];
    if (beats(value, other)) return;
    if (!beats(other, value) && (other_place > place) != (params.last_of_ties != 0)) return;
    place = other_place;
    value = other;
  }
};

struct ArgMaxLines {
  enum Way : uint8_t { integers, floats, folded_rows, transposed_rows, columns };

  SelectParams params;
  Lines lines;
  Way way;
  /// Of the lines that lie side by side, or of all rows. An item is one of these blocks, or else one line.
  Split blocks;
  /// Of one element of each line of an item.
  int64_t step_work;

  void find_leaders(const Tile& tile, const float* x, int64_t rows, int64_t width, int64_t stride,
                    float* places) const {
    tile.kernels->find_leaders({.rows = rows,
                                .columns = width,
                                .x = x,
                                .stride = stride,
                                .smallest = params.smallest != 0,
                                .last_of_ties = params.last_of_ties != 0,
                                .places = places});
  }

  /// Lets `leader` meet the whole folds of those steps, and returns the first step that is left.
  int64_t fold(const Tile& tile, LineLeader<float>& leader, StepRange steps) const {
    const int64_t width = steps.count() < kShortestWidelyFoldedRow ? kFoldedColumns : 4 * kFoldedColumns;
    const int64_t rows = steps.count() / width;
    if (rows == 0) return steps.begin;
    float places[4 * kFoldedColumns];
    find_leaders(tile, leader.line + steps.begin, rows, width, width, places);
    for (int64_t i = 0; i < width; ++i) leader.meet(steps.begin + static_cast<int64_t>(places[i]) * width + i);
    return steps.begin + rows * width;
  }

  template <class T>
  void search_line(const Tile& tile, int64_t line, StepRange steps) const {
    int64_t& out = tile.out<int64_t>()[line];
    LineLeader<T> leader = {.params = params,
                            .line = tile.in<T>(kOnlyInput) + lines.start(line, lines.length),
                            .stride = lines.inner,
                            .place = steps.begin == 0 ? 0 : out};
    if constexpr (std::is_floating_point_v<T>) {
      if (way == folded_rows) steps.begin = fold(tile, leader, steps);
    }
    for (int64_t i = steps.begin; i < steps.end; ++i) leader.meet(i);
    out = leader.place;
  }

  void search_block(const Tile& tile, int64_t item, StepRange steps, float* transposed) const {
    const int64_t block = item % blocks.tiles;
    const int64_t first_line = item / blocks.tiles * blocks.count + blocks.begin(block);
    const int64_t width = blocks.length(block);
    const float* x = tile.in(kOnlyInput) + lines.start(first_line, lines.length);
    float places[kMostArgColumns];
    if (way == transposed_rows) {
      SENNET_ASSERT(steps.count() == lines.length);
      tile.kernels->transpose(x, lines.length, transposed, blocks.size, width, lines.length);
      find_leaders(tile, transposed, lines.length, width, blocks.size, places);
    } else {
      find_leaders(tile, x + steps.begin * lines.inner, steps.count(), width, lines.inner, places);
    }

    int64_t* out = tile.out<int64_t>() + first_line;
    if (steps.begin == 0) {
      for (int64_t i = 0; i < width; ++i) out[i] = static_cast<int64_t>(places[i]);
      return;
    }
    for (int64_t i = 0; i < width; ++i) {
      LineLeader<float> leader = {.params = params, .line = x + i, .stride = lines.inner, .place = out[i]};
      leader.meet(steps.begin + static_cast<int64_t>(places[i]));
      out[i] = leader.place;
    }
  }

  void operator()(const Tile& tile, int64_t item, WorkWindow window, std::byte* memory) const {
    const StepRange steps = window.take(lines.length, step_work);
    if (steps.empty()) return;
    if (way == integers) {
      search_line<int64_t>(tile, item, steps);
    } else if (way == floats || way == folded_rows) {
      search_line<float>(tile, item, steps);
    } else {
      search_block(tile, item, steps, reinterpret_cast<float*>(memory));
    }
  }
};

ArgMaxLines::Way arg_max_way(DataType type, const Lines& lines) {
  if (type != DataType::float32) return ArgMaxLines::integers;
  if (lines.inner > 1) return lines.inner >= kFewestArgColumns ? ArgMaxLines::columns : ArgMaxLines::floats;
  if (lines.length >= kShortestFoldedRow) return ArgMaxLines::folded_rows;
  return lines.outer >= kFewestArgColumns ? ArgMaxLines::transposed_rows : ArgMaxLines::floats;
}

void infer_arg_max(Infer& infer) {
  Dims shape = infer.in(kOnlyInput);
  const int axis = infer.axis(infer.layer.as<SelectParams>().axis, shape.rank());
  infer.require(shape[axis] != 0, "an empty axis has no largest or smallest element");
  shape[axis] = 1;
  infer.set(0, shape);
}

void prepare_arg_max(Prepare& prepare) {
  const auto params = prepare.layer.as<SelectParams>();
  const Lines lines(prepare.in(kOnlyInput), params.axis);
  SENNET_ASSERT(lines.length > 0);
  ArgMaxLines body = {.params = params, .lines = lines, .way = arg_max_way(prepare.input(kOnlyInput).type, lines)};
  int64_t items = lines.count();
  int64_t item_bytes = 0;
  if (body.way == ArgMaxLines::columns) {
    body.blocks = Split::at_most(lines.inner, kMostArgColumns, kFoldedColumns);
    body.step_work = body.blocks.size * kElementWork + 2 * kScalarWork;
    items = lines.outer * body.blocks.tiles;
  } else if (body.way == ArgMaxLines::transposed_rows) {
    body.blocks =
        Split::at_most(lines.outer, std::min(kTransposedArgFloats / lines.length, kMostArgColumns), kFoldedColumns);
    body.step_work = body.blocks.size * 2 * kElementWork;
    items = body.blocks.tiles;
    item_bytes = body.blocks.size * lines.length * int64_t{sizeof(float)};
  } else {
    body.step_work = body.way == ArgMaxLines::folded_rows ? kElementWork : 2 * kScalarWork;
  }
  const int64_t item_work = lines.length * body.step_work + body.blocks.size * kElementWork + kLineStartWork;
  ItemTiles(prepare, items, item_work, item_bytes).phase(prepare, body);
}

}  // namespace

const LayerDef kArgMaxLayer = {
    .inputs = {kFloatOrInt64},
    .outputs = {kInt64},
    .infer = infer_arg_max,
    .prepare = prepare_arg_max,
    .needs = [](Needs& needs) { needs.add(Kernel::find_leaders); },
};

}  // namespace sennet::runtime

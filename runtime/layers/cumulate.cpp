#include "layers/item_tiles.h"

// Cumulate gives the running sum or product along an axis. Each total is the one before it, which the output holds,
// combined with one more element. So a line can be cut anywhere, and lines that lie side by side advance together.
namespace sennet::runtime {
namespace {

/// Fewer lines side by side than this go one by one, with the total in a register.
constexpr int64_t kFewestCumulatedColumns = 8;
/// A row of this many totals (4 KB of floats) is still in the first-level cache when the next one needs it.
constexpr int64_t kMostCumulatedColumns = 1024;
/// Short rows are taken together, up to this many elements, since starting an item costs more than a few sums.
constexpr int64_t kCumulatedAtOnce = 512;
constexpr int64_t kCumulationStartWork = 8 * kScalarWork;
/// Each step of a single line waits for the result of the last, so it counts twice.
constexpr int64_t kCumulationStepWork = 2 * kScalarWork;

/// Lines that advance together. Step s of line i is at s step_stride + i line_stride from their start.
template <class T>
struct RunningTotals {
  const T* values;
  T* out;
  int64_t lines;
  int64_t line_stride;
  int64_t step_stride;
  bool multiplies;
  bool exclusive;

  T combined(T total, T value) const { return multiplies ? times(total, value) : plus(total, value); }

  void run_each_line(StepRange steps) const {
    const T neutral = multiplies ? 1 : 0;
    for (int64_t line = 0; line < lines; ++line) {
      int64_t at = line * line_stride + steps.begin * step_stride;
      T total = steps.begin == 0 ? neutral : out[at - step_stride];
      if (exclusive && steps.begin > 0) total = combined(total, values[at - step_stride]);
      for (int64_t step = steps.begin; step < steps.end; ++step) {
        const T next = combined(total, values[at]);
        out[at] = exclusive ? total : next;
        total = next;
        at += step_stride;
      }
    }
  }

  void run_side_by_side(const Tile& tile, StepRange steps) const {
    if (steps.begin == 0) {
      const T neutral = multiplies ? 1 : 0;
      for (int64_t line = 0; line < lines; ++line) out[line] = exclusive ? neutral : combined(neutral, values[line]);
      ++steps.begin;
    }
    if (steps.empty()) return;
    const T* first_values = values + (exclusive ? steps.begin - 1 : steps.begin) * step_stride;
    T* first_totals = out + steps.begin * step_stride;
    if constexpr (std::is_floating_point_v<T>) {
      tile.kernels->accumulate({steps.count(), lines, first_values, first_totals, step_stride, multiplies});
    } else {
      for (int64_t step = 0; step < steps.count(); ++step) {
        const T* row = first_values + step * step_stride;
        T* totals = first_totals + step * step_stride;
        const T* before = totals - step_stride;
        if (multiplies) {
          for (int64_t line = 0; line < lines; ++line) totals[line] = times(before[line], row[line]);
        } else {
          for (int64_t line = 0; line < lines; ++line) totals[line] = plus(before[line], row[line]);
        }
      }
    }
  }
};

struct CumulatedBlocks {
  CumulateParams params;
  Lines lines;
  DataType type;
  /// Of the lines that lie side by side, or of all rows. An item is one of these blocks.
  Split blocks;
  int64_t step_work;

  template <class T>
  void run(const Tile& tile, int64_t item, StepRange steps) const {
    const int64_t block = item % blocks.tiles;
    const int64_t line_stride = lines.inner == 1 ? lines.length : 1;
    const int64_t first_row = item / blocks.tiles * lines.length + (params.reverse ? lines.length - 1 : 0);
    const int64_t start = first_row * lines.inner + blocks.begin(block) * line_stride;
    const RunningTotals<T> totals = {.values = tile.in<T>(CumulateInput::kValues) + start,
                                     .out = tile.out<T>() + start,
                                     .lines = blocks.length(block),
                                     .line_stride = line_stride,
                                     .step_stride = params.reverse ? -lines.inner : lines.inner,
                                     .multiplies = params.multiplies != 0,
                                     .exclusive = params.exclusive != 0};
    if (lines.inner < kFewestCumulatedColumns) {
      totals.run_each_line(steps);
    } else {
      totals.run_side_by_side(tile, steps);
    }
  }

  void operator()(const Tile& tile, int64_t item, WorkWindow window, std::byte*) const {
    const StepRange steps = window.take(lines.length, step_work);
    if (!steps.empty()) with_number_type(type, [&]<class T>(T) { run<T>(tile, item, steps); });
  }
};

void infer_cumulate(Infer& infer) {
  const Dim axis = infer.scalar(CumulateInput::kAxis);
  if (axis.known()) infer.axis(axis.factor, infer.in(CumulateInput::kValues).rank());
  infer_same_shape(infer);
}

void prepare_cumulate(Prepare& prepare) {
  const Lines lines(prepare.out(), prepare.value(CumulateInput::kAxis));
  const DataType type = prepare.output().type;
  const Split blocks = lines.inner == 1 ? Split::at_most(lines.outer, kCumulatedAtOnce / lines.length)
                                        : Split::at_most(lines.inner, kMostCumulatedColumns, kFewestCumulatedColumns);
  const int64_t column_work = type == DataType::float32 ? kElementWork : kScalarWork;
  const int64_t step_work = lines.inner < kFewestCumulatedColumns ? blocks.size * kCumulationStepWork
                                                                  : blocks.size * column_work + kCumulationStepWork;
  const CumulatedBlocks body = {prepare.layer.as<CumulateParams>(), lines, type, blocks, step_work};
  const int64_t items = lines.count() / blocks.count * blocks.tiles;
  const int64_t item_work = lines.length * step_work + blocks.size * kScalarWork + kCumulationStartWork;
  ItemTiles(prepare, items, item_work).phase(prepare, body);
}

}  // namespace

const LayerDef kCumulateLayer = {
    .inputs = {kFloatOrInt64, by_value(kInt64)},
    .outputs = {kLikeFirstInput},
    .infer = infer_cumulate,
    .prepare = prepare_cumulate,
    .needs = [](Needs& needs) { needs.add(Kernel::accumulate); },
};

}  // namespace sennet::runtime

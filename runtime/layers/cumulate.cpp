#include "layers/item_tiles.h"

// Cumulate gives the running sum or product along an axis. Each total is the one before it, which the output holds,
// combined with one more element. So a line can be cut anywhere, and lines that lie side by side advance together.
namespace sennet::runtime {
namespace {

/// Fewer lines than this go one by one, with the total in a register.
constexpr int64_t kFewestCumulatedColumns = 8;
/// A row of this many totals (4 KB of floats) is still in the first-level cache when the next one needs it.
constexpr int64_t kMostCumulatedColumns = 1024;
/// Each step waits for the result of the last, so it counts twice.
constexpr int64_t kCumulationStepWork = 2 * kScalarWork;
/// Finding where an item starts takes divisions.
constexpr int64_t kCumulationStartWork = 4 * kScalarWork;

struct RunningTotals {
  CumulateParams params;
  Lines lines;
  /// Of the lines that lie side by side. An item is one of these blocks.
  Split blocks;
  int64_t step_work;

  template <class T>
  T combined(T total, T value) const {
    return params.multiplies ? times(total, value) : plus(total, value);
  }

  /// As the kernel `accumulate`.
  template <class T>
  void accumulate(const Tile& tile, const T* values, T* out, int64_t stride, int64_t rows, int64_t columns) const {
    if constexpr (std::is_floating_point_v<T>) {
      if (columns > 1) {
        tile.kernels->accumulate({rows, columns, values, out, stride, params.multiplies != 0});
        return;
      }
    }
    const RunningTotals self = *this;  // A copy that the stores cannot alias.
    for (int64_t column = 0; column < columns; ++column) {
      T total = out[column - stride];
      for (int64_t row = 0; row < rows; ++row) {
        total = self.combined(total, values[row * stride + column]);
        out[row * stride + column] = total;
      }
    }
  }

  template <class T>
  void run(const Tile& tile, int64_t item, StepRange steps) const {
    const int64_t block = item % blocks.tiles;
    const int64_t columns = blocks.length(block);
    const int64_t stride = params.reverse ? -lines.inner : lines.inner;
    const int64_t first_row = item / blocks.tiles * lines.length + (params.reverse ? lines.length - 1 : 0);
    const int64_t start = first_row * lines.inner + blocks.begin(block);
    const T* values = tile.in<T>(CumulateInput::kValues) + start;
    T* out = tile.out<T>() + start;

    if (steps.begin == 0) {
      const T neutral = params.multiplies ? 1 : 0;
      for (int64_t i = 0; i < columns; ++i) out[i] = params.exclusive ? neutral : combined(neutral, values[i]);
      ++steps.begin;
    }
    if (steps.empty()) return;
    const int64_t first_value = params.exclusive ? steps.begin - 1 : steps.begin;
    accumulate(tile, values + first_value * stride, out + steps.begin * stride, stride, steps.count(), columns);
  }
};

void infer_cumulate(Infer& infer) {
  const Dim axis = infer.scalar(CumulateInput::kAxis);
  if (axis.known()) infer.axis(axis.factor, infer.in(CumulateInput::kValues).rank());
  infer_same_shape(infer);
}

void prepare_cumulate(Prepare& prepare) {
  const Lines lines(prepare.out(), prepare.value(CumulateInput::kAxis));
  const bool holds_floats = prepare.output().type == DataType::float32;
  // Integers go down one column at a time, and the next finds the same cache lines.
  const int64_t most_columns = holds_floats ? kMostCumulatedColumns : kFewestCumulatedColumns;
  const Split blocks = lines.inner < kFewestCumulatedColumns
                           ? Split::at_most(lines.inner, 1)
                           : Split::at_most(lines.inner, most_columns, kFewestCumulatedColumns);
  const RunningTotals totals = {
      .params = prepare.layer.as<CumulateParams>(),
      .lines = lines,
      .blocks = blocks,
      .step_work = kCumulationStepWork + (blocks.size - 1) * (holds_floats ? kElementWork : kScalarWork)};

  const int64_t item_work = lines.length * totals.step_work + blocks.size * kScalarWork + kCumulationStartWork;
  const auto body = [totals, holds_floats](const Tile& tile, int64_t item, WorkWindow window, std::byte*) {
    const StepRange steps = window.take(totals.lines.length, totals.step_work);
    if (steps.empty()) return;
    if (holds_floats) {
      totals.run<float>(tile, item, steps);
    } else {
      totals.run<int64_t>(tile, item, steps);
    }
  };
  ItemTiles(prepare, lines.outer * blocks.tiles, item_work).phase(prepare, body);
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

#include "legalize/formulas/positions.h"
#include "legalize/operators.h"

// Operators that give a copy of a tensor with some elements replaced or combined. Each turns its indices into flat
// positions, so that one Scatter layer serves them all.
namespace sennet::importer {
namespace {

ScatterParams::Kind read_reduction(Call& call) {
  return static_cast<ScatterParams::Kind>(call.choice("reduction", {"none", "add", "mul", "max", "min"}));
}

void scatter_elements(Call& call) {
  enum : uint8_t { kValues, kIndices, kUpdates };
  const Expr x = call.in(kValues);
  const Expr indices = call.in(kIndices);
  const Expr updates = call.in(kUpdates);
  const ScatterParams::Kind kind = read_reduction(call);
  const Expr shape = shape_of(x);
  const Expr positions = flat_index(FlatIndexParams::elements, shape, indices, call.integer("axis", 0));
  call.out(reshape(scatter(flat(x), positions, updates, 1, kind), shape));
}

/// The extent of a box along one axis.
struct Interval {
  int64_t first;
  int64_t count;
};

/// The box over the first `width` axes of `x` whose cells the indices list, in order and each once. Empty if they do
/// not.
std::vector<Interval> listed_box(Expr x, Expr indices, int width) {
  std::vector<int64_t> tuples = indices.ints().value_or(std::vector<int64_t>());
  if (tuples.empty() || !Dims().append(x.shape(), 0, width).known() || x.rank() < width) return {};
  for (size_t i = 0; i < tuples.size(); ++i) {
    if (tuples[i] < 0) tuples[i] += x.shape()[i % width].factor;
  }

  // If it is a box, the first and the last tuple are its corners.
  std::vector<Interval> box;
  Dim cells = 1;
  for (int axis = 0; axis < width; ++axis) {
    const int64_t first = tuples[axis];
    const int64_t last = tuples[tuples.size() - width + axis];
    if (first < 0 || last < first || last >= x.shape()[axis].factor) return {};
    box.push_back({first, last - first + 1});
    cells = cells * box.back().count;
  }
  if (cells * width != static_cast<int64_t>(tuples.size())) return {};

  // Then all must count through it in row-major order.
  for (int64_t cell = 0; cell < cells.factor; ++cell) {
    int64_t rest = cell;
    for (int axis = width - 1; axis >= 0; --axis) {
      if (tuples[cell * width + axis] != box[axis].first + rest % box[axis].count) return {};
      rest /= box[axis].count;
    }
  }
  return box;
}

/// `x` with `patch` in the place of the box. The axes before `axis` are already cut to it.
Expr splice(Expr x, Expr patch, const std::vector<Interval>& box, int axis) {
  if (axis == std::ssize(box)) return patch;
  const int64_t first = box[axis].first;
  const int64_t end = first + box[axis].count;
  if (x.size(axis) == box[axis].count) return splice(x, patch, box, axis + 1);
  std::vector<Expr> parts;
  if (first > 0) parts.push_back(slice(x, axis, 0, first));
  parts.push_back(splice(slice(x, axis, first, end), patch, box, axis + 1));
  if (x.size(axis) != end) parts.push_back(slice(x, axis, end, kToTheEnd));
  return concat(parts, axis);
}

void scatter_nd(Call& call) {
  enum : uint8_t { kValues, kIndices, kUpdates };
  const Expr x = call.in(kValues);
  const Expr indices = call.in(kIndices);
  const Expr updates = call.in(kUpdates);
  const ScatterParams::Kind kind = read_reduction(call);
  const Expr shape = shape_of(x);
  const Expr rows = flat_index(FlatIndexParams::tuples, shape, indices, 0);
  const Dim width = indices.size(-1);
  if (!width.known()) {
    call.out(reshape(scatter(merge_leading_axes(x, size_of(indices, -1)), rows, updates, 1, kind), shape));
    return;
  }
  const Expr scattered = scatter(x, rows, updates, width.factor, kind);
  if (call.failed() || kind != ScatterParams::replace || scattered.is_constant()) {
    call.out(scattered);
    return;
  }

  // PyTorch writes an assignment to a slice as the list of all its cells.
  const std::vector<Interval> box = listed_box(x, indices, static_cast<int>(width.factor));
  if (box.empty()) {
    call.out(scattered);
    return;
  }
  std::vector<Entry> patch_shape;
  for (const Interval& interval : box) patch_shape.emplace_back(interval.count);
  patch_shape.emplace_back(shape_of(x, width.factor));
  call.out(splice(x, reshape(updates, patch_shape), box, 0));
}

/// Writes new tokens into a cache, for each sample from a position of its own.
void tensor_scatter(Call& call) {
  enum : uint8_t { kCache, kUpdate, kWriteIndices };
  const Expr cache = call.in(kCache);
  const Expr update = call.in(kUpdate);
  const int axis = call.axis(call.integer("axis", -2), call.rank(cache));
  const bool wraps = call.choice("mode", {"linear", "circular"}) == 1;
  if (!call.require(axis > 0, "the sequence axis cannot be the batch axis")) return;
  Expr steps = iota(size_of(update, axis));
  if (call.has(kWriteIndices)) {
    std::vector<Entry> per_sample(axis + 1, 1);
    per_sample[0] = size_of(cache, 0);
    steps = steps + reshape(to_int64(call.in(kWriteIndices)), per_sample);
  }
  if (wraps) steps = integer(IntegerParams::mod, steps, size_of(cache, axis));
  steps = expand(steps, list(call.graph, {shape_of(cache, 0, axis), 1}));
  const Expr rows = flat_index(FlatIndexParams::elements, shape_of(cache, 0, axis + 1), steps, axis);
  call.out(scatter(cache, rows, update, axis + 1));
}

constexpr OperatorDef kOperators[] = {
    {"Scatter", 9, scatter_elements},
    {"ScatterElements", 11, scatter_elements},
    {"ScatterND", 11, scatter_nd},
    {"TensorScatter", 24, tensor_scatter},
};

}  // namespace

std::span<const OperatorDef> scatter_operators() { return kOperators; }

}  // namespace sennet::importer

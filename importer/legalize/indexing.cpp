#include "legalize/float64.h"
#include "legalize/operators.h"
#include "legalize/positions.h"
#include "legalize/variables.h"

// Operators that pick or place elements by their indices.
namespace sennet::importer {
namespace {

Expr flat_index(FlatIndexParams::Kind kind, Expr shape, Expr indices, int64_t axis) {
  return shape.graph().add({LayerType::FlatIndex, {shape, to_int64(indices)}, numbers(FlatIndexParams{kind, axis})});
}

/// Makes one axis of the first `count`.
Expr merge_leading_axes(Expr x, const Entry& count) {
  const Expr shape = shape_of(x);
  return reshape(x, {product_of(slice(shape, 0, 0, count)), slice(shape, 0, count, kToTheEnd)});
}

Expr true_positions(Expr mask) { return filled_rows({LayerType::NonZero, {mask}}); }

void gather_elements(Call& call) {
  const Expr x = call.in(0), indices = call.in(1);
  const Expr positions = flat_index(FlatIndexParams::elements, shape_of(x), indices, call.integer("axis", 0));
  call.out(gather(flat(x), positions, 0));
}

void gather_nd(Call& call) {
  const Expr x = call.in(0), indices = call.in(1);
  const int64_t batch_axes = call.integer("batch_dims", 0);
  if (!call.require(in_range(batch_axes, 0, kMaxRank), "batch_dims is {}", batch_axes)) return;
  if (batch_axes == 0 && indices.size(-1) == 1) return call.out(gather(x, squeeze(indices, {-1}), 0));
  const Expr rows = flat_index(FlatIndexParams::tuples, shape_of(x), indices, batch_axes);
  const Expr indexed_axes = size_of(indices, -1) + call.graph.scalar_int(batch_axes);
  call.out(gather(merge_leading_axes(x, indexed_axes), rows, 0));
}

ScatterParams::Kind read_reduction(Call& call) {
  return static_cast<ScatterParams::Kind>(call.choice("reduction", {"none", "add", "mul", "max", "min"}));
}

void scatter_elements(Call& call) {
  const Expr x = call.in(0), indices = call.in(1), updates = call.in(2);
  const ScatterParams::Kind kind = read_reduction(call);
  const Expr shape = shape_of(x);
  const Expr positions = flat_index(FlatIndexParams::elements, shape, indices, call.integer("axis", 0));
  call.out(reshape(scatter(flat(x), positions, updates, 1, kind), shape));
}

struct Interval {
  int64_t first, count;
};

/// The box over the first `width` axes of `x` whose cells the indices list, in order and each once. Empty if they do
/// not.
std::vector<Interval> listed_box(Expr x, Expr indices, int width) {
  std::vector<int64_t> tuples = indices.ints().value_or(std::vector<int64_t>());
  if (tuples.empty() || !Dims().append(x.shape(), 0, width).known() || x.rank() < width) return {};
  for (size_t i = 0; i < tuples.size(); ++i) tuples[i] += tuples[i] < 0 ? x.shape()[i % width].factor : 0;

  std::vector<Interval> box;
  Dim cells = 1;
  for (int axis = 0; axis < width; ++axis) {
    const int64_t first = tuples[axis], last = tuples[tuples.size() - width + axis];
    if (first < 0 || last < first || last >= x.shape()[axis].factor) return {};
    box.push_back({first, last - first + 1});
    cells = cells * box.back().count;
  }
  if (cells * width != static_cast<int64_t>(tuples.size())) return {};
  for (int64_t cell = 0; cell < cells.factor; ++cell) {
    int64_t rest = cell;
    for (int axis = width - 1; axis >= 0; rest /= box[axis--].count) {
      if (tuples[cell * width + axis] != box[axis].first + rest % box[axis].count) return {};
    }
  }
  return box;
}

/// `x` with `patch` in the place of the box. The axes before `axis` are already cut to it.
Expr splice(Expr x, Expr patch, const std::vector<Interval>& box, int axis) {
  if (axis == std::ssize(box)) return patch;
  const int64_t first = box[axis].first, end = first + box[axis].count;
  if (x.size(axis) == box[axis].count) return splice(x, patch, box, axis + 1);
  std::vector<Expr> parts;
  if (first > 0) parts.push_back(slice(x, axis, 0, first));
  parts.push_back(splice(slice(x, axis, first, end), patch, box, axis + 1));
  if (x.size(axis) != end) parts.push_back(slice(x, axis, end, kToTheEnd));
  return concat(parts, axis);
}

void scatter_nd(Call& call) {
  const Expr x = call.in(0), indices = call.in(1), updates = call.in(2);
  const ScatterParams::Kind kind = read_reduction(call);
  const Expr shape = shape_of(x);
  const Expr rows = flat_index(FlatIndexParams::tuples, shape, indices, 0);
  const Dim width = indices.size(-1);
  if (!width.known()) {
    return call.out(reshape(scatter(merge_leading_axes(x, size_of(indices, -1)), rows, updates, 1, kind), shape));
  }
  const Expr scattered = scatter(x, rows, updates, width.factor, kind);
  if (call.failed() || kind != ScatterParams::replace || scattered.is_constant()) return call.out(scattered);

  // PyTorch writes an assignment to a slice as the list of all its cells.
  const std::vector<Interval> box = listed_box(x, indices, static_cast<int>(width.factor));
  if (box.empty()) return call.out(scattered);
  std::vector<Entry> patch_shape;
  for (const Interval& interval : box) patch_shape.emplace_back(interval.count);
  patch_shape.emplace_back(shape_of(x, width.factor));
  call.out(splice(x, reshape(updates, patch_shape), box, 0));
}

void tensor_scatter(Call& call) {
  const Expr cache = call.in(0), update = call.in(1);
  const int axis = call.axis(call.integer("axis", -2), call.rank(cache));
  const bool wraps = call.choice("mode", {"linear", "circular"}) == 1;
  if (!call.require(axis > 0, "the sequence axis cannot be the batch axis")) return;
  Expr steps = iota(size_of(update, axis));
  if (call.has(2)) {
    std::vector<Entry> per_sample(axis + 1, 1);
    per_sample[0] = size_of(cache, 0);
    steps = steps + reshape(to_int64(call.in(2)), per_sample);
  }
  if (wraps) steps = integer(IntegerParams::mod, steps, size_of(cache, axis));
  steps = expand(steps, list(call.graph, {shape_of(cache, 0, axis), 1}));
  const Expr rows = flat_index(FlatIndexParams::elements, shape_of(cache, 0, axis + 1), steps, axis);
  call.out(scatter(cache, rows, update, axis + 1));
}

void one_hot(Call& call) {
  Graph& graph = call.graph;
  Expr indices = to_int64(exact_input(call, 0));
  const Expr depth = reshape(to_int64(exact_input(call, 1)), graph.ints({}));
  const Expr values = reshape(call.in(2), {2});
  const int64_t axis = call.integer("axis", -1);
  if (!call.require(depth.scalar().value_or(1) >= 1, "the depth must be positive")) return;
  if (call.opset >= 11) {
    const Expr is_negative = less(indices, like(indices, 0));
    indices = where(is_negative, indices + depth, indices);
  }
  indices = unsqueeze(indices, {axis});
  if (call.failed()) return;
  const int64_t axes_after = axis < 0 ? -1 - axis : call.rank(indices) - 1 - axis;
  if (!call.require(in_range(axes_after, 0, kMaxRank - 1), "axis {} does not exist", axis)) return;
  std::vector<Entry> along_axis(axes_after + 1, 1);
  along_axis[0] = -1;
  const Expr is_hot = equal(indices, reshape(iota(depth), along_axis));
  const Expr off = gather(values, graph.scalar_int(0), 0), on = gather(values, graph.scalar_int(1), 0);
  call.out_as(0, where(is_hot, on, off), call.declared(2));
}

void non_zero(Call& call) {
  const Expr x = exact_input(call, 0), positions = true_positions(cast(x, DataType::boolean));
  call.out_as(0, x.rank() == 1 ? unsqueeze(positions, {0}) : coordinates_of(positions, shape_of(x)), DataType::int64);
}

void compress(Call& call) {
  const Expr x = call.has_attribute("axis") ? call.in(0) : flat(call.in(0));
  const Expr kept = true_positions(with_rank(call.in(1), 1));
  call.out(gather(x, kept, call.integer("axis", 0)));
}

/// The order of a matrix's rows when they are sorted.
Expr rank_rows(Expr rows) { return rows.graph().add({LayerType::RankRows, {to_ordered(rows)}}); }

/// Whether each row differs from the one before it.
Expr starts_a_run(Expr rows) {
  const Expr places = iota(size_of(rows, 0)), zero = like(places, 0);
  const Expr previous = gather(rows, maximum(places - 1, zero), 0);
  const Expr repeats = reduce(ReduceParams::minimum, equal(rows, previous), Axes{1}, false);
  const Expr is_first = equal(places, zero);
  return is_first | logical_not(repeats);
}

void unique(Call& call) {
  const Expr input = exact_input(call, 0), x = call.has_attribute("axis") ? input : flat(input);
  const int rank = call.rank(x), axis = call.axis(call.integer("axis", 0), rank);
  const Expr rows = flatten(transpose(x, moving_axis(rank, axis, 0)), 1);
  const Expr order = rank_rows(rows);
  const Expr is_new = starts_a_run(gather(rows, order, 0));
  const Expr starts = true_positions(is_new);
  const Expr ends = slice(concat({starts, shape_of(rows, 0, 1)}, 0), 0, 1, kToTheEnd);

  Expr firsts = gather(order, starts, 0);
  Expr groups = scatter(order, order, running_sums(to_int64(is_new), false) - 1, 1);
  Expr counts = ends - starts;
  if (!call.flag("sorted", true)) {
    const Expr by_appearance = rank_rows(unsqueeze(firsts, {1}));
    firsts = gather(firsts, by_appearance, 0);
    groups = gather(scatter(by_appearance, by_appearance, iota(size_of(by_appearance, 0)), 1), groups, 0);
    counts = gather(counts, by_appearance, 0);
  }
  out_exact(call, 0, gather(x, firsts, axis));
  call.out_as(1, firsts, DataType::int64);
  call.out_as(2, groups, DataType::int64);
  call.out_as(3, counts, DataType::int64);
}

/// [rows, 1]: the column at which each row of a matrix meets the diagonal `k` places above the main one.
Expr diagonal_columns(Expr matrix, Expr k) {
  k = minimum(maximum(k, like(k, -kMaxSize)), like(k, kMaxSize));
  return unsqueeze(iota(size_of(matrix, -2)) + k, {1});
}

void trilu(Call& call) {
  Graph& graph = call.graph;
  const Expr x = call.in(0);
  const Expr k = call.has(1) ? reshape(to_int64(call.in(1)), graph.ints({})) : graph.scalar_int(0);
  const Expr diagonal = diagonal_columns(x, k), columns = iota(size_of(x, -1));
  const Expr is_kept = call.flag("upper", true) ? less_equal(diagonal, columns) : less_equal(columns, diagonal);
  call.out(where(is_kept, x, like(x, 0)));
}

void eye_like(Call& call) {
  const Expr x = with_rank(call.in(0), 2);
  const Expr diagonal = diagonal_columns(x, call.graph.scalar_int(call.integer("k", 0)));
  const Expr is_one = equal(diagonal, iota(size_of(x, 1)));
  call.out_as(0, is_one, call.type("dtype", call.declared(0)));
}

void reverse_sequence(Call& call) {
  const Expr x = call.in(0);
  const int64_t batch_axis = call.integer("batch_axis", 1), time_axis = call.integer("time_axis", 0);
  if (!call.require(in_range(time_axis, 0, 1) && batch_axis == 1 - time_axis,
                    "found batch_axis {} and time_axis {}, expected 0 and 1 in either order", batch_axis, time_axis)) {
    return;
  }
  Expr lengths = list(call.graph, {call.in(1)});
  const Expr are_sizes = reduce(ReduceParams::minimum, less_equal(like(lengths, 0), lengths), Axes{0}, false);
  lengths = guarded(lengths, are_sizes & equal(size_of(lengths, 0), size_of(x, batch_axis)),
                    "each sample needs one length that is not negative");
  lengths = unsqueeze(lengths, {time_axis});
  const Expr steps = unsqueeze(iota(size_of(x, time_axis)), {batch_axis});
  const Expr is_reversed = less(steps, lengths);
  const Expr sources = where(is_reversed, lengths - 1 - steps, steps);
  const Expr rows = flat_index(FlatIndexParams::elements, shape_of(x, 0, 2), sources, time_axis);
  call.out(gather(merge_leading_axes(x, 2), rows, 0));
}

constexpr OperatorDef kOperators[] = {
    {"Compress", 9, compress},
    {"EyeLike", 9, eye_like},
    {"GatherElements", 11, gather_elements},
    {"GatherND", 11, gather_nd},
    {"NonZero", 9, non_zero},
    {"OneHot", 9, one_hot},
    {"ReverseSequence", 10, reverse_sequence},
    {"Scatter", 9, scatter_elements},
    {"ScatterElements", 11, scatter_elements},
    {"ScatterND", 11, scatter_nd},
    {"TensorScatter", 24, tensor_scatter},
    {"Trilu", 14, trilu},
    {"Unique", 11, unique, "No two NaNs count as equal."},
};

}  // namespace

std::span<const OperatorDef> indexing_operators() { return kOperators; }

}  // namespace sennet::importer

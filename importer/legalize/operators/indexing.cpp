#include "legalize/formulas/float64.h"
#include "legalize/formulas/guard.h"
#include "legalize/formulas/positions.h"
#include "legalize/operators.h"

// Operators that pick elements by their indices, or that find and compare indices. Most compute flat positions and
// gather from those, so they need no layer of their own.
namespace sennet::importer {
namespace {

/// The flat positions at which a bool tensor is true.
Expr true_positions(Expr mask) { return filled_rows({LayerType::NonZero, {mask}}); }

void gather_elements(Call& call) {
  enum : uint8_t { kValues, kIndices };
  const Expr x = call.in(kValues);
  const Expr indices = call.in(kIndices);
  const Expr positions = flat_index(FlatIndexParams::elements, shape_of(x), indices, call.integer("axis", 0));
  call.out(gather(flat(x), positions, 0));
}

void gather_nd(Call& call) {
  enum : uint8_t { kValues, kIndices };
  const Expr x = call.in(kValues);
  const Expr indices = call.in(kIndices);
  const int64_t batch_axes = call.integer("batch_dims", 0);
  if (!call.require(in_range(batch_axes, 0, kMaxRank), "batch_dims is {}", batch_axes)) return;
  if (batch_axes == 0 && indices.size(-1) == 1) {
    call.out(gather(x, squeeze(indices, {-1}), 0));
    return;
  }
  const Expr rows = flat_index(FlatIndexParams::tuples, shape_of(x), indices, batch_axes);
  const Expr indexed_axes = size_of(indices, -1) + call.graph.scalar_int(batch_axes);
  call.out(gather(merge_leading_axes(x, indexed_axes), rows, 0));
}

void one_hot(Call& call) {
  enum : uint8_t { kIndices, kDepth, kOffAndOn };
  Graph& graph = call.graph;
  Expr indices = to_int64(exact_input(call, kIndices));
  const Expr depth = reshape(to_int64(exact_input(call, kDepth)), graph.ints({}));
  const Expr values = reshape(call.in(kOffAndOn), {2});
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
  const Expr off = gather(values, graph.scalar_int(0), 0);
  const Expr on = gather(values, graph.scalar_int(1), 0);
  call.out_as(where(is_hot, on, off), call.declared(kOffAndOn));
}

void non_zero(Call& call) {
  const Expr x = exact_input(call, kFirstInput);
  const Expr positions = true_positions(cast(x, DataType::boolean));
  call.out_as(x.rank() == 1 ? unsqueeze(positions, {0}) : coordinates_of(positions, shape_of(x)), DataType::int64);
}

void compress(Call& call) {
  enum : uint8_t { kValues, kCondition };
  const Expr x = call.has_attribute("axis") ? call.in(kValues) : flat(call.in(kValues));
  const Expr kept = true_positions(with_rank(call.in(kCondition), 1));
  call.out(gather(x, kept, call.integer("axis", 0)));
}

/// The order of a matrix's rows when they are sorted.
Expr rank_rows(Expr rows) { return rows.graph().add({LayerType::RankRows, {to_ordered(rows)}}); }

/// Whether each row differs from the one before it.
Expr starts_a_run(Expr rows) {
  const Expr places = iota(size_of(rows, 0));
  const Expr zero = like(places, 0);
  const Expr previous = gather(rows, maximum(places - 1, zero), 0);
  const Expr repeats = reduce(ReduceParams::minimum, equal(rows, previous), Axes{1}, false);
  const Expr is_first = equal(places, zero);
  return is_first | logical_not(repeats);
}

/// Sorts the slices along the axis, so that equal ones form runs. Each run is one of the results.
void unique(Call& call) {
  enum : uint8_t { kValues, kFirstIndices, kInverseIndices, kCounts };
  const Expr input = exact_input(call, kFirstInput);
  const Expr x = call.has_attribute("axis") ? input : flat(input);
  const int rank = call.rank(x);
  const int axis = call.axis(call.integer("axis", 0), rank);
  const Expr rows = flatten(transpose(x, moving_axis(rank, axis, 0)), 1);
  const Expr order = rank_rows(rows);
  const Expr is_new = starts_a_run(gather(rows, order, 0));
  const Expr starts = true_positions(is_new);
  const Expr ends = slice(concat({starts, shape_of(rows, 0, 1)}, 0), 0, 1, kToTheEnd);

  Expr firsts = gather(order, starts, 0);
  Expr groups = scatter(order, order, running_sums(to_int64(is_new), false) - 1, 1);
  Expr counts = ends - starts;
  if (!call.flag("sorted", true)) {
    // The sort keeps ties in order, so the first of a run is also the first to appear.
    const Expr by_appearance = rank_rows(unsqueeze(firsts, {1}));
    firsts = gather(firsts, by_appearance, 0);
    groups = gather(scatter(by_appearance, by_appearance, iota(size_of(by_appearance, 0)), 1), groups, 0);
    counts = gather(counts, by_appearance, 0);
  }
  out_exact(call, kValues, gather(x, firsts, axis));
  call.out_as(kFirstIndices, firsts, DataType::int64);
  call.out_as(kInverseIndices, groups, DataType::int64);
  call.out_as(kCounts, counts, DataType::int64);
}

/// [rows, 1]: the column at which each row of a matrix meets the diagonal `k` places above the main one.
Expr diagonal_columns(Expr matrix, Expr k) {
  k = minimum(maximum(k, like(k, -kMaxSize)), like(k, kMaxSize));
  return unsqueeze(iota(size_of(matrix, -2)) + k, {1});
}

void trilu(Call& call) {
  enum : uint8_t { kValues, kDiagonal };
  Graph& graph = call.graph;
  const Expr x = call.in(kValues);
  const Expr k = call.has(kDiagonal) ? reshape(to_int64(call.in(kDiagonal)), graph.ints({})) : graph.scalar_int(0);
  const Expr diagonal = diagonal_columns(x, k);
  const Expr columns = iota(size_of(x, -1));
  const Expr is_kept = call.flag("upper", true) ? less_equal(diagonal, columns) : less_equal(columns, diagonal);
  call.out(where(is_kept, x, like(x, 0)));
}

void eye_like(Call& call) {
  const Expr x = with_rank(call.in(kFirstInput), 2);
  const Expr diagonal = diagonal_columns(x, call.graph.scalar_int(call.integer("k", 0)));
  const Expr is_one = equal(diagonal, iota(size_of(x, 1)));
  call.out_as(is_one, call.type("dtype", call.declared(kFirstInput)));
}

void reverse_sequence(Call& call) {
  enum : uint8_t { kValues, kLengths };
  const Expr x = call.in(kValues);
  const int64_t batch_axis = call.integer("batch_axis", 1);
  const int64_t time_axis = call.integer("time_axis", 0);
  if (!call.require(in_range(time_axis, 0, 1) && batch_axis == 1 - time_axis,
                    "found batch_axis {} and time_axis {}, expected 0 and 1 in either order", batch_axis, time_axis)) {
    return;
  }
  Expr lengths = list(call.graph, {call.in(kLengths)});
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
    {"Trilu", 14, trilu},
    {"Trilu", 0, trilu, {}, kMicrosoft},
    {"Unique", 11, unique, "No two NaNs count as equal."},
};

}  // namespace

std::span<const OperatorDef> indexing_operators() { return kOperators; }

}  // namespace sennet::importer

#include "legalize/formulas/guard.h"
#include "legalize/formulas/positions.h"
#include "legalize/formulas/sequence.h"

// The operations on a packed sequence, as formulas over its elements and its table. Where all tensors have one shape,
// the elements are a matrix with a row for each, and a Gather does the work. Otherwise the table's counts say where to
// cut.
namespace sennet::importer {
namespace {

using enum PackedSequence::Column;

/// The table's row for tensors of that shape.
Expr row_for(Expr shape) {
  Graph& graph = shape.graph();
  const Expr ones = graph.ints(std::vector<int64_t>(kMaxRank, 1));
  return slice(list(graph, {product_of(shape), size_of(shape, 0), shape, ones}), 0, 0, int64_t{kColumns});
}

/// Of a table or of one row.
Expr column(Expr table, int64_t index) { return gather(table, table.graph().scalar_int(index), -1); }

/// The shape of the tensor in that row. What the outline knows is not read from it.
Expr shape_in(const Outline& outline, Expr row) {
  Graph& graph = row.graph();
  if (outline.rank() < 0) return slice(row, 0, int64_t{kSizes}, column(row, kRank) + graph.scalar_int(kSizes));
  std::vector<Entry> sizes;
  for (int axis = 0; axis < outline.rank(); ++axis) {
    const Dim size = outline.sizes()[axis];
    sizes.emplace_back(size == Outline::kFree ? column(row, kSizes + axis) : sizes_from_inputs(graph, {size}));
  }
  return list(graph, sizes);
}

/// The shape of all its tensors, if it is uniform.
Expr common_shape(const PackedSequence& sequence) {
  return sizes_from_inputs(sequence.table.graph(), sequence.outline.sizes());
}

/// The elements of a uniform sequence, with a row for each tensor.
Expr as_matrix(const PackedSequence& sequence) {
  return reshape(sequence.elements, {sequence.length(), product_of(common_shape(sequence))});
}

/// Where the elements of each tensor start, and then where those of the last one end.
Expr boundaries(Expr table) { return running_sums(list(table.graph(), {0, column(table, kCount)}), false); }

/// The position among `count`, made non-negative.
Expr checked(Expr position, Expr count) {
  return flat_index(FlatIndexParams::tuples, list(count.graph(), {count}), unsqueeze(position, {0}), 0);
}

/// Takes parts [outer, length, inner] that are stored one after the other, as rows of `inner` elements. Gives
/// [outer, sum of lengths]: the row at each place of the tensor that joins them along their middle axis.
Expr rows_of_parts(Expr lengths, Expr outer) {
  const Expr total = sum_of(lengths);
  const Expr starts = running_sums(lengths, true);
  // Counting the parts that have started gives the part of each place along the joined axis.
  const Expr none = zeros(list(lengths.graph(), {total + 1}), DataType::int64);
  const Expr ones = expand(like(lengths, 1), shape_of(lengths));
  const Expr starting_here = slice(scatter(none, starts, ones, 1, ScatterParams::add), 0, 0, total);
  const Expr part = running_sums(starting_here, false) - 1;
  const Expr start = gather(starts, part, 0);
  const Expr length = gather(lengths, part, 0);
  // The parts before it take `outer` times their lengths, of which the place itself counts one.
  const Expr skipped = start * (outer - 1);
  const Expr first_rows = skipped + iota(total);
  return first_rows + unsqueeze(iota(outer), {1}) * length;
}

/// The shape of the first tensor. A run fails unless the others have it too, apart from `free_axis`.
Expr agreed_shape(const PackedSequence& sequence, int free_axis) {
  Graph& graph = sequence.table.graph();
  Axes compared;
  for (int axis = 0; axis < sequence.outline.rank(); ++axis) {
    if (axis != free_axis && sequence.outline.sizes()[axis] == Outline::kFree) compared.push_back(kSizes + axis);
  }
  Expr first = gather(sequence.table, graph.scalar_int(0), 0);
  if (!compared.empty()) {
    const Expr same = gather(equal(sequence.table, first), graph.ints(compared), 1);
    first = guarded(first, reduce(ReduceParams::minimum, same, Axes{0, 1}, false),
                    "the tensors of the sequence differ in shape");
  }
  return shape_in(sequence.outline, first);
}

}  // namespace

PackedSequence PackedSequence::of(Graph& graph, const std::vector<Expr>& tensors, DataType type) {
  if (tensors.empty()) return {zeros(graph.ints({0}), type), zeros(graph.ints({0, kColumns}), DataType::int64), {}};
  std::vector<Expr> elements;
  std::vector<Expr> rows;
  Outline outline;
  for (const Expr& tensor : tensors) {
    elements.push_back(flat(tensor));
    rows.push_back(unsqueeze(row_for(shape_of(tensor)), {0}));
    outline = outline.merged(Outline::of(tensor));
  }
  return {concat(elements, 0), concat(rows, 0), outline};
}

PackedSequence PackedSequence::of_rows(Expr x) {
  const Expr row = row_for(shape_of(x, 1));
  const Outline outline = x.has_rank() ? Outline(Dims().append(x.shape(), 1)).fixed() : Outline::any();
  return {flat(x), expand(row, list(x.graph(), {size_of(x, 0), 1})), outline};
}

PackedSequence PackedSequence::of_parts(Expr x, int axis, Expr lengths) {
  Graph& graph = x.graph();
  const Expr before = shape_of(x, 0, axis);
  const Expr after = shape_of(x, axis + 1);
  const Expr outer = product_of(before);
  const Expr inner = product_of(after);
  const Expr rows = reshape(x, {outer, size_of(x, axis), inner});
  const Expr places = rows_of_parts(lengths, outer);
  const Expr elements = flat(scatter(rows, places, rows, 2));

  // The row of a part of length 1, with the count and that size scaled.
  std::vector<int64_t> scales(kColumns, 0);
  scales[kCount] = 1;
  scales[kSizes + axis] = 1;
  const Expr factors = unsqueeze(lengths - 1, {1}) * graph.ints(scales) + 1;
  Dims sizes = x.shape();
  sizes[axis] = Outline::kFree;
  return {elements, factors * row_for(list(graph, {before, 1, after})), Outline(sizes).fixed()};
}

Expr PackedSequence::at(Expr position) const {
  if (outline.is_uniform()) {
    const Expr shape = common_shape(*this);
    if (sizes_from_inputs(elements.graph(), {elements.count()}))
      return reshape(gather(as_matrix(*this), position, 0), shape);
    // Where only a run knows how many elements there are, a matrix of them would be a copy of them all.
    const Expr count = product_of(shape);
    const Expr start = checked(position, length()) * count;
    return reshape(slice(elements, 0, start, start + count), shape);
  }
  const Expr row = gather(table, position, 0);
  // A loop that appends mostly looks at the last tensor, which needs no sum over all before it.
  const Expr start = position.scalar() == -1 ? size_of(elements, 0) - column(row, kCount)
                                             : gather(running_sums(column(table, kCount), true), position, 0);
  const Expr own = slice(elements, 0, start, start + column(row, kCount));
  return reshape(own, shape_in(outline, row));
}

PackedSequence PackedSequence::followed_by(const PackedSequence& other) const {
  if (outline.is_empty()) return other;
  return {concat({elements, other.elements}, 0), concat({table, other.table}, 0), outline.merged(other.outline)};
}

PackedSequence PackedSequence::with(Expr position, Expr tensor) const {
  const PackedSequence appended = followed_by(of(tensor.graph(), {tensor}, tensor.type()));
  const Expr last = length();
  const Expr count = last + 1;
  // There is one more place than there are tensors, and -1 is the one before the last tensor.
  const Expr place = checked(position - to_int64(less(position, like(position, 0))), count);
  const Expr places = iota(count);
  const Expr shifted = places - to_int64(less(place, places));
  const Expr order = where(equal(places, place), last, shifted);
  const Expr new_table = gather(appended.table, order, 0);
  if (appended.outline.is_uniform()) return {flat(gather(as_matrix(appended), order, 0)), new_table, appended.outline};
  const Expr cut = gather(boundaries(table), place, 0);
  return {concat({slice(elements, 0, 0, cut), flat(tensor), slice(elements, 0, cut, kToTheEnd)}, 0), new_table,
          appended.outline};
}

PackedSequence PackedSequence::without(Expr position) const {
  const Expr count = length();
  const Expr place = checked(position, count);
  const Expr places = iota(count - 1);
  const Expr order = places + to_int64(less_equal(place, places));
  const Expr new_table = gather(table, order, 0);
  if (outline.is_uniform()) return {flat(gather(as_matrix(*this), order, 0)), new_table, outline};
  const Expr cuts = boundaries(table);
  const Expr start = gather(cuts, place, 0);
  const Expr end = gather(cuts, place + 1, 0);
  return {concat({slice(elements, 0, 0, start), slice(elements, 0, end, kToTheEnd)}, 0), new_table, outline};
}

Expr PackedSequence::stacked() const { return reshape(elements, {length(), agreed_shape(*this, -1)}); }

Expr PackedSequence::joined(int axis) const {
  const Expr shape = agreed_shape(*this, axis);
  const Expr before = slice(shape, 0, 0, axis);
  const Expr after = slice(shape, 0, axis + 1, kToTheEnd);
  // Tensors of one length along the axis are interleaved by a transpose, and others by a table of rows.
  if (outline.sizes()[axis] != Outline::kFree) {
    const Expr count = length();
    const Expr size = slice(shape, 0, axis, axis + 1);
    const Expr blocks = reshape(elements, {count, product_of(before), product_of(slice(shape, 0, axis, kToTheEnd))});
    const Expr interleaved = transpose(blocks, {1, 0, 2});
    return reshape(interleaved, {before, count * size, after});
  }
  const Expr lengths = column(table, kSizes + axis);
  const Expr total = sum_of(lengths);
  if (axis == 0) return reshape(elements, {total, after});
  const Expr outer = product_of(before);
  const Expr rows = reshape(elements, {outer * total, product_of(after)});
  return reshape(gather(rows, rows_of_parts(lengths, outer), 0), {before, total, after});
}

}  // namespace sennet::importer

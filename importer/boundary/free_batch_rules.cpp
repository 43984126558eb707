#include "boundary/free_batch_axes.h"
#include "boundary/free_batch_roles.h"
#include "platform/assert.h"

// The steps of the proof of a free batch: for each layer, the role of its result from those of its inputs. A rule
// answers only where that holds for any data and any number of rows. In doubt it gives nothing, and the import refuses.
namespace sennet::importer {
namespace {

/// The length of the list, if it does not name the axis.
int64_t entry_for_axis(const Axes& axes, int axis) { return std::find(axes.begin(), axes.end(), axis) - axes.begin(); }

/// A list of sizes, or a shared value if none of them turns out to follow the number of rows.
BatchRole sizes_role(BatchRoles& roles, Expr list, std::vector<int64_t> follows) {
  const std::vector<Dim>& elements = list.value().elements;
  for (size_t entry = 0; entry < std::min(elements.size(), follows.size()); ++entry) {
    if (roles.is_steady(elements[entry])) follows[entry] = 0;
  }
  if (std::count(follows.begin(), follows.end(), 1) == 0) return {};
  return {.kind = BatchRole::sizes, .follows = std::move(follows)};
}

ProvedRole role_of_shape(BatchRoles& roles, const Node& node) {
  const Expr x = node.in(kOnlyInput);
  // A list of sizes is as long for any number of rows.
  if (roles.is(x, BatchRole::sizes)) return BatchRole();
  std::vector<int64_t> follows;
  for (const int64_t axis : listed_axes(node.as<ShapeParams>(), x.rank())) {
    follows.push_back(axis == roles.role_of(x).place.axis);
  }
  return sizes_role(roles, node.out(), std::move(follows));
}

bool is_short_list(Expr x) { return x.has_rank() && x.shape().known() && x.count().factor <= kMostElements; }

bool only_moves_entries(LayerType type) {
  return type == LayerType::Concat || type == LayerType::Expand || type == LayerType::Gather ||
         type == LayerType::Reshape || type == LayerType::Slice || type == LayerType::Transpose;
}

/// The same layer on marks in place of its lists: 1 for each entry that follows the number of rows, else 0.
std::optional<Operation> with_marks_for_lists(const BatchRoles& roles, const Node& node) {
  const bool reads_only_lists = is_elementwise_layer(node.type) || node.type == LayerType::Concat;
  Operation on_marks = node;
  for (size_t input = 0; input < node.inputs.size(); ++input) {
    const Expr x = node.in(input);
    const bool is_setting = input > 0 && !reads_only_lists;
    if (is_setting) {
      if (x && !x.is_constant()) return std::nullopt;
      continue;
    }
    if (!is_short_list(x) || !(roles.is(x, BatchRole::sizes) || roles.is(x, BatchRole::shared))) return std::nullopt;
    std::vector<int64_t> marks = roles.role_of(x).follows;
    marks.resize(x.count().factor);
    on_marks.inputs[input] = x.graph().constant({marks.data(), x.shape().to_shape()}, DataType::int64);
  }
  return on_marks;
}

/// Not 0 in each entry of the result that a mark reaches. Whatever combines entries becomes a sum, which loses no mark.
Expr reached_by_marks(Graph& graph, Operation on_marks) {
  if (is_elementwise_layer(on_marks.type)) {
    Expr sum = on_marks.inputs.front();
    for (const Expr& marks : std::span(on_marks.inputs).subspan(1)) sum = sum + marks;
    return sum;
  }
  if (on_marks.type == LayerType::Reduce) {
    auto params = on_marks.as<ReduceParams>();
    params.kind = ReduceParams::sum;
    on_marks.params = numbers(params);
  }
  return graph.add(on_marks);
}

/// Arithmetic on sizes. The same layer, baked over the marks of its inputs, shows which entries they reach.
ProvedRole role_of_computed_sizes(BatchRoles& roles, const Node& node) {
  const bool is_followed =
      is_elementwise_layer(node.type) || only_moves_entries(node.type) || node.type == LayerType::Reduce;
  if (!is_followed || !is_short_list(node.out())) return std::nullopt;
  const std::optional<Operation> on_marks = with_marks_for_lists(roles, node);
  if (!on_marks) return std::nullopt;
  std::optional<std::vector<int64_t>> follows = reached_by_marks(node.out().graph(), *on_marks).ints();
  if (!follows) return std::nullopt;
  for (int64_t& mark : *follows) mark = mark != 0;
  return sizes_role(roles, node.out(), *std::move(follows));
}

/// Whether an input without rows means the same to each row on that axis of the result.
bool serves_every_row(const BatchRoles& roles, const Node& node, size_t input, int row_axis) {
  const Expr x = node.in(input);
  if (!roles.is(x, BatchRole::shared)) {
    // A Slice's ends and a Resize's sizes may name the length that the rows' axis has already.
    const bool is_length = (node.type == LayerType::Slice && input == SliceInput::kEnds) ||
                           (node.type == LayerType::Resize && input == ResizeInput::kSizes);
    if (!is_length) return false;
    const std::optional<Axes> axes = axes_of_lists(node);
    return axes && roles.is_steady_but_for(x, entry_for_axis(*axes, row_axis));
  }
  if (!x.has_rank()) return false;
  const bool broadcasts = is_elementwise_layer(node.type) || node.type == LayerType::MatMul ||
                          node.type == LayerType::IntegerMatMul || node.type == LayerType::Attention;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (carried_axis(node, input, axis) == row_axis && !(broadcasts && x.size(axis) == 1)) return false;
  }
  return true;
}

/// The usual rule: the rows of all inputs arrive on one axis of the result, which the layer leaves alone.
ProvedRole role_of_carried_rows(const BatchRoles& roles, const Node& node) {
  std::optional<RowPlace> place;
  for (size_t input = 0; input < node.inputs.size(); ++input) {
    const Expr x = node.in(input);
    if (!roles.is(x, BatchRole::rows)) continue;
    const RowPlace from = roles.role_of(x).place;
    const RowPlace to = {carried_axis(node, input, from.axis), from.outer};
    if (to.axis == kMixedAxis || node.out().size(to.axis) != x.size(from.axis)) return std::nullopt;
    if (place && *place != to) return std::nullopt;
    place = to;
  }
  if (!place) return std::nullopt;
  for (size_t input = 0; input < node.inputs.size(); ++input) {
    const Expr x = node.in(input);
    if (x && !roles.is(x, BatchRole::rows) && !serves_every_row(roles, node, input, place->axis)) return std::nullopt;
  }
  return BatchRole::rows_at(place->axis, place->outer);
}

/// Elements keep their order, so each row must have as many runs of them as before.
ProvedRole role_of_reshape(const BatchRoles& roles, const Node& node) {
  const Expr x = node.in(ReshapeInput::kValues);
  const Expr out = node.out();
  const int axis = batch_axis(out, roles.batch());
  if (!roles.is(x, BatchRole::rows) || axis < 0) return std::nullopt;
  if (!roles.is_steady_but_for(node.in(ReshapeInput::kList), axis)) return std::nullopt;
  Symbols& symbols = x.graph().symbols;
  const Dim runs = roles.role_of(x).place.runs(x.shape());
  const std::optional<Dim> outer = symbols.exact_quotient(runs, out.shape().product(0, axis));
  if (!outer || !symbols.exact_quotient(out.size(axis), *outer * roles.batch())) return std::nullopt;
  return BatchRole::rows_at(axis, *outer);
}

ProvedRole role_of_expand(BatchRoles& roles, const Node& node) {
  const Expr x = node.in(ExpandInput::kValues);
  const Expr target = node.in(ExpandInput::kShape);
  if (!x.has_rank() || !target.count().known()) return std::nullopt;
  // The two are aligned at their ends. These are the axes of the result at which they begin.
  const int first_of_x = node.out().rank() - x.rank();
  const int first_of_target = node.out().rank() - static_cast<int>(target.count().factor);

  if (roles.is(x, BatchRole::shared)) {
    // Each row gets a copy.
    const int entry = roles.entry_with_rows(target);
    const int axis = first_of_target + entry;
    if (entry < 0 || (axis >= first_of_x && x.size(axis - first_of_x) != 1)) return std::nullopt;
    return BatchRole::rows_at(axis);
  }
  if (!roles.is(x, BatchRole::rows)) return std::nullopt;
  const RowPlace from = roles.role_of(x).place;
  const int axis = first_of_x + from.axis;
  if (node.out().size(axis) != x.size(from.axis)) return std::nullopt;
  if (!roles.is_steady_but_for(target, axis - first_of_target)) return std::nullopt;
  return BatchRole::rows_at(axis, from.outer);
}

/// A Tile, which is a Pad that wraps, may give each row a copy of a shared value.
ProvedRole role_of_tile(const BatchRoles& roles, const Node& node) {
  const Expr x = node.in(PadInput::kValues);
  const int axis = batch_axis(node.out(), roles.batch());
  const std::optional<Axes> axes = axes_of_lists(node);
  const std::optional<Axes> before = node.in(PadInput::kBefore).ints();
  if (node.as<PadParams>().mode != PadMode::wrap || axis < 0 || !axes || !before) return std::nullopt;
  const int64_t entry = entry_for_axis(*axes, axis);
  const bool is_whole_copies = x.graph().symbols.exact_quotient(node.out().size(axis), x.size(axis) * roles.batch()) &&
                               entry < std::ssize(*before) && (*before)[entry] == 0;
  if (!is_whole_copies || !roles.is_steady_but_for(node.in(PadInput::kAfter), entry)) return std::nullopt;
  return BatchRole::rows_at(axis);
}

/// Each position on the first axis draws from a stream of its own.
ProvedRole role_of_random(BatchRoles& roles, const Node& node) {
  if (roles.entry_with_rows(node.in(kOnlyInput)) != 0 || node.out().size(0) != roles.batch()) return std::nullopt;
  return BatchRole::rows_at(0);
}

/// Indices of each row become positions in a shared tensor, or in that row's own part of one with rows.
ProvedRole role_of_flat_index(BatchRoles& roles, const Node& node) {
  const auto params = node.as<FlatIndexParams>();
  const Expr shape = node.in(FlatIndexInput::kShape);
  const Expr indices = node.in(FlatIndexInput::kIndices);
  if (!roles.is(indices, BatchRole::rows) || !shape.count().known_below(kMaxRank + 1)) return std::nullopt;
  const RowPlace place = roles.role_of(indices).place;
  const bool has_tuples = params.kind == FlatIndexParams::tuples;
  if (has_tuples && place.axis == indices.rank() - 1) return std::nullopt;

  // On the other axes, an index's own place is part of the position.
  const int64_t named_axis = Prepare::wrapped(params.axis, static_cast<int>(shape.count().factor));
  const bool place_counts = has_tuples ? place.axis < named_axis : place.axis != named_axis;
  if (roles.is(shape, BatchRole::shared)) return place_counts ? std::nullopt : ProvedRole(roles.role_of(indices));

  if (!place_counts || roles.entry_with_rows(shape) != place.axis) return std::nullopt;
  Dims sizes;
  for (const Dim size : shape.value().elements) sizes.push_back(size);
  const Dim covered_axes = has_tuples ? indices.size(-1) + named_axis : Dim(sizes.rank());
  if (sizes[place.axis] != indices.size(place.axis) || !covered_axes.known_below(kMaxRank + 1)) return std::nullopt;
  return BatchRole{.kind = BatchRole::positions,
                   .place = place,
                   .target_count = sizes.product(0, static_cast<int>(covered_axes.factor)),
                   .target_runs = place.runs(sizes)};
}

/// Whether positions into that many first axes of `x` were computed for rows that lie as its own do.
bool point_into_own_rows(const BatchRoles& roles, const BatchRole& positions, Expr x, int64_t axes) {
  SENNET_ASSERT(positions.kind == BatchRole::positions);
  const RowPlace place = roles.role_of(x).place;
  if (!roles.is(x, BatchRole::rows) || place.axis >= axes) return false;
  return x.shape().product(0, static_cast<int>(axes)) == positions.target_count &&
         place.runs(x.shape()) == positions.target_runs;
}

ProvedRole role_of_gather(const BatchRoles& roles, const Node& node) {
  const BatchRole& indices = roles.role_of(node.in(GatherInput::kIndices));
  if (indices.kind != BatchRole::positions) return role_of_carried_rows(roles, node);
  if (node.as<AxisParams>().axis != 0) return std::nullopt;
  if (!point_into_own_rows(roles, indices, node.in(GatherInput::kValues), 1)) return std::nullopt;
  return BatchRole::rows_at(indices.place.axis, indices.place.outer);
}

/// Each row's updates must go to its own positions.
ProvedRole role_of_scatter(const BatchRoles& roles, const Node& node) {
  const Expr x = node.in(ScatterInput::kValues);
  const BatchRole& positions = roles.role_of(node.in(ScatterInput::kRows));
  const BatchRole& updates = roles.role_of(node.in(ScatterInput::kUpdates));
  if (positions.kind != BatchRole::positions || updates.kind != BatchRole::rows) return std::nullopt;
  if (!point_into_own_rows(roles, positions, x, node.as<ScatterParams>().axis)) return std::nullopt;
  if (positions.place != updates.place) return std::nullopt;
  return roles.role_of(x);
}

}  // namespace

ProvedRole role_of_result(BatchRoles& roles, const Node& node) {
  if (node.type == LayerType::Shape) return role_of_shape(roles, node);
  if (!node.out().has_rank()) return std::nullopt;
  if (const ProvedRole list = role_of_computed_sizes(roles, node)) return list;
  switch (node.type) {
    case LayerType::Expand: return role_of_expand(roles, node);
    case LayerType::FlatIndex: return role_of_flat_index(roles, node);
    case LayerType::Gather: return role_of_gather(roles, node);
    case LayerType::Pad:
      if (roles.is(node.in(PadInput::kValues), BatchRole::shared)) return role_of_tile(roles, node);
      return role_of_carried_rows(roles, node);
    case LayerType::Random: return role_of_random(roles, node);
    case LayerType::Reshape: return role_of_reshape(roles, node);
    case LayerType::Scatter: return role_of_scatter(roles, node);
    default: return role_of_carried_rows(roles, node);
  }
}

}  // namespace sennet::importer

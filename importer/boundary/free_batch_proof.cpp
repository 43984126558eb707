#include "boundary/free_batch.h"
#include "boundary/free_batch_axes.h"

// The proof that rows stay apart. It goes through the layers in order, and finds for each value how it relates to the
// same value in a run of one row. A layer for which no rule gives an answer ends the proof.
//
// Whatever rewrote the graph while it was built holds for a batch of 1, so only the finished graph needs looking at.
namespace sennet::importer {
namespace {

/// How a value in a run of many rows relates to the same value in the runs of each row alone.
struct BatchRole {
  enum Kind : uint8_t {
    shared,     ///< It is the same in all of them.
    rows,       ///< It holds each row's own value, at `place`.
    sizes,      ///< A short list, some of whose entries follow the number of rows. Only a shape may be made of them.
    positions,  ///< As `rows`, but flat positions, each of which points into its own row of some tensor.
  };
  Kind kind = shared;
  RowPlace place;
  /// For `sizes`: 1 for each entry that follows the number of rows, else 0.
  std::vector<int64_t> follows;
  /// For `positions`: how many there are to point to, and in how many runs each row's lie.
  Dim target_count = 0;
  Dim target_runs = 0;

  static BatchRole rows_at(int axis, Dim outer = 1) { return {rows, {axis, outer}}; }
};

/// Empty if there is no proof.
using ProvedRole = std::optional<BatchRole>;

class RowProof {
 public:
  RowProof(Graph& graph, Dim batch) : graph_(graph), symbols_(graph.symbols), batch_(batch) {}

  Status run() {
    for (const Expr& input : graph_.inputs) {
      const bool has_rows = input.rank() > 0 && is_whole_rows(input.size(0));
      record(input, has_rows ? BatchRole::rows_at(0) : BatchRole());
    }
    // A copy, since following sizes adds constants to the graph.
    const std::vector<Node*> nodes = graph_.sweep();
    for (const Node* node : nodes) {
      if (prove(*node)) continue;
      if (reads(*node, BatchRole::sizes))
        return refusal(node->name, format("its {} depends on the number of rows", layer_name(node->type)));
      return refusal(node->name, format("its {} may mix the rows, or fixes their number", layer_name(node->type)));
    }
    for (const Expr& output : graph_.roots) {
      const BatchRole& role = role_of(output);
      if (role.kind == BatchRole::shared || (role.kind == BatchRole::rows && role.place.outer == 1)) continue;
      const Node* source = output.producer() ? output.producer() : output.value().writers.back();
      return refusal(source->name, role.kind == BatchRole::rows
                                       ? "it gives an output in which the rows are interleaved"
                                       : "it gives an output that depends on the number of rows");
    }
    return {};
  }

 private:
  static Status refusal(const std::string& node, std::string_view reason) {
    return error(ErrorCode::unsupported, "node '{}' prevents a free batch: {}", node, reason);
  }

  const BatchRole& role_of(Expr x) const {
    const auto found = roles_.find(x.id());
    return found == roles_.end() ? shared_ : found->second;
  }
  bool is(Expr x, BatchRole::Kind kind) const { return role_of(x).kind == kind; }
  bool reads(const Node& node, BatchRole::Kind kind) const {
    return std::any_of(node.inputs.begin(), node.inputs.end(), [&](const Expr& x) { return is(x, kind); });
  }

  void record(Expr x, const BatchRole& role) {
    roles_[x.id()] = role;
    const bool has_rows = role.kind == BatchRole::rows || role.kind == BatchRole::positions;
    for (int axis = 0; axis < x.rank(); ++axis) {
      const Dim size = x.size(axis);
      if (!size.known() && size.symbol != batch_.symbol && !(has_rows && axis == role.place.axis))
        is_steady_[size.symbol] = true;
    }
  }

  /// Whether a size is sure to be the same for any number of rows.
  bool is_steady(Dim size) {
    constexpr int kDeepest = 64;  // Bounds the stack.
    if (size.known()) return true;
    if (const auto found = is_steady_.find(size.symbol); found != is_steady_.end()) return found->second;
    const Formula& formula = formula_of(size);
    if (size.symbol == batch_.symbol || formula.kind == Formula::opaque || formula.depth > kDeepest) return false;
    const bool result = std::all_of(formula.parts.begin(), formula.parts.end(), [&](Dim p) { return is_steady(p); });
    is_steady_[size.symbol] = result;
    return result;
  }

  /// Whether a size is the number of rows times the size for one row.
  bool is_whole_rows(Dim size) {
    const std::optional<Dim> per_row = symbols_.exact_quotient(size, batch_);
    return per_row && is_steady(*per_row);
  }

  /// Whether no entry of a list follows the number of rows, except perhaps that one.
  bool is_steady_but_for(Expr list, int64_t entry) const {
    const BatchRole& role = role_of(list);
    if (role.kind != BatchRole::sizes) return role.kind == BatchRole::shared;
    for (int64_t i = 0; i < std::ssize(role.follows); ++i) {
      if (role.follows[i] && i != entry) return false;
    }
    return true;
  }

  /// The one entry of a list that follows the number of rows, if it is a multiple of that number. Else -1.
  int entry_with_rows(Expr list) {
    const std::vector<int64_t>& follows = role_of(list).follows;
    const std::vector<Dim>& elements = list.value().elements;
    const auto entry = std::find(follows.begin(), follows.end(), 1) - follows.begin();
    if (!is(list, BatchRole::sizes) || entry >= std::ssize(elements)) return -1;
    return is_steady_but_for(list, entry) && is_whole_rows(elements[entry]) ? static_cast<int>(entry) : -1;
  }

  bool prove(const Node& node) {
    const bool is_all_shared =
        std::all_of(node.inputs.begin(), node.inputs.end(), [&](const Expr& x) { return is(x, BatchRole::shared); });
    // All rows go the same way through branches and loops.
    if (definition(node.type).has(kControl) || node.outputs.empty()) return is_all_shared;
    if (node.type == LayerType::Assign && node.as<AssignParams>().role == AssignParams::empty_stack) return true;

    // Rows that shared a draw would all take it from the first one's stream.
    const ProvedRole role = is_all_shared && node.type != LayerType::Random ? BatchRole() : result_of(node);
    if (!role) return false;
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const Expr output = node.out(i);
      const BatchRole own = node.type == LayerType::Recurrent && i > 0 && role->kind == BatchRole::rows
                                ? BatchRole::rows_at(0, role->place.outer)
                                : *role;
      if (own.kind == BatchRole::rows && !is_whole_rows(output.size(own.place.axis))) return false;
      if (output.value().kind == Value::variable && !may_write(output, own)) return false;
      record(output, own);
    }
    return true;
  }

  /// A variable keeps the role of its first write, so what was proved of one pass through a loop holds for all.
  bool may_write(Expr variable, const BatchRole& role) const {
    if (role.kind != BatchRole::shared && role.kind != BatchRole::rows) return false;
    const auto before = roles_.find(variable.id());
    return before == roles_.end() || (before->second.kind == role.kind && before->second.place == role.place);
  }

  ProvedRole result_of(const Node& node) {
    if (node.type == LayerType::Shape) return measured(node);
    if (!node.out().has_rank()) return std::nullopt;
    if (const ProvedRole list = computed_sizes(node)) return list;
    switch (node.type) {
      case LayerType::Expand: return expanded(node);
      case LayerType::FlatIndex: return indexed(node);
      case LayerType::Gather: return is(node.in(1), BatchRole::positions) ? at_positions(node, 1) : carried(node);
      case LayerType::Pad: return is(node.in(0), BatchRole::shared) ? tiled(node) : carried(node);
      case LayerType::Random: return drawn(node);
      case LayerType::Reshape: return reshaped(node);
      case LayerType::Scatter: return scattered(node);
      default: return carried(node);
    }
  }

  /// A list of sizes, or a shared value if none of them turns out to follow the number of rows.
  BatchRole sizes_role(Expr list, std::vector<int64_t> follows) {
    const std::vector<Dim>& elements = list.value().elements;
    for (size_t i = 0; i < std::min(elements.size(), follows.size()); ++i) {
      if (is_steady(elements[i])) follows[i] = 0;
    }
    if (std::count(follows.begin(), follows.end(), 1) == 0) return {};
    return {BatchRole::sizes, {}, std::move(follows)};
  }

  ProvedRole measured(const Node& node) {
    const BatchRole& x = role_of(node.in(0));
    if (x.kind == BatchRole::sizes) return BatchRole();
    std::vector<int64_t> follows;
    for (const int64_t axis : listed_axes(node.as<ShapeParams>(), node.in(0).rank()))
      follows.push_back(axis == x.place.axis);
    return sizes_role(node.out(), std::move(follows));
  }

  /// Arithmetic on sizes. The same layer, baked over the marks of its inputs, shows which entries they reach.
  ProvedRole computed_sizes(const Node& node) {
    const auto is_short = [](Expr x) { return x.has_rank() && x.shape().known() && x.count().factor <= kMostElements; };
    const bool combines = is_elementwise_layer(node.type);
    const bool moves = node.type == LayerType::Concat || node.type == LayerType::Expand ||
                       node.type == LayerType::Gather || node.type == LayerType::Reshape ||
                       node.type == LayerType::Slice || node.type == LayerType::Transpose;
    if (!(combines || moves || node.type == LayerType::Reduce) || !is_short(node.out())) return std::nullopt;

    Operation on_marks = node;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Expr x = node.in(i);
      if (i > 0 && !combines && node.type != LayerType::Concat) {
        if (x && !x.is_constant()) return std::nullopt;
        continue;
      }
      if (!is_short(x) || !(is(x, BatchRole::sizes) || is(x, BatchRole::shared))) return std::nullopt;
      std::vector<int64_t> marks = role_of(x).follows;
      marks.resize(x.count().factor);
      on_marks.inputs[i] = graph_.constant({marks.data(), x.shape().to_shape()}, DataType::int64);
    }
    if (node.type == LayerType::Reduce) on_marks.params[0] = ReduceParams::sum;
    Expr reached = combines ? on_marks.inputs[0] : graph_.add(on_marks);
    for (size_t i = 1; combines && i < on_marks.inputs.size(); ++i) reached = reached + on_marks.inputs[i];
    std::optional<std::vector<int64_t>> follows = reached.ints();
    if (!follows) return std::nullopt;
    for (int64_t& mark : *follows) mark = mark != 0;
    return sizes_role(node.out(), *std::move(follows));
  }

  /// The usual rule: the rows of all inputs arrive on one axis of the result, which the layer leaves alone.
  ProvedRole carried(const Node& node) {
    ProvedRole result;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (!is(node.in(i), BatchRole::rows)) continue;
      const RowPlace from = role_of(node.in(i)).place;
      const RowPlace to = {carried_axis(node, i, from.axis), from.outer};
      if (to.axis == kMixedAxis || node.out().size(to.axis) != node.in(i).size(from.axis)) return std::nullopt;
      if (result && result->place != to) return std::nullopt;
      result = BatchRole{BatchRole::rows, to};
    }
    for (size_t i = 0; result && i < node.inputs.size(); ++i) {
      if (node.in(i) && !is(node.in(i), BatchRole::rows) && !serves_every_row(node, i, result->place.axis))
        return std::nullopt;
    }
    return result;
  }

  /// Whether an input without rows means the same to each row on that axis of the result.
  bool serves_every_row(const Node& node, size_t input, int row_axis) {
    const Expr x = node.in(input);
    if (!is(x, BatchRole::shared)) {
      // A Slice's ends and a Resize's sizes may name the length that the rows' axis has already.
      const bool is_length =
          (node.type == LayerType::Slice && input == 2) || (node.type == LayerType::Resize && input == 3);
      const std::optional<Axes> axes = is_length ? axes_of_lists(node) : std::nullopt;
      return axes && is_steady_but_for(x, std::find(axes->begin(), axes->end(), row_axis) - axes->begin());
    }
    if (!x.has_rank()) return false;
    const bool broadcasts =
        is_elementwise_layer(node.type) || node.type == LayerType::MatMul || node.type == LayerType::Attention;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (carried_axis(node, input, axis) == row_axis && !(broadcasts && x.size(axis) == 1)) return false;
    }
    return true;
  }

  /// Elements keep their order, so each row must have as many runs of them as before.
  ProvedRole reshaped(const Node& node) {
    const Expr x = node.in(0);
    const Expr out = node.out();
    const int axis = batch_axis(out, batch_);
    if (!is(x, BatchRole::rows) || axis < 0 || !is_steady_but_for(node.in(1), axis)) return std::nullopt;
    const Dim runs = role_of(x).place.runs(x.shape());
    const std::optional<Dim> outer = symbols_.exact_quotient(runs, out.shape().product(0, axis));
    if (!outer || !symbols_.exact_quotient(out.size(axis), *outer * batch_)) return std::nullopt;
    return BatchRole::rows_at(axis, *outer);
  }

  ProvedRole expanded(const Node& node) {
    const Expr x = node.in(0);
    const Expr target = node.in(1);
    const int rank = node.out().rank();
    if (!x.has_rank() || !target.count().known()) return std::nullopt;
    const int first_of_x = rank - x.rank();
    const int first_of_target = rank - static_cast<int>(target.count().factor);

    if (is(x, BatchRole::shared)) {
      // Each row gets a copy.
      const int entry = entry_with_rows(target);
      const int axis = first_of_target + entry;
      if (entry < 0 || (axis >= first_of_x && x.size(axis - first_of_x) != 1)) return std::nullopt;
      return BatchRole::rows_at(axis);
    }
    if (!is(x, BatchRole::rows)) return std::nullopt;
    const RowPlace from = role_of(x).place;
    const int axis = first_of_x + from.axis;
    if (node.out().size(axis) != x.size(from.axis) || !is_steady_but_for(target, axis - first_of_target))
      return std::nullopt;
    return BatchRole::rows_at(axis, from.outer);
  }

  /// A Tile that gives each row a copy of a shared value.
  ProvedRole tiled(const Node& node) {
    const int axis = batch_axis(node.out(), batch_);
    const std::optional<Axes> axes = axes_of_lists(node);
    const std::optional<Axes> before = node.in(1).ints();
    if (node.as<PadParams>().mode != PadMode::wrap || axis < 0 || !axes || !before) return std::nullopt;
    const auto entry = std::find(axes->begin(), axes->end(), axis) - axes->begin();
    const bool is_whole_copies = symbols_.exact_quotient(node.out().size(axis), node.in(0).size(axis) * batch_) &&
                                 entry < std::ssize(*before) && (*before)[entry] == 0;
    if (!is_whole_copies || !is_steady_but_for(node.in(2), entry)) return std::nullopt;
    return BatchRole::rows_at(axis);
  }

  /// Each position on the first axis draws from a stream of its own.
  ProvedRole drawn(const Node& node) {
    if (entry_with_rows(node.in(0)) != 0 || node.out().size(0) != batch_) return std::nullopt;
    return BatchRole::rows_at(0);
  }

  ProvedRole indexed(const Node& node) {
    const auto params = node.as<FlatIndexParams>();
    const Expr shape = node.in(0);
    const Expr indices = node.in(1);
    if (!is(indices, BatchRole::rows) || !shape.count().known_below(kMaxRank + 1)) return std::nullopt;
    const RowPlace place = role_of(indices).place;
    const bool has_tuples = params.kind == FlatIndexParams::tuples;
    const int64_t named_axis = Prepare::wrapped(params.axis, static_cast<int>(shape.count().factor));
    // On the other axes, an index's own place is part of the position.
    const bool place_counts = has_tuples ? place.axis < named_axis : place.axis != named_axis;
    if (has_tuples && place.axis == indices.rank() - 1) return std::nullopt;
    if (is(shape, BatchRole::shared)) return place_counts ? std::nullopt : ProvedRole(role_of(indices));

    if (!place_counts || entry_with_rows(shape) != place.axis) return std::nullopt;
    Dims sizes;
    for (const Dim size : shape.value().elements) sizes.push_back(size);
    const Dim covered = has_tuples ? indices.size(-1) + named_axis : Dim(sizes.rank());
    if (sizes[place.axis] != indices.size(place.axis) || !covered.known_below(kMaxRank + 1)) return std::nullopt;
    return BatchRole{
        BatchRole::positions, place, {}, sizes.product(0, static_cast<int>(covered.factor)), place.runs(sizes)};
  }

  /// The elements that input 1 points to in the first axes of input 0, if it was computed for rows that lie as these
  /// do.
  ProvedRole at_positions(const Node& node, int64_t axes) {
    const Expr x = node.in(0);
    const BatchRole& positions = role_of(node.in(1));
    const RowPlace place = role_of(x).place;
    if (!is(x, BatchRole::rows) || place.axis >= axes || (node.type == LayerType::Gather && node.params[0] != 0))
      return std::nullopt;
    const bool lie_alike = x.shape().product(0, static_cast<int>(axes)) == positions.target_count &&
                           place.runs(x.shape()) == positions.target_runs;
    return lie_alike ? ProvedRole({BatchRole::rows, positions.place}) : std::nullopt;
  }

  ProvedRole scattered(const Node& node) {
    if (!is(node.in(1), BatchRole::positions) || !is(node.in(2), BatchRole::rows)) return std::nullopt;
    const ProvedRole replaced = at_positions(node, node.as<ScatterParams>().axis);
    if (!replaced || replaced->place != role_of(node.in(2)).place) return std::nullopt;
    return role_of(node.in(0));
  }

  Graph& graph_;
  Symbols& symbols_;
  Dim batch_;
  /// Constants and iteration numbers have no entry, and are shared.
  std::map<ValueId, BatchRole> roles_;
  const BatchRole shared_ = {};
  std::map<const Symbol*, bool> is_steady_;
};

}  // namespace

void check_free_batch(Graph& graph, Dim batch) {
  const Status status = RowProof(graph, batch).run();
  if (!status) graph.session.report(status);
}

}  // namespace sennet::importer

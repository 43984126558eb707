#include "passes/layout.h"

namespace sennet::importer {
namespace {

/// A constant list of axes, non-negative. An absent one gives the first `otherwise` axes.
std::optional<Axes> listed_axes(Expr list, int rank, Dim otherwise) {
  std::optional<Axes> axes = list ? list.ints()
                             : otherwise.known()
                                 ? std::optional(identity_permutation(static_cast<int>(otherwise.factor)))
                                 : std::nullopt;
  for (size_t i = 0; axes && i < axes->size(); ++i) {
    // A shape rule that cannot know the length of another list has not looked at them.
    if (!in_range((*axes)[i], -rank, rank - 1)) return std::nullopt;
    (*axes)[i] = Prepare::wrapped((*axes)[i], rank);
  }
  return axes;
}

/// Rewrites the axes that the operation names. False if that is not possible.
bool rename_axes(Operation& op, const Axes& order) {
  const int rank = static_cast<int>(order.size());
  const auto renamed = [&](int64_t axis) { return order[Prepare::wrapped(axis, rank)]; };
  const auto rename_list = [&](size_t input, Dim otherwise) {
    std::optional<Axes> axes = listed_axes(op.in(input), rank, otherwise);
    if (!axes) return false;
    for (int64_t& axis : *axes) axis = order[axis];
    op.inputs.resize(std::max(op.inputs.size(), input + 1), op.in(0).graph().absent());
    op.inputs[input] = op.in(0).graph().ints(*axes);
    return true;
  };
  switch (op.type) {
    case LayerType::Concat:
    case LayerType::Softmax:
    case LayerType::ArgMax:
    case LayerType::Gather: op.params[0] = renamed(op.params[0]); return true;
    case LayerType::Slice: return rename_list(3, op.in(1).count());
    case LayerType::Pad: return rename_list(3, rank);
    case LayerType::Resize: return rename_list(1, rank);
    case LayerType::Reduce: return rename_list(1, 0);
    case LayerType::Dense: return order.back() == rank - 1;
    case LayerType::Normalize: {
      auto p = op.as<NormalizeParams>();
      const auto first = order.begin() + Prepare::wrapped(p.first, rank),
                 end = order.begin() + Prepare::wrapped(p.last, rank) + 1;
      p.first = *std::min_element(first, end);
      p.last = *std::max_element(first, end);
      op.params = numbers(p);
      return p.last - p.first + 1 == end - first;
    }
    default: return true;
  }
}

}  // namespace

size_t free_layout_inputs(const Node& node) {
  if (node.outputs.size() != 1 ||
      !std::all_of(node.inputs.begin(), node.inputs.end(), [](const Expr& e) { return !e || e.has_rank(); }))
    return 0;
  switch (node.type) {
    case LayerType::Elementwise:
    case LayerType::ScaleBias:
    case LayerType::Integer:
    case LayerType::Compare:
    case LayerType::Where:
    case LayerType::Concat: return node.inputs.size();
    case LayerType::Slice:
    case LayerType::Pad:
    case LayerType::Resize:
    case LayerType::Reduce:
    case LayerType::Softmax:
    case LayerType::ArgMax: return 1;
    case LayerType::Cast: return !is_4_bit(node.in(0).type()) && !is_4_bit(node.out().type());
    case LayerType::Gather: return node.in(1).rank() == 1;
    case LayerType::Dense: return node.program.empty();
    case LayerType::Normalize: return node.program.empty() && node.as<NormalizeParams>().groups == 0;
    default: return 0;
  }
}

Expr computed_in_order(const Node& node, const Axes& order) {
  Graph& graph = node.out().graph();
  const int rank = static_cast<int>(order.size());
  Operation op = node;
  Axes dropped;
  if (auto p = node.as<ReduceParams>(); node.type == LayerType::Reduce && !p.keeps_axes) {
    dropped = listed_axes(node.in(1), rank, 0).value_or(Axes());
    if (dropped.empty() && !p.none_if_empty) dropped = identity_permutation(rank);
    p.keeps_axes = true;
    op.params = numbers(p);
  }
  if (!rename_axes(op, order)) return graph.absent();
  for (size_t i = 0; i < free_layout_inputs(node); ++i) {
    Expr& input = op.inputs[i];
    if (input.count() != 1 || input.rank() == rank) input = transpose(raise_rank(input, rank), inverse(order));
  }
  const Expr result = transpose(graph.add(op), order);
  if (dropped.empty()) return result;
  const Expr squeezed = squeeze(result, dropped);
  const Node* inner = result.made_by(LayerType::Transpose);
  const std::optional<Regrouping> regrouping =
      inner ? Regrouping::of(inner->in(0), inner->params, squeezed.shape()) : std::nullopt;
  const Expr viewed = regrouping ? regrouping->build(regrouping->natural_order()) : graph.absent();
  return viewed ? transpose(viewed, inverse(regrouping->natural_order())) : squeezed;
}

Expr with_transpose_hoisted(Expr value) {
  const Node* moved = value.sole_producer() ? value.made_by(LayerType::Transpose) : nullptr;
  const Node* before = moved ? moved->in(0).sole_producer() : nullptr;
  if (!before || !free_layout_inputs(*before) || before->in(0).rank() != value.rank()) return value;
  const Expr result = computed_in_order(*before, inverse(moved->params));
  return result ? transpose(result, moved->params) : value;
}

std::optional<Regrouping> Regrouping::of(Expr source, const Axes& order, const Dims& shape) {
  if (!source.has_rank() || source.count() == 0) return std::nullopt;
  Symbols& symbols = source.graph().symbols;
  Regrouping result(source, shape);
  result.groups_.resize(shape.rank());
  struct Piece {
    int64_t source_axis, result_axis;
    Dim size;
  };
  std::vector<Piece> pieces;
  int axis = -1;
  Dim wanted = 1;
  for (const int64_t source_axis : order) {
    for (Dim left = source.shape()[source_axis]; left != 1;) {
      while (wanted == 1 && ++axis < shape.rank()) wanted = shape[axis];
      if (wanted == 1) return std::nullopt;
      const std::optional<Dim> rest = symbols.exact_quotient(left, wanted),
                               still_wanted = symbols.exact_quotient(wanted, left);
      if (!rest && !still_wanted) return std::nullopt;
      pieces.push_back({source_axis, axis, rest ? wanted : left});
      left = rest.value_or(1);
      wanted = rest ? 1 : *still_wanted;
    }
  }
  if (wanted != 1 || shape.product(axis + 1) != 1 || pieces.size() > kMaxRank) return std::nullopt;
  for (size_t i = 0; i < pieces.size(); ++i) {
    int position = 0;
    for (size_t j = 0; j < pieces.size(); ++j)
      position += std::pair(pieces[j].source_axis, j) < std::pair(pieces[i].source_axis, i);
    result.groups_[pieces[i].result_axis].push_back(position);
    result.pieces_.push_back(1);
  }
  const Axes positions = result.pieces_in(identity_permutation(shape.rank()));
  for (size_t i = 0; i < pieces.size(); ++i) result.pieces_[positions[i]] = pieces[i].size;
  return result;
}

Axes Regrouping::pieces_in(const Axes& axes) const {
  Axes positions;
  for (const int64_t axis : axes) positions.insert(positions.end(), groups_[axis].begin(), groups_[axis].end());
  return positions;
}

Axes Regrouping::natural_order() const {
  const auto key = [&](int64_t axis) {
    return std::pair(groups_[axis].empty() ? -1 : *std::min_element(groups_[axis].begin(), groups_[axis].end()), axis);
  };
  Axes axes = identity_permutation(shape_.rank());
  std::sort(axes.begin(), axes.end(), [&](int64_t a, int64_t b) { return key(a) < key(b); });
  return axes;
}

bool Regrouping::is_view(const Axes& axes) const {
  const Axes positions = pieces_in(axes);
  return std::is_sorted(positions.begin(), positions.end());
}

Expr Regrouping::build(const Axes& axes) const {
  Dims shape;
  for (const int64_t axis : axes) shape.push_back(shape_[axis]);
  if (is_view(axes)) return try_reshape(source_, shape);
  const Expr cut = try_reshape(source_, pieces_);
  return cut ? try_reshape(transpose(cut, pieces_in(axes)), shape) : cut;
}

}  // namespace sennet::importer

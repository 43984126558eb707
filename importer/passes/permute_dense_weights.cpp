#include "passes/layout.h"
#include "passes/passes.h"
#include "passes/patterns.h"
#include "passes/weights.h"

namespace sennet::importer {
namespace {

/// A transposition that only reorders the elements within each row of `width`.
struct RowShuffle {
  Dims sizes;
  Axes order;

  static std::optional<RowShuffle> of(const Node& moved, Dim width) {
    const Dims& shape = moved.in(0).shape();
    int first = shape.rank();
    while (first > 0 && shape.product(first) != width) --first;
    if (!width.known() || shape.product(first) != width) return std::nullopt;
    RowShuffle result = {Dims().append(shape, first)};
    int64_t last_outer = -1;
    bool is_inside = false;
    for (const int64_t axis : moved.params) {
      if (axis >= first) result.order.push_back(axis - first);
      if (shape[axis] == 1) continue;
      if (axis < first && (is_inside || std::exchange(last_outer, axis) > axis)) return std::nullopt;
      is_inside |= axis >= first;
    }
    return keeps_element_order(result.sizes, result.order) || result.sizes.rank() == kMaxRank ? std::nullopt
                                                                                              : std::optional(result);
  }

  RowShuffle undone() const {
    RowShuffle result = {{}, inverse(order)};
    for (const int64_t axis : order) result.sizes.push_back(sizes[axis]);
    return result;
  }

  /// Applies it along one axis of a constant vector or matrix.
  Expr applied(Expr constant, int axis) const {
    if (!constant) return constant;
    const Dims& shape = constant.shape();
    Axes whole = identity_permutation(shape.rank() - 1 + sizes.rank());
    for (int i = 0; i < sizes.rank(); ++i) whole[axis + i] = axis + order[i];
    return try_reshape(
        transpose(try_reshape(constant, Dims().append(shape, 0, axis).append(sizes).append(shape, axis + 1)), whole),
        shape);
  }
};

Expr repacked(const Node& pack, Expr weights, Expr scale) {
  return weights.graph().add({LayerType::Pack, {weights, scale}, pack.params});
}

/// Dense(Reshape(Transpose(x)))
Expr absorb_before(const Node& layer, const Node& pack) {
  const Expr x = layer.in(0);
  const Node* view = x.made_by(LayerType::Reshape);
  const Node* moved = view && x.has_rank() ? view->in(0).made_by(LayerType::Transpose) : nullptr;
  const std::optional<RowShuffle> shuffle =
      moved && moved->in(0).has_rank() ? RowShuffle::of(*moved, x.size(-1)) : std::nullopt;
  const Expr rows = shuffle ? try_reshape(moved->in(0), x.shape()) : x.graph().absent();
  if (!rows) return rows;
  const Expr weights = shuffle->undone().applied(pack.in(0), pack.as<PackParams>().inputs_first ? 0 : 1);
  return x.graph().add({LayerType::Dense, {rows, repacked(pack, weights, pack.in(1)), layer.in(2)}});
}

/// Transpose(Reshape(Dense(x))), with up to `depth` element-wise layers after the Reshape or before it.
Expr absorb_after(Expr value, int depth) {
  Graph& graph = value.graph();
  const Node* moved = value.made_by(LayerType::Transpose);
  const Node* before = moved && moved->in(0).has_rank() ? moved->in(0).producer() : nullptr;
  if (!before || !moved->in(0).sole_producer() || depth == 0) return graph.absent();
  const auto is_constant = [](const Expr& operand) { return operand.is_constant(); };
  if (single_instruction(before) && std::all_of(before->inputs.begin() + 1, before->inputs.end(), is_constant) &&
      before->in(0).shape() == before->out().shape()) {
    Operation hoisted = *before;
    hoisted.inputs[0] = absorb_after(transpose(before->in(0), moved->params), depth - 1);
    if (!hoisted.inputs[0]) return graph.absent();
    for (Expr& operand : std::span(hoisted.inputs).subspan(1))
      operand = transpose(raise_rank(operand, value.rank()), moved->params);
    return graph.add(hoisted);
  }
  if (before->type != LayerType::Reshape) return graph.absent();
  const Node* layer = before->in(0).sole_producer();
  const Node* activation = single_instruction(layer) && layer->inputs.size() == 1 ? layer : nullptr;
  if (activation) layer = activation->in(0).sole_producer();
  const Node* pack = layer && layer->type == LayerType::Dense ? constant_pack_of(layer) : nullptr;
  const std::optional<RowShuffle> shuffle =
      pack && !is_shared(*pack) ? RowShuffle::of(*moved, layer->in(2).count()) : std::nullopt;
  if (!shuffle) return graph.absent();
  const Expr weights = shuffle->applied(pack->in(0), pack->as<PackParams>().inputs_first ? 1 : 0);
  const Expr packed = repacked(*pack, weights, shuffle->applied(pack->in(1), 0)),
             bias = shuffle->applied(layer->in(2), 0);
  const Expr result = graph.add({LayerType::Dense, {layer->in(0), packed, bias}});
  return try_reshape(activation ? graph.add({activation->type, {result}, {}, activation->program}) : result,
                     value.shape());
}

}  // namespace

int permute_dense_weights(Graph& graph) {
  return graph.rewrite([&](const Node& node) {
    constexpr int kMostLayersBetween = 4;
    if (node.type == LayerType::Transpose) return absorb_after(node.out(), kMostLayersBetween);
    const Node* pack = node.type == LayerType::Dense ? constant_pack_of(&node) : nullptr;
    return pack && !is_shared(*pack) ? absorb_before(node, *pack) : graph.absent();
  });
}

}  // namespace sennet::importer

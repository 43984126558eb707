#include "passes/passes.h"

namespace sennet::importer {
namespace {

bool takes_program(const Node* node) { return node && definition(node->type).takes_program(); }

/// The operand for the same layer applied before the Reshape of `source`, or absent.
Expr operand_before(Expr operand, Expr source, const Dims& shape) {
  Graph& graph = operand.graph();
  if (!operand.has_rank()) return graph.absent();
  if (operand.shape() == shape) return try_reshape(operand, source.shape());
  if (operand.count() == 1) return try_reshape(operand, {});
  // Otherwise it must vary only along the last axes, which make up one row of the source.
  const Dim width = source.size(-1);
  int first = shape.rank();
  while (first > 0 && shape.product(first) != width) --first;
  const int outer_axes = operand.rank() - (shape.rank() - first);
  if (shape.product(first) != width || operand.shape().product(0, outer_axes) != 1) return graph.absent();
  if (operand.count() == width) return try_reshape(operand, {width});
  if (!operand.is_constant() || !width.known()) return graph.absent();
  const Shape row = Dims().append(shape, first).to_shape();
  return try_reshape(expand(operand, graph.ints({row.begin(), row.end()})), {width});
}

/// An activation moved in front of the layers that only rearrange a Conv's result, or absent.
Expr activated_first(const Node& activation, Expr value, int depth) {
  const Node* before = value.sole_producer();
  if (before && before->type == LayerType::Conv)
    return value.graph().add({activation.type, {value}, {}, activation.program});
  const bool rearranges = before && (before->type == LayerType::DepthToSpace || before->type == LayerType::Reshape ||
                                     before->type == LayerType::Slice);
  // Activating what a Slice drops is wasted work, so it may drop only a little.
  if (!rearranges || depth == 0 || (before->in(0).count() - value.count() - value.count() / 4 - 1).non_negative())
    return value.graph().absent();
  Operation after = *before;
  after.inputs[0] = activated_first(activation, before->in(0), depth - 1);
  return after.inputs[0] ? value.graph().add(after) : after.inputs[0];
}

}  // namespace

int sink_reshapes(Graph& graph) {
  return graph.rewrite([&](const Node& node) {
    if (!single_instruction(&node) || !node.out().has_rank()) return graph.absent();
    if (node.inputs.size() == 1 && !node.in(0).made_by(LayerType::Conv)) {
      if (const Expr moved = activated_first(node, node.in(0), 2)) return moved;
    }
    for (const Expr& input : node.inputs) {
      const Node* view = input.sole_producer() ? input.made_by(LayerType::Reshape) : nullptr;
      if (!view || input.shape() != node.out().shape() || !view->in(0).has_rank() ||
          !takes_program(view->in(0).sole_producer()))
        continue;
      Operation before = node;
      for (Expr& operand : before.inputs) operand = operand_before(operand, view->in(0), input.shape());
      if (std::count(before.inputs.begin(), before.inputs.end(), graph.absent()) == 0)
        return try_reshape(graph.add(before), input.shape());
    }
    return graph.absent();
  });
}

}  // namespace sennet::importer

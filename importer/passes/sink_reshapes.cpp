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
  // A vector along the axis that holds the source's rows, such as the channels in [batch, channels, 1, 1].
  int axis = shape.rank() - 1;
  while (axis > 0 && shape[axis] == 1) --axis;
  const bool is_row = source.rank() > 0 && shape[axis] == source.size(-1) && operand.count() == shape[axis] &&
                      operand.size(axis - shape.rank()) == shape[axis];
  return is_row ? try_reshape(operand, {shape[axis]}) : graph.absent();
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

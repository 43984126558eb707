#include "passes/layout/layout.h"
#include "passes/shared/patterns.h"

// An element-wise layer fuses or folds only into the layer right before it. Where a Reshape, Slice or DepthToSpace
// stands between the two, this pass swaps them. Each element still goes through the same step, so no bit changes.
namespace sennet::importer {
namespace {

/// split_transposed leaves two behind a Conv at most: a Reshape or a DepthToSpace, and a Slice.
constexpr int kMostRearrangingLayers = 2;
/// Activating what a Slice drops is wasted work, so it may drop only one element for this many that it keeps.
constexpr int64_t kKeptPerDroppedElement = 4;

/// An operand of a layer that reads `source` reshaped to `shape`, for the same layer on `source` itself. Absent if it
/// would not broadcast there.
Expr operand_before_reshape(Expr operand, Expr source, const Dims& shape) {
  Graph& graph = operand.graph();
  if (!operand.has_rank()) return graph.absent();
  if (operand.shape() == shape) return try_reshape(operand, source.shape());
  if (operand.count() == 1) return try_reshape(operand, {});

  // Otherwise it must vary only along the last axes, which make up one row of the source.
  const Dim width = source.size(-1);
  const std::optional<int> first = first_axis_of_row(shape, width);
  if (!first) return graph.absent();
  const int outer_axes = operand.rank() - (shape.rank() - *first);
  if (operand.shape().product(0, outer_axes) != 1) return graph.absent();
  if (operand.count() == width) return try_reshape(operand, {width});

  // A constant that covers only some of those axes is written out for a whole row.
  if (!operand.is_constant() || !width.known()) return graph.absent();
  const Shape row = Dims().append(shape, *first).to_shape();
  return try_reshape(expand(operand, graph.ints({row.begin(), row.end()})), {width});
}

/// Whether the step would follow a layer that takes a program, if it moved in front of this Reshape.
bool would_fuse_before(const Node& view, const Node& step) {
  const Expr source = view.in(ReshapeInput::kValues);
  if (view.out().shape() != step.out().shape() || !source.has_rank()) return false;
  const Node* producer = source.sole_producer();
  return producer && definition(producer->type).takes_program();
}

bool only_rearranges(LayerType type) {
  return type == LayerType::DepthToSpace || type == LayerType::Reshape || type == LayerType::Slice;
}

/// The activation of `value`, moved in front of up to `depth` layers that only rearrange a Conv's result. Or absent.
Expr activated_first(const Node& activation, Expr value, int depth) {
  Graph& graph = value.graph();
  const Node* before = value.sole_producer();
  if (!before) return graph.absent();
  if (before->type == LayerType::Conv) return graph.add({activation.type, {value}, {}, activation.program});
  if (!only_rearranges(before->type) || depth == 0) return graph.absent();

  // A size that only the run knows gets the benefit of the doubt.
  const Expr source = before->inputs.front();
  const Dim dropped = source.count() - value.count();
  const Dim excess = dropped - value.count() / kKeptPerDroppedElement;
  if ((excess - 1).non_negative()) return graph.absent();

  const Expr activated = activated_first(activation, source, depth - 1);
  if (!activated) return graph.absent();
  Operation rearranged = *before;
  rearranged.inputs.front() = activated;
  return graph.add(rearranged);
}

Expr moved_to_its_layer(const Node& step) {
  Graph& graph = step.out().graph();
  if (!single_instruction(&step) || !step.out().has_rank()) return graph.absent();
  if (step.inputs.size() == 1 && !step.in(kOnlyInput).made_by(LayerType::Conv)) {
    if (const Expr moved = activated_first(step, step.in(kOnlyInput), kMostRearrangingLayers)) return moved;
  }

  // With operands it can pass only a Reshape, and they must all come along.
  for (const Expr& input : step.inputs) {
    const Node* view = sole_producer_of(input, LayerType::Reshape);
    if (!view || !would_fuse_before(*view, step)) continue;
    Operation moved = step;
    bool has_all_operands = true;
    for (Expr& operand : moved.inputs) {
      operand = operand_before_reshape(operand, view->in(ReshapeInput::kValues), input.shape());
      if (!operand) has_all_operands = false;
    }
    if (has_all_operands) return try_reshape(graph.add(moved), input.shape());
  }
  return graph.absent();
}

}  // namespace

int sink_reshapes(Graph& graph) { return graph.rewrite(moved_to_its_layer); }

}  // namespace sennet::importer

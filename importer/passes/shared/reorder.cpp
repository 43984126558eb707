#include "passes/shared/reorder.h"

#include "passes/shared/patterns.h"
#include "passes/shared/regrouping.h"
#include "platform/assert.h"

namespace sennet::importer {
namespace {

/// Of each layer of free layout, the tensor that it works on.
constexpr size_t kMainInput = 0;

/// A constant list of axes, made non-negative. An absent one stands for the first `default_count` axes.
std::optional<Axes> constant_axes(Expr list, int rank, Dim default_count) {
  if (!list && !default_count.known()) return std::nullopt;
  std::optional<Axes> axes = list ? list.ints() : identity_permutation(static_cast<int>(default_count.factor));
  if (!axes) return std::nullopt;
  for (int64_t& axis : *axes) {
    // A shape rule that cannot know the length of another list has not looked at them.
    if (!in_range(axis, -rank, rank - 1)) return std::nullopt;
    axis = Prepare::wrapped(axis, rank);
  }
  return axes;
}

/// For the input that lists the layer's axes. One that was left out is written out, since its order changes.
bool rename_listed_axes(Operation& operation, size_t input, Dim default_count, const Axes& order) {
  std::optional<Axes> axes = constant_axes(operation.in(input), static_cast<int>(order.size()), default_count);
  if (!axes) return false;
  for (int64_t& axis : *axes) axis = order[axis];
  Graph& graph = operation.in(kMainInput).graph();
  operation.inputs.resize(std::max(operation.inputs.size(), input + 1), graph.absent());
  operation.inputs[input] = graph.ints(*axes);
  return true;
}

/// A Normalize names a range of axes, so they must stay next to each other.
bool rename_normalized_axes(Operation& operation, const Axes& order) {
  const int rank = static_cast<int>(order.size());
  auto params = operation.as<NormalizeParams>();
  const auto first = order.begin() + Prepare::wrapped(params.first, rank);
  const auto end = order.begin() + Prepare::wrapped(params.last, rank) + 1;
  params.first = *std::min_element(first, end);
  params.last = *std::max_element(first, end);
  operation.params = numbers(params);
  return params.last - params.first + 1 == end - first;
}

/// Rewrites the axes that the operation names. False if that is not possible.
bool rename_axes(Operation& operation, const Axes& order) {
  const int rank = static_cast<int>(order.size());
  switch (operation.type) {
    case LayerType::Concat:
    case LayerType::Softmax:
    case LayerType::ArgMax:
    case LayerType::Gather: {
      // The parameters of each begin with the axis.
      int64_t& axis = operation.params.front();
      axis = order[Prepare::wrapped(axis, rank)];
      return true;
    }
    case LayerType::Slice:
      return rename_listed_axes(operation, SliceInput::kAxes, operation.in(SliceInput::kStarts).count(), order);
    case LayerType::Pad: return rename_listed_axes(operation, PadInput::kAxes, rank, order);
    case LayerType::Resize: return rename_listed_axes(operation, ResizeInput::kAxes, rank, order);
    case LayerType::Reduce: return rename_listed_axes(operation, ReduceInput::kAxes, 0, order);
    case LayerType::Dense: return order.back() == rank - 1;
    case LayerType::Normalize: return rename_normalized_axes(operation, order);
    default: return true;
  }
}

/// Makes a Reduce keep its axes, so that `order` still fits its result. Returns those that it dropped before.
Axes keep_reduced_axes(Operation& reduction, int rank) {
  auto params = reduction.as<ReduceParams>();
  if (params.keeps_axes) return {};
  Axes dropped = constant_axes(reduction.in(ReduceInput::kAxes), rank, 0).value_or(Axes());
  if (dropped.empty() && !params.none_if_empty) dropped = identity_permutation(rank);
  params.keeps_axes = true;
  reduction.params = numbers(params);
  return dropped;
}

/// Squeezes the result of a Transpose. If it can, it leaves the Transpose last, from where that may sink on.
Expr squeezed_before_transpose(Expr value, const Axes& dropped) {
  const Expr squeezed = squeeze(value, dropped);
  const Node* moved = value.made_by(LayerType::Transpose);
  if (!moved) return squeezed;
  const std::optional<Regrouping> regrouping = Regrouping::of(*moved, squeezed.shape());
  if (!regrouping) return squeezed;
  const Axes order = regrouping->natural_order();
  const Expr viewed = regrouping->build(order);
  return viewed ? transpose(viewed, inverse(order)) : squeezed;
}

}  // namespace

size_t free_layout_inputs(const Node& node) {
  const auto lacks_rank = [](const Expr& input) { return input && !input.has_rank(); };
  if (node.outputs.size() != 1 || std::any_of(node.inputs.begin(), node.inputs.end(), lacks_rank)) return 0;
  switch (node.type) {
    case LayerType::Elementwise:
    case LayerType::ScaleBias:
    case LayerType::Integer:
    case LayerType::Compare:
    case LayerType::Where:
    case LayerType::Dequantize:
    case LayerType::Concat: return node.inputs.size();
    case LayerType::Slice:
    case LayerType::Pad:
    case LayerType::Resize:
    case LayerType::Reduce:
    case LayerType::Softmax:
    case LayerType::Quantize:
    case LayerType::ArgMax: return 1;
    // A Transpose cannot move elements that share a byte.
    case LayerType::BitCast:
    case LayerType::Cast: return is_4_bit(node.in(kOnlyInput).type()) || is_4_bit(node.out().type()) ? 0 : 1;
    // Any other indices change the rank.
    case LayerType::Gather: return node.in(GatherInput::kIndices).rank() == 1 ? 1 : 0;
    // A program's operands and a grouping are tied to the order of the axes.
    case LayerType::Dense: return node.program.empty() ? 1 : 0;
    case LayerType::Normalize: return node.program.empty() && node.as<NormalizeParams>().groups == 0 ? 1 : 0;
    default: return 0;
  }
}

Expr computed_in_order(const Node& node, const Axes& order) {
  const size_t free_inputs = free_layout_inputs(node);
  SENNET_ASSERT(free_inputs > 0);
  Graph& graph = node.out().graph();
  const int rank = static_cast<int>(order.size());
  Operation reordered = node;
  const Axes dropped = node.type == LayerType::Reduce ? keep_reduced_axes(reordered, rank) : Axes();
  if (!rename_axes(reordered, order)) return graph.absent();

  for (Expr& input : std::span(reordered.inputs).first(free_inputs)) {
    const bool broadcasts_in_any_order = input.count() == 1 && input.rank() != rank;
    if (!broadcasts_in_any_order) input = transpose(raise_rank(input, rank), inverse(order));
  }
  const Expr result = transpose(graph.add(reordered), order);
  return dropped.empty() ? result : squeezed_before_transpose(result, dropped);
}

Expr with_transpose_hoisted(Expr value) {
  const Node* moved = sole_producer_of(value, LayerType::Transpose);
  if (!moved) return value;
  const Node* before = moved->in(kOnlyInput).sole_producer();
  if (!before || free_layout_inputs(*before) == 0 || before->in(kMainInput).rank() != value.rank()) return value;
  // This ends in the opposite transposition, so the two cancel.
  const Expr result = computed_in_order(*before, inverse(moved->params));
  return result ? transpose(result, moved->params) : value;
}

}  // namespace sennet::importer

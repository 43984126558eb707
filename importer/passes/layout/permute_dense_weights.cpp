#include "passes/layout/layout.h"
#include "passes/shared/patterns.h"
#include "passes/shared/weights.h"

// Where an image is flattened for a Dense, or a Dense's result becomes an image, a transpose is left that only reorders
// the elements within each row. A Dense does not care in which order its inputs and outputs come, so this pass reorders
// the weights once instead. Shared weights are left alone, since they would need a second copy.
//
// Only the order of a sum changes, which ONNX leaves open, so this always applies.
namespace sennet::importer {
namespace {

/// Element-wise layers between a Reshape and the Transpose, plus one. Each Transpose looks back this far at most.
constexpr int kLongestDenseSearch = 4;

/// A transposition that only reorders the elements within each row.
struct RowShuffle {
  /// The axes that make up a row, and their order afterwards.
  Dims sizes;
  Axes order;

  /// For rows of `width`. Empty if the Transpose moves elements between them, or moves none.
  static std::optional<RowShuffle> of(const Node& transposition, Dim width);
  RowShuffle undone() const;
  /// Applies it along one axis of a constant vector or matrix. Absent stays absent.
  Expr applied(Expr constant, int axis) const;
};

/// Whether the axes before `first_of_row` stay in front and in order. Those of size 1 may go anywhere.
bool keeps_rows_in_place(const Dims& shape, const Axes& order, int first_of_row) {
  int64_t last_outer_axis = -1;
  bool is_inside_row = false;
  for (const int64_t axis : order) {
    if (shape[axis] == 1) continue;
    if (axis >= first_of_row) {
      is_inside_row = true;
      continue;
    }
    if (is_inside_row || axis < last_outer_axis) return false;
    last_outer_axis = axis;
  }
  return true;
}

std::optional<RowShuffle> RowShuffle::of(const Node& transposition, Dim width) {
  const Dims& shape = transposition.in(kOnlyInput).shape();
  const std::optional<int> first = first_axis_of_row(shape, width);
  if (!width.known() || !first || !keeps_rows_in_place(shape, transposition.params, *first)) return std::nullopt;

  RowShuffle shuffle = {.sizes = Dims().append(shape, *first)};
  for (const int64_t axis : transposition.params) {
    if (axis >= *first) shuffle.order.push_back(axis - *first);
  }
  // Applied to a matrix, it needs one more axis.
  if (keeps_element_order(shuffle.sizes, shuffle.order) || shuffle.sizes.rank() == kMaxRank) return std::nullopt;
  return shuffle;
}

RowShuffle RowShuffle::undone() const {
  RowShuffle result = {.order = inverse(order)};
  for (const int64_t axis : order) result.sizes.push_back(sizes[axis]);
  return result;
}

Expr RowShuffle::applied(Expr constant, int axis) const {
  if (!constant) return constant;
  const Dims& shape = constant.shape();
  const Expr split = try_reshape(constant, Dims().append(shape, 0, axis).append(sizes).append(shape, axis + 1));
  Axes whole_order = identity_permutation(shape.rank() - 1 + sizes.rank());
  for (int i = 0; i < sizes.rank(); ++i) whole_order[axis + i] = axis + order[i];
  return try_reshape(transpose(split, whole_order), shape);
}

/// Null unless the node is a Dense whose weights may be permuted.
const Node* permutable_pack_of(const Node& node) {
  const Node* pack = node.type == LayerType::Dense ? constant_pack_of(node) : nullptr;
  return pack && !is_shared(*pack) ? pack : nullptr;
}

/// Dense(Reshape(Transpose(x)))
Expr permute_inputs(const Node& layer, const Node& pack) {
  Graph& graph = layer.out().graph();
  const Expr shuffled_rows = layer.in(ProductInput::kValues);
  const Node* view = shuffled_rows.made_by(LayerType::Reshape);
  if (!view || !shuffled_rows.has_rank()) return graph.absent();
  const Node* moved = view->in(ReshapeInput::kValues).made_by(LayerType::Transpose);
  if (!moved || !moved->in(kOnlyInput).has_rank()) return graph.absent();
  const std::optional<RowShuffle> shuffle = RowShuffle::of(*moved, shuffled_rows.size(-1));
  if (!shuffle) return graph.absent();
  const Expr rows = try_reshape(moved->in(kOnlyInput), shuffled_rows.shape());
  if (!rows) return graph.absent();

  const int input_axis = pack.as<PackParams>().inputs_first ? 0 : 1;
  const Expr weights = shuffle->undone().applied(pack.in(PackInput::kWeights), input_axis);
  const Expr packed = graph.add({LayerType::Pack, {weights, pack.in(PackInput::kScale)}, pack.params});
  return graph.add({LayerType::Dense, {rows, packed, layer.in(ProductInput::kBias)}});
}

/// Transpose(Reshape(Dense(x))), perhaps with an activation in front of the Reshape.
Expr permute_outputs(const Node& transposition, const Node& view) {
  Graph& graph = view.out().graph();
  const Node* layer = view.in(ReshapeInput::kValues).sole_producer();
  const Node* activation = single_instruction(layer) && layer->inputs.size() == 1 ? layer : nullptr;
  if (activation) layer = activation->in(kOnlyInput).sole_producer();
  const Node* pack = layer ? permutable_pack_of(*layer) : nullptr;
  if (!pack) return graph.absent();
  const std::optional<RowShuffle> shuffle = RowShuffle::of(transposition, layer->in(ProductInput::kBias).count());
  if (!shuffle) return graph.absent();

  const int output_axis = pack->as<PackParams>().inputs_first ? 1 : 0;
  const Expr weights = shuffle->applied(pack->in(PackInput::kWeights), output_axis);
  const Expr scale = shuffle->applied(pack->in(PackInput::kScale), 0);
  const Expr packed = graph.add({LayerType::Pack, {weights, scale}, pack->params});
  const Expr bias = shuffle->applied(layer->in(ProductInput::kBias), 0);
  Expr result = graph.add({LayerType::Dense, {layer->in(ProductInput::kValues), packed, bias}});
  if (activation) result = graph.add({activation->type, {result}, {}, activation->program});
  return try_reshape(result, transposition.out().shape());
}

/// Whether it is one instruction on its first input, which it does not broadcast, and on constants.
bool is_step_with_constants(const Node& node) {
  const auto is_constant = [](const Expr& operand) { return operand.is_constant(); };
  return single_instruction(&node) && std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_constant) &&
         node.inputs.front().shape() == node.out().shape();
}

/// Lifts the Transpose that makes `value` over element-wise layers, until it meets the Reshape behind a Dense.
Expr lift_into_dense(Expr value, int depth) {
  Graph& graph = value.graph();
  const Node* moved = value.made_by(LayerType::Transpose);
  if (!moved || !moved->in(kOnlyInput).has_rank() || depth == 0) return graph.absent();
  const Node* before = moved->in(kOnlyInput).sole_producer();
  if (!before) return graph.absent();
  if (before->type == LayerType::Reshape) return permute_outputs(*moved, *before);
  if (!is_step_with_constants(*before)) return graph.absent();

  const Expr permuted = lift_into_dense(transpose(before->inputs.front(), moved->params), depth - 1);
  if (!permuted) return graph.absent();
  Operation step = *before;
  step.inputs.front() = permuted;
  for (Expr& operand : std::span(step.inputs).subspan(1)) {
    operand = transpose(raise_rank(operand, value.rank()), moved->params);
  }
  return graph.add(step);
}

}  // namespace

int permute_dense_weights(Graph& graph) {
  return graph.rewrite([&](const Node& node) {
    if (node.type == LayerType::Transpose) return lift_into_dense(node.out(), kLongestDenseSearch);
    const Node* pack = permutable_pack_of(node);
    return pack ? permute_inputs(node, *pack) : graph.absent();
  });
}

}  // namespace sennet::importer

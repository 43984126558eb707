#include "passes/layout/layout.h"
#include "passes/layout/planar_pools.h"
#include "passes/shared/patterns.h"
#include "passes/shared/regrouping.h"
#include "passes/shared/reorder.h"

// Every spatial layer starts out between two transposes. This pass carries the one behind it down the graph, to meet
// the one in front of the next, where the graph's own simplification cancels the two. One visit in order is enough,
// since each step leaves the transpose right in front of the following layers.
//
// Each layer still combines the same elements. Only the order of a sum may change, which ONNX leaves open.
namespace sennet::importer {
namespace {

/// The values from which a Transpose lies ahead, beyond reshapes and layers that take any layout.
std::vector<bool> find_values_before_transposes(Graph& graph) {
  const std::vector<Node*>& nodes = graph.sweep();
  std::vector<bool> leads_to_transpose(graph.value_count());
  for (size_t place = nodes.size(); place > 0; --place) {
    const Node& node = *nodes[place - 1];
    const bool is_transpose = node.type == LayerType::Transpose;
    const size_t count = is_transpose || node.type == LayerType::Reshape ? 1 : free_layout_inputs(node);
    if (count == 0 || (!is_transpose && !leads_to_transpose[node.out().id()])) continue;
    for (size_t input = 0; input < count; ++input) leads_to_transpose[node.in(input).id()] = true;
  }
  return leads_to_transpose;
}

bool moves_elements(const Node& transposition) {
  return !keeps_element_order(transposition.in(kOnlyInput).shape(), transposition.params);
}

/// Whether transposing it adds no work. It tries: a node that nothing comes to read costs nothing.
bool transposes_freely(Expr x, const Axes& order) {
  if (x.is_constant() || x.count() == 1) return true;
  const Expr moved = transpose(raise_rank(x, static_cast<int>(order.size())), order);
  const Node* node = moved.made_by(LayerType::Transpose);
  return !node || node->live || !moves_elements(*node);
}

/// The Transpose in front of a layer whose order the layer should take on, or null. One that really moves elements has
/// the first say.
const Node* leading_transpose(std::span<const Expr> inputs, int rank) {
  const Node* leader = nullptr;
  for (const Expr& input : inputs) {
    if (input.rank() != rank || input.is_constant()) continue;
    const Node* moved = input.made_by(LayerType::Transpose);
    if (moved && (!leader || !moves_elements(*leader))) leader = moved;
  }
  return leader;
}

/// Whether the transpose is as well off behind the layer as in front of it.
bool is_no_worse_behind(const Node& layer, const Node& leader) {
  switch (layer.type) {
    // These may give more elements than they take.
    case LayerType::Pad:
    case LayerType::Resize:
    case LayerType::Gather:
    case LayerType::Dense: return false;
    // These give no more.
    case LayerType::Reduce:
    case LayerType::ArgMax:
    case LayerType::Slice:
    case LayerType::Concat: return true;
    // The others must not broadcast it, and next to the model's input they would find nothing to fuse with.
    default: return leader.out().shape() == layer.out().shape() && leader.in(kOnlyInput).value().kind != Value::input;
  }
}

Expr sink_through_layer(const Node& layer, bool meets_another) {
  Graph& graph = layer.out().graph();
  const std::span<const Expr> inputs(layer.inputs.data(), free_layout_inputs(layer));
  const int rank = layer.type == LayerType::Reduce ? layer.in(ReduceInput::kValues).rank() : layer.out().rank();
  const Node* leader = leading_transpose(inputs, rank);
  if (!leader) return graph.absent();

  if (!meets_another) {
    // Nothing ahead cancels it, so it moves only where that costs nothing, to let this layer fuse with the one before.
    if (!is_no_worse_behind(layer, *leader)) return graph.absent();
    const Axes back = inverse(leader->params);
    for (const Expr& input : inputs) {
      if (!transposes_freely(input, back)) return graph.absent();
    }
  }
  return computed_in_order(layer, leader->params);
}

Expr sink_through_reshape(const Node& view, bool meets_another) {
  Graph& graph = view.out().graph();
  const Expr x = view.in(ReshapeInput::kValues);
  const Node* moved = x.made_by(LayerType::Transpose);
  if (!moved || !view.out().has_rank()) return graph.absent();
  const std::optional<Regrouping> regrouping = Regrouping::of(*moved, view.out().shape());
  if (!regrouping) return graph.absent();

  const Axes order = regrouping->natural_order();
  // A true shuffle is done here, in the layout that the layers ahead will most likely want.
  const bool pays = regrouping->is_view(order) ? meets_another || x.sole_producer()
                                               : meets_another && !keeps_element_order(view.out().shape(), order);
  if (!pays) return graph.absent();
  const Expr result = regrouping->build(order);
  return result ? transpose(result, inverse(order)) : graph.absent();
}

}  // namespace

int sink_transposes(Graph& graph) {
  const std::vector<bool> leads_to_transpose = find_values_before_transposes(graph);
  return graph.rewrite([&](const Node& node) {
    const bool meets_another = contains(leads_to_transpose, node.out());
    if (node.type == LayerType::Transpose) return pool_by_planes(node, meets_another);
    if (node.type == LayerType::Reshape) return sink_through_reshape(node, meets_another);
    return sink_through_layer(node, meets_another);
  });
}

}  // namespace sennet::importer

#include "passes/layout.h"
#include "passes/passes.h"
#include "passes/patterns.h"

// Every spatial layer starts out between two transposes. This pass carries the one behind it down the graph, to meet
// the one in front of the next.
namespace sennet::importer {
namespace {

/// The values from which a Transpose lies ahead, beyond layers that take any layout.
std::vector<bool> find_values_before_transposes(Graph& graph) {
  const std::vector<Node*>& nodes = graph.sweep();
  std::vector<bool> leads(graph.value_count());
  for (auto at = nodes.rbegin(); at != nodes.rend(); ++at) {
    const Node& node = **at;
    const size_t count =
        node.type == LayerType::Transpose || node.type == LayerType::Reshape ? 1 : free_layout_inputs(node);
    if (count == 0 || (node.type != LayerType::Transpose && !leads[node.out().id()])) continue;
    for (size_t i = 0; i < count; ++i) leads[node.in(i).id()] = true;
  }
  return leads;
}

/// Whether transposing it adds no work.
bool transposes_freely(Expr x, const Axes& order) {
  if (x.is_constant() || x.count() == 1) return true;
  const Expr moved = transpose(raise_rank(x, static_cast<int>(order.size())), order);
  const Node* node = moved.made_by(LayerType::Transpose);
  return !node || node->live || keeps_element_order(node->in(0).shape(), node->params);
}

Expr sink_through_layer(const Node& node, bool meets_another) {
  Graph& graph = node.out().graph();
  const std::span<const Expr> inputs(node.inputs.data(), free_layout_inputs(node));
  const int rank = node.type == LayerType::Reduce ? node.in(0).rank() : node.out().rank();
  // A transpose that really moves elements has the first say.
  const Node* leader = nullptr;
  for (const Expr& input : inputs) {
    const Node* moved = input.rank() == rank && !input.is_constant() ? input.made_by(LayerType::Transpose) : nullptr;
    if (moved && (!leader || keeps_element_order(leader->in(0).shape(), leader->params))) leader = moved;
  }
  if (!leader) return graph.absent();
  if (!meets_another) {
    // Nothing ahead cancels it, so it moves only where that costs nothing, to let this layer fuse with the one before.
    const bool may_grow = node.type == LayerType::Pad || node.type == LayerType::Resize ||
                          node.type == LayerType::Gather || node.type == LayerType::Dense;
    const bool shrinks = node.type == LayerType::Reduce || node.type == LayerType::ArgMax ||
                         node.type == LayerType::Slice || node.type == LayerType::Concat;
    const Axes back = inverse(leader->params);
    if (may_grow ||
        (!shrinks && (leader->out().shape() != node.out().shape() || leader->in(0).value().kind == Value::input)) ||
        !std::all_of(inputs.begin(), inputs.end(), [&](const Expr& input) { return transposes_freely(input, back); })) {
      return graph.absent();
    }
  }
  return computed_in_order(node, leader->params);
}

Expr sink_through_reshape(const Node& node, bool meets_another) {
  Graph& graph = node.out().graph();
  const Node* moved = node.in(0).made_by(LayerType::Transpose);
  const std::optional<Regrouping> regrouping =
      moved && node.out().has_rank() ? Regrouping::of(moved->in(0), moved->params, node.out().shape()) : std::nullopt;
  if (!regrouping) return graph.absent();
  const Axes order = regrouping->natural_order();
  // A true shuffle is done here, in the layout that the layers ahead will most likely want.
  const bool pays = regrouping->is_view(order) ? meets_another || node.in(0).sole_producer()
                                               : meets_another && !keeps_element_order(node.out().shape(), order);
  const Expr result = pays ? regrouping->build(order) : graph.absent();
  return result ? transpose(result, inverse(order)) : result;
}

}  // namespace

int sink_transposes(Graph& graph) {
  const std::vector<bool> leads = find_values_before_transposes(graph);
  return graph.rewrite([&](const Node& node) {
    const bool meets_another = contains(leads, node.out());
    return node.type == LayerType::Reshape ? sink_through_reshape(node, meets_another)
                                           : sink_through_layer(node, meets_another);
  });
}

}  // namespace sennet::importer

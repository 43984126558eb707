#include "passes/fuse/indexing.h"
#include "passes/fuse/versions.h"

// A loop that fills a tensor row by row, or collects a sequence, would copy all of it three times in each iteration,
// and so take quadratic time. This pass gives all versions of such a tensor one variable, which the updates write in
// place. Nothing then reads the old variables, so their copies go with the next sweep.
namespace sennet::importer {
namespace {

/// Whether it hands a carried value to the next iteration.
bool ends_iteration(const Node& node) {
  if (node.type != LayerType::Assign || !node.block->parent) return false;
  const std::vector<Node*>& writers = node.out().value().writers;
  return node.block->markers.front()->type == LayerType::Loop && writers.size() == 2 && writers.back() == &node &&
         writers.front()->type == LayerType::Assign && writers.front()->block == node.block->parent;
}

/// In memory of its own.
Expr separate_copy(Expr value) {
  Graph& graph = value.graph();
  const Expr copy = graph.variable(value.type(), value.has_rank() ? std::optional(value.shape()) : std::nullopt);
  graph.write(copy, {LayerType::Assign, {value}, numbers(AssignParams{AssignParams::copy})});
  return copy;
}

void write_update(Expr variable, const Node& node, const Versions& versions) {
  Graph& graph = variable.graph();
  Operation update = node;
  if (versions.overlapping.contains(&node)) {
    for (Expr& input : std::span(update.inputs).subspan(1)) input = separate_copy(input);
  }
  if (update.type == LayerType::Scatter) {
    auto params = update.as<ScatterParams>();
    if (versions.flat_updates.contains(&node)) params.axis = variable.rank();
    graph.write(variable, {LayerType::ScatterInto,
                           {variable, update.in(ScatterInput::kRows), update.in(ScatterInput::kUpdates)},
                           numbers(params)});
    return;
  }
  Expr count = size_of(variable, 0);
  for (const Expr& part : std::span(update.inputs).subspan(1)) {
    count = count + size_of(part, 0);
    graph.write(variable, {LayerType::Stack, {part, graph.absent(), count}});
  }
}

/// Puts the nodes that `build` adds in front of the node at `place`, in its block and under its name.
void add_in_front(Graph& graph, size_t place, const std::function<void()>& build) {
  const Node& next = *graph.unswept_nodes()[place];
  const size_t before = graph.node_count();
  graph.origin = next.name;
  graph.insert(place, build);
  for (Node* node : graph.unswept_nodes().subspan(place, graph.node_count() - before)) node->block = next.block;
}

void share_one_variable(Graph& graph, const Versions& versions) {
  const Expr carried = versions.values.front();
  const Node* first_copy = carried.value().writers.front();
  const Expr shared = graph.variable(carried.type(), carried.shape());
  // Backwards, so that the places still to come stay as they are.
  for (size_t place = graph.node_count(); place-- > 0;) {
    const Node* node = graph.unswept_nodes()[place];
    if (node == first_copy) {
      add_in_front(graph, place, [&] { graph.write(shared, *node); });
    } else if (versions.updates.contains(node)) {
      add_in_front(graph, place, [&] { write_update(shared, *node, versions); });
    }
  }
  for (const Expr& version : versions.values) graph.replace(version, shared);
}

}  // namespace

int update_in_place(Graph& graph) {
  // From the end, where an outer loop comes first and takes in those inside it.
  const std::vector<Node*> nodes = graph.sweep();
  int count = 0;
  for (auto node = nodes.rbegin(); node != nodes.rend() && !graph.failed(); ++node) {
    if (!(*node)->live || !ends_iteration(**node) || !(*node)->out().has_rank()) continue;
    const std::optional<Versions> versions = find_versions_in_place(**node);
    if (!versions) continue;
    share_one_variable(graph, *versions);
    graph.sweep();
    ++count;
  }
  return count;
}

}  // namespace sennet::importer

#include "passes/passes.h"

namespace sennet::importer {

int detach_shapes(Graph& graph) {
  return graph.rewrite([&](const Node& node) {
    if (node.type != LayerType::Shape || !node.in(0).has_rank() || node.in(0).value().kind == Value::input)
      return graph.absent();
    Dims sizes;
    for (const Dim size : node.out().value().elements) sizes.push_back(size);
    return sizes.rank() > 0 ? sizes_from_inputs(graph, sizes) : graph.absent();
  });
}

}  // namespace sennet::importer

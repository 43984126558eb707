#include "passes/recognize/recognize.h"

// A Shape layer reads a tensor only to measure it, yet counts as its reader, and so keeps it from being fused away.
// Where the sizes follow from those of the model's inputs, this pass computes them from there. They stay the same.
namespace sennet::importer {
namespace {

Expr detached_shape(const Node& shape) {
  Graph& graph = shape.out().graph();
  const Expr measured = shape.in(kOnlyInput);
  if (!measured.has_rank() || measured.value().kind == Value::input) return graph.absent();
  Dims sizes;
  for (const Dim size : shape.out().value().elements) sizes.push_back(size);
  return sizes.rank() > 0 ? sizes_from_inputs(graph, sizes) : graph.absent();
}

}  // namespace

int detach_shapes(Graph& graph) {
  return graph.rewrite(
      [&](const Node& node) { return node.type == LayerType::Shape ? detached_shape(node) : graph.absent(); });
}

}  // namespace sennet::importer

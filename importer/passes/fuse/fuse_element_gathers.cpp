#include "passes/fuse/indexing.h"
#include "passes/shared/patterns.h"

// ONNX's GatherElements starts out as flat positions and a Gather, which all other passes understand. The positions
// take twice the bytes of the floats that they fetch, so one layer that never writes them is twice as fast.
namespace sennet::importer {
namespace {

Expr fused_element_gather(const Node& gather) {
  Graph& graph = gather.out().graph();
  const Expr values = gather.in(GatherInput::kValues);
  const Node* positions = sole_producer_of(gather.in(GatherInput::kIndices), LayerType::FlatIndex);
  if (!positions || values.rank() != 1) return graph.absent();
  const auto params = positions->as<FlatIndexParams>();
  const Expr shape = positions->in(FlatIndexInput::kShape);
  Dim count = 1;
  for (const Dim size : shape.value().elements) count = count * size;
  const bool is_whole_tensor = !shape.value().elements.empty() && count == values.count();
  if (params.kind != FlatIndexParams::elements || !is_whole_tensor) return graph.absent();
  return graph.add(
      {LayerType::GatherElements, {reshape(values, shape), positions->in(FlatIndexInput::kIndices)}, {params.axis}});
}

}  // namespace

int fuse_element_gathers(Graph& graph) {
  return graph.rewrite(
      [&](const Node& node) { return node.type == LayerType::Gather ? fused_element_gather(node) : graph.absent(); });
}

}  // namespace sennet::importer

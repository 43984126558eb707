#include "passes/store/store.h"

// Widening or transposing a huge table at once would hold it in memory several times. So the graph defers both, until
// it is known who reads the table: a Dense packs a transposed one from the file, and a look-up widens only its rows.
namespace sennet::importer {
namespace {

/// The constant that a node which baking has deferred reads as it stands, or absent.
Expr stored_source(const Expr& value, LayerType type, DataType source_type) {
  const Node* node = value.made_by(type);
  if (!node || !value.is_constant() || value.type() != DataType::float32) return value.graph().absent();
  const Expr source = node->in(kOnlyInput);
  return source.value().kind == Value::constant && source.type() == source_type ? source : value.graph().absent();
}

}  // namespace

int settle_large_constants(Graph& graph) {
  // A table that is to be narrowed, or that a Dense may share, must be float32 for the passes that do so.
  const bool keeps_types = graph.session.options.weights == WeightFormat::float32;
  const int rewritten = graph.rewrite([&](const Node& node) {
    if (node.type != LayerType::Gather || !keeps_types) return graph.absent();
    const Expr table = node.in(GatherInput::kValues);
    const Expr halves = stored_source(table, LayerType::Cast, DataType::float16);
    if (!halves || table.value().uses > 1) return graph.absent();
    return cast(graph.add({LayerType::Gather, {halves, node.in(GatherInput::kIndices)}, node.params}), table.type());
  });

  std::vector<Expr> waiting;
  for (const Node* node : graph.sweep()) {
    if (node->outputs.size() != 1) continue;
    const Expr result = node->out();
    if (stored_source(result, LayerType::Cast, DataType::float16) ||
        stored_source(result, LayerType::Transpose, DataType::float32)) {
      waiting.push_back(result);
    }
  }
  for (const Expr& value : waiting) graph.bake(value);
  return rewritten + static_cast<int>(waiting.size());
}

}  // namespace sennet::importer

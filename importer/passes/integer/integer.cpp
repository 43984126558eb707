#include "passes/integer/integer.h"

namespace sennet::importer {

int choose_integers(Graph& graph) {
  const auto is_quantized = [](const Node* node) {
    return in_range(node->type, LayerType::Quantize, LayerType::QuantizedPool);
  };
  if (std::ranges::none_of(graph.sweep(), is_quantized)) return 0;
  int replaced = 0;
  for (const auto pass : {sink_dequantize, choose_integer_products, choose_stages, fuse_stages})
    replaced += pass(graph);
  return replaced;
}

}  // namespace sennet::importer

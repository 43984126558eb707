#include "passes/integer/dequantized.h"
#include "passes/integer/integer.h"

// A copy of real numbers is the real numbers of a copy of levels, and so is a maximum, since levels are in order. So
// this pass changes no bit. It leaves each Dequantize right in front of the layer that computes with it.
namespace sennet::importer {
namespace {

Expr without_round_trip(const Node& quantizing) {
  const std::optional<GridLevels> source = grid_levels(quantizing.in(QuantizeInput::kValues));
  const std::optional<Grid> target = grid_of(quantizing.in(QuantizeInput::kScale), quantizing.in(QuantizeInput::kZero));
  return source && source->grid == target ? source->values : quantizing.out().graph().absent();
}

Expr moved_behind(const Node& node) {
  Graph& graph = node.out().graph();
  const size_t count = takes_level_maxima(node) ? 1 : copied_inputs(node);
  std::optional<Grid> grid;
  std::vector<Expr> inputs;
  for (const Expr& input : std::span(node.inputs).first(count)) {
    const std::optional<GridLevels> source = grid_levels(input);
    if (!source || (grid && source->grid != grid)) return graph.absent();
    grid = source->grid;
    inputs.push_back(source->values);
  }
  const Expr levels = grid ? on_levels(node, inputs, *grid, /*is_exact=*/true) : graph.absent();
  if (!levels || !grid) return graph.absent();
  return dequantize(levels,
                    {.scale = graph.scalar(grid->scale), .zero = graph.scalar(static_cast<double>(grid->zero))});
}

/// Measures the levels, so that measuring does not keep the real numbers alive.
Expr measured_before(const Node& measuring) {
  const std::optional<Dequantized> source = dequantized(measuring.in(kOnlyInput));
  Graph& graph = measuring.out().graph();
  return source ? graph.add({LayerType::Shape, {source->levels.values}, measuring.params}) : graph.absent();
}

}  // namespace

int sink_dequantize(Graph& graph) {
  const auto dequantizes = [](const Node* node) { return node->type == LayerType::Dequantize; };
  if (std::ranges::none_of(graph.sweep(), dequantizes)) return 0;
  return graph.rewrite([](const Node& node) {
    if (node.type == LayerType::Shape) return measured_before(node);
    return node.type == LayerType::Quantize ? without_round_trip(node) : moved_behind(node);
  });
}

}  // namespace sennet::importer

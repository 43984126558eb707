#include "passes/integer/level_table.h"

// Builds the function's layers again on a constant of all levels, which bakes them.
namespace sennet::importer {
namespace {

/// More than any activation that an exporter writes out. It bounds the search, and the depth of its stack.
constexpr int kMostFunctionLayers = 32;

class FunctionBuilder {
 public:
  std::optional<GridLevels> source;

  /// Absent if the value depends on anything else.
  Expr on_all_levels(Expr value) {
    Graph& graph = value.graph();
    if (value.is_constant()) return value.count() == 1 ? value : graph.absent();
    if (const std::optional<GridLevels> found = grid_levels(value)) {
      if (source && (source->values != found->values || source->grid != found->grid)) return graph.absent();
      source = found;
      return dequantize(all_levels(graph), {.scale = graph.scalar(found->grid.scale), .zero = found->levels().zero});
    }
    const Node* node = value.producer();
    if (!node || !is_function(node->type) || --layers_left_ < 0) return graph.absent();
    Operation step = *node;
    for (Expr& input : step.inputs) {
      input = on_all_levels(input);
      if (!input) return graph.absent();
    }
    return graph.add(step);
  }

 private:
  static bool is_function(LayerType type) {
    return type == LayerType::Elementwise || type == LayerType::ScaleBias || type == LayerType::Compare ||
           type == LayerType::Where;
  }

  int layers_left_ = kMostFunctionLayers;
};

}  // namespace

Expr all_levels(Graph& graph) { return cast(iota(graph.scalar_int(UINT8_MAX + 1)), DataType::uint8); }

Expr looked_up(Expr levels, Expr table) {
  Operation layer =
      quantized_operation(LayerType::Requantize, {levels, levels.graph().scalar(0)}, QuantizedInput::kZero);
  layer.params = numbers(StageParams{.type = static_cast<int64_t>(DataType::uint8)});
  layer.inputs[QuantizedInput::kTable] = table;
  return levels.graph().add(layer);
}

std::optional<LevelFunction> function_of_levels(Expr value) {
  FunctionBuilder builder;
  const Expr results = builder.on_all_levels(value);
  if (!results || !builder.source || !value.has_rank() || builder.source->values.rank() != value.rank())
    return std::nullopt;
  return LevelFunction{.source = *builder.source, .results = reshape(results, {-1})};
}

}  // namespace sennet::importer

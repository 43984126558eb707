#include "legalize/formulas/guard.h"

#include "legalize/formulas/outline.h"

namespace sennet::importer {

Expr guarded(Expr x, Expr holds, std::string_view problem) {
  Graph& graph = x.graph();
  if (const std::optional<double> known = holds.scalar()) {
    if (*known == 0) graph.fail(error(ErrorCode::invalid_input, "{}", problem));
    return x;
  }

  // The value passes through a branch, so that the check stays exactly as long as anything reads it.
  const Expr text = text_constant(graph, graph.origin + ": " + std::string(problem));
  const Expr result = graph.variable(x.type(), Outline::of(x).instance(graph));
  graph.mark(LayerType::If, {holds});
  graph.write(result, {LayerType::Assign, {x}, numbers(AssignParams{AssignParams::branch_result})});
  graph.mark(LayerType::Else);
  graph.mark(LayerType::Fail, {text});
  graph.mark(LayerType::EndIf);
  return result;
}

Expr text_constant(Graph& graph, std::string_view text) {
  return graph.constant({text.data(), DataType::uint8, {std::ssize(text)}}, DataType::uint8);
}

}  // namespace sennet::importer

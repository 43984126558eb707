#include "boundary/boundary.h"
#include "boundary/port_options.h"
#include "graph/ops.h"

// A language model gives logits for each token of a prompt, and generating needs only the last one's. The last product
// is the model's largest, so the cut goes in front of it wherever only element-wise steps follow.
namespace sennet::importer {
namespace {

constexpr int kLogitsRank = 3;
/// Counted from the end, as operands broadcast.
constexpr int kTokenAxisFromEnd = -2;
/// Enough for a bias, a cap and a cast.
constexpr int kMostStepsBehindProduct = 6;

Expr last_token(Expr x, int steps_left) {
  if (x.has_rank() && (x.rank() < 2 || x.size(kTokenAxisFromEnd) == 1)) return x;
  const Node* node = x.producer();
  const auto is = [&](LayerType type) { return node && node->type == type && steps_left > 0 && x.has_rank(); };
  const bool is_product = is(LayerType::Dense) || is(LayerType::BlockDense);
  if (!is_product && !is(LayerType::Elementwise) && !is(LayerType::ScaleBias) && !is(LayerType::Cast)) {
    return slice(x, kTokenAxisFromEnd, -1, kToTheEnd);
  }
  Operation operation = *node;
  for (Expr& input : std::span(operation.inputs).first(is_product ? 1 : operation.inputs.size())) {
    input = last_token(input, is_product ? 0 : steps_left - 1);
  }
  return x.graph().add(operation);
}

}  // namespace

void keep_last_logits(Graph& graph, Interface& interface) {
  const int output = std::max(find_port(interface.outputs, "logits"), 0);
  Port& port = interface.outputs[output];
  if (graph.roots[output].rank() != kLogitsRank) {
    refuse_output(graph.session, ErrorCode::invalid_argument, port.name,
                  "last_logits needs an output of the shape [batch, tokens, vocabulary]");
    return;
  }
  graph.origin = port.name;
  std::vector<Expr> roots = graph.roots;
  roots[output] = last_token(roots[output], kMostStepsBehindProduct);
  graph.set_roots(std::move(roots));
  if (port.size_names.size() == kLogitsRank) port.size_names[kLogitsRank + kTokenAxisFromEnd].clear();
}

}  // namespace sennet::importer

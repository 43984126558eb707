#include "legalize/formulas/sequence.h"

namespace sennet::importer {

Binding sequence_binding(Graph& graph, Sequence sequence, DataType declared) {
  graph.session.hold(sizeof sequence + sequence.tensors.capacity() * sizeof(Expr));
  return {.value = graph.absent(), .declared = declared, .sequence = std::make_shared<Sequence>(std::move(sequence))};
}

void out_sequence(Call& call, Sequence sequence, DataType declared) {
  call.bind(sequence_binding(call.graph, std::move(sequence), declared));
}

}  // namespace sennet::importer

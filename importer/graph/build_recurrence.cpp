#include "graph/build_recurrence.h"

// The input's share of the gates does not depend on the step before. So it is one Dense over all time steps, which runs
// as a large product, and the Recurrent layer is left with the state's share.
namespace sennet::importer {
namespace {

int gates_of(RecurrentParams::Cell cell) {
  switch (cell) {
    case RecurrentParams::rnn: return 1;
    case RecurrentParams::lstm: return 4;
    default: return 3;
  }
}

struct SplitBiases {
  /// What the Dense adds.
  Expr outer;
  /// What the Recurrent layer adds.
  Expr inner;
};

/// The two biases of a gate add up ahead of time, but for the one that a GRU's reset gate multiplies.
SplitBiases split_biases(const RecurrenceInputs& inputs, RecurrentParams::Cell cell) {
  Graph& graph = inputs.steps.graph();
  const Expr hidden = size_of(inputs.recurrent_weights, 1);
  const Expr width = hidden * gates_of(cell);
  SplitBiases result = {.outer = graph.absent(), .inner = graph.absent()};
  if (!inputs.biases) return result;

  Expr of_state = slice(inputs.biases, 0, width, kToTheEnd);
  if (cell == RecurrentParams::gru_linear_before_reset) {
    result.inner = slice(of_state, 0, hidden * 2, kToTheEnd);
    const Expr update_and_reset = slice(of_state, 0, 0, hidden * 2);
    of_state = concat({update_and_reset, zeros(list(graph, {hidden}))}, 0);
  }
  result.outer = slice(inputs.biases, 0, 0, width) + of_state;
  return result;
}

}  // namespace

RecurrenceOutputs build_recurrence(const RecurrenceInputs& inputs, const RecurrentParams& params) {
  Graph& graph = inputs.steps.graph();
  const SplitBiases biases = split_biases(inputs, params.cell);
  const Expr gates = dense(inputs.steps, inputs.input_weights, /*inputs_first=*/false, biases.outer);
  // Each gate is a group, so that its panels start at its first unit.
  const PackParams packing = {.layout = WeightLayout::panels, .groups = gates_of(params.cell)};
  const Expr packed = graph.add({LayerType::Pack, {inputs.recurrent_weights}, numbers(packing)});

  enum : uint8_t { kAllHidden, kLastHidden, kLastCell };
  const bool has_cell = params.cell == RecurrentParams::lstm;
  const Operation layer = {
      .type = LayerType::Recurrent,
      .inputs = {gates, packed, biases.inner, inputs.first_hidden, inputs.first_cell, inputs.lengths, inputs.peepholes},
      .params = numbers(params),
  };
  const std::vector<Expr> outputs = graph.add(layer, has_cell ? 3 : 2);
  return {.all_hidden = outputs[kAllHidden],
          .last_hidden = outputs[kLastHidden],
          .last_cell = has_cell ? outputs[kLastCell] : graph.absent()};
}

}  // namespace sennet::importer

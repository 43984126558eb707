#include "passes/fuse/fuse.h"

#include "platform/assert.h"

// Both passes append a program to the layer that makes one of its operands, so that the value between them never goes
// to memory. A program runs the same instructions in the same order, fused or not, so no bit changes.
//
// An instruction's source below kMaxOperands is an operand, and kMaxOperands + i is the result of instruction i.
// Operand 0 is the layer's own result, or in a layer that is only a program, its first input.
namespace sennet::importer {
namespace {

bool is_program(const Node& node) { return node.type == LayerType::Elementwise || node.type == LayerType::ScaleBias; }

/// The producer of `value`, if `reader` is all that reads it and does not broadcast it. Else null.
const Node* absorbable(const Expr& value, const Node& reader) {
  SENNET_ASSERT(reader.live);
  const Node* producer = value.producer();
  if (!producer || producer->block != reader.block || value.is_constant()) return nullptr;
  const bool is_private = value.value().uses == std::count(reader.inputs.begin(), reader.inputs.end(), value);
  const bool keeps_shape = value.has_rank() ? value.shape() == reader.out().shape() : reader.inputs.size() == 1;
  return is_private && keeps_shape ? producer : nullptr;
}

/// The source that holds the node's result once its program has run.
int source_of_result(const Node& node) {
  return node.program.empty() ? 0 : kMaxOperands + static_cast<int>(node.program.size()) - 1;
}

/// `first`, followed by the program of `second`, which reads its result. Empty if that is too long.
std::optional<Operation> joined(const Node& first, const Node& second) {
  SENNET_ASSERT(definition(first.type).takes_program() && is_program(second));
  Operation result = first;
  // Operand i is input `base` + i. A layer's own inputs are not operands, but a program's first one is.
  const int base = definition(first.type).first_operand() - 1;
  const int first_shared_input = is_program(first) ? base : base + 1;

  // Find a source for each operand of the second program. Those that the first has too are listed once.
  std::vector<int> sources;
  for (const Expr& operand : second.inputs) {
    if (operand == first.out()) {
      sources.push_back(source_of_result(first));
      continue;
    }
    const auto known = std::find(result.inputs.begin() + first_shared_input, result.inputs.end(), operand);
    sources.push_back(static_cast<int>(known - result.inputs.begin()) - base);
    if (known == result.inputs.end()) result.inputs.push_back(operand);
  }
  if (std::ssize(result.inputs) - base > kMaxOperands) return std::nullopt;
  if (first.program.size() + second.program.size() > kMaxInstructions) return std::nullopt;

  // Append its instructions. Their results move back by the length of the first program.
  const int earlier_steps = static_cast<int>(first.program.size());
  for (Instruction step : second.program) {
    for (int i = 0; i < arity(step.op); ++i) {
      const int source = step.sources[i];
      step.sources[i] = static_cast<uint8_t>(source < kMaxOperands ? sources[source] : source + earlier_steps);
    }
    result.program.push_back(step);
  }
  return result;
}

Expr joined_to_chain(const Node& node) {
  Graph& graph = node.out().graph();
  if (!is_program(node)) return graph.absent();
  for (const Expr& input : node.inputs) {
    const Node* first = absorbable(input, node);
    if (!first || !is_program(*first)) continue;
    if (const std::optional<Operation> both = joined(*first, node)) return graph.add(*both);
  }
  return graph.absent();
}

/// An epilogue runs on rows along the result's last axis, so the layer must compute it in such rows.
bool takes_epilogue(const Node& layer) {
  if (is_program(layer) || !definition(layer.type).takes_program()) return false;
  if (layer.type == LayerType::MatMul) return layer.in(BinaryInput::kRight).rank() >= 2;
  if (layer.type != LayerType::Normalize) return true;
  const auto params = layer.as<NormalizeParams>();
  const int rank = layer.out().rank();
  if (rank <= 0) return false;
  return Prepare::wrapped(params.first, rank) == rank - 1 || Prepare::wrapped(params.last, rank) == rank - 2;
}

/// An epilogue's operand is one number, one row, or a tensor like the result.
bool suits_epilogue(const Expr& operand, const Expr& result) {
  if (operand == result) return true;
  if (!operand.has_rank() || !result.has_rank()) return false;
  const bool has_one_row = operand.shape().product(0, operand.rank() - 1) == 1;
  if (has_one_row && (operand.count() == 1 || operand.size(-1) == result.size(-1))) return true;
  return operand.shape() == result.shape();
}

Expr joined_to_layer(const Node& node) {
  Graph& graph = node.out().graph();
  if (!is_program(node)) return graph.absent();
  for (const Expr& input : node.inputs) {
    const Node* layer = absorbable(input, node);
    if (!layer || !takes_epilogue(*layer)) continue;
    const auto suits = [&](const Expr& operand) { return suits_epilogue(operand, input); };
    if (!std::all_of(node.inputs.begin(), node.inputs.end(), suits)) continue;
    if (const std::optional<Operation> both = joined(*layer, node)) return graph.add(*both);
  }
  return graph.absent();
}

}  // namespace

int fuse_chains(Graph& graph) {
  int total = 0;
  // A node absorbs one producer in each round, and a tree of them needs a few.
  for (int round = 0; round < kMaxOperands; ++round) {
    const int fused = graph.rewrite(joined_to_chain);
    if (fused == 0) break;
    total += fused;
  }
  return total;
}

int fuse_epilogues(Graph& graph) { return graph.rewrite(joined_to_layer); }

}  // namespace sennet::importer

#include "passes/passes.h"

// Both passes append a program to the layer that makes one of its operands.
namespace sennet::importer {
namespace {

bool is_program(const Node& node) { return node.type == LayerType::Elementwise || node.type == LayerType::ScaleBias; }

/// The producer of `value`, if `reader` is all that reads it and does not broadcast it.
const Node* absorbable(const Expr& value, const Node& reader) {
  const Node* producer = value.producer();
  const bool is_private =
      producer && value.value().uses == std::count(reader.inputs.begin(), reader.inputs.end(), value) * reader.live;
  const bool keeps_shape = value.has_rank() ? value.shape() == reader.out().shape() : reader.inputs.size() == 1;
  return is_private && keeps_shape && producer->block == reader.block && !value.is_constant() ? producer : nullptr;
}

/// `first`, followed by the program of `second`, which reads its result. Empty if that is too long.
std::optional<Operation> joined(const Node& first, const Node& second) {
  Operation result = first;
  const int base = definition(first.type).first_operand() - 1, done = static_cast<int>(first.program.size());
  std::vector<int> sources;
  for (const Expr& operand : second.inputs) {
    // A layer's own inputs are not operands, but a program's first one is.
    const auto known = std::find(result.inputs.begin() + base + !is_program(first), result.inputs.end(), operand);
    sources.push_back(operand == first.out() ? (done ? kMaxOperands + done - 1 : 0)
                                             : static_cast<int>(known - result.inputs.begin()) - base);
    if (operand != first.out() && known == result.inputs.end()) result.inputs.push_back(operand);
  }
  if (static_cast<int>(result.inputs.size()) - base > kMaxOperands || done + second.program.size() > kMaxInstructions)
    return std::nullopt;
  for (Instruction step : second.program) {
    for (int i = 0; i < arity(step.op); ++i)
      step.sources[i] =
          static_cast<uint8_t>(step.sources[i] < kMaxOperands ? sources[step.sources[i]] : step.sources[i] + done);
    result.program.push_back(step);
  }
  return result;
}

bool takes_epilogue(const Node& layer) {
  if (is_program(layer) || !definition(layer.type).takes_program()) return false;
  const int rank = layer.out().rank();
  if (layer.type == LayerType::MatMul) return layer.in(1).rank() >= 2;
  if (layer.type != LayerType::Normalize) return true;
  const auto p = layer.as<NormalizeParams>();
  return rank > 0 && (Prepare::wrapped(p.first, rank) == rank - 1 || Prepare::wrapped(p.last, rank) == rank - 2);
}

/// One number, one row, or a tensor like the result.
bool suits_epilogue(const Expr& operand, const Expr& result) {
  if (operand == result) return true;
  if (!operand.has_rank() || !result.has_rank()) return false;
  const bool is_row = operand.shape().product(0, operand.rank() - 1) == 1 &&
                      (operand.count() == 1 || operand.size(-1) == result.size(-1));
  return is_row || operand.shape() == result.shape();
}

}  // namespace

int fuse_chains(Graph& graph) {
  int total = 0;
  // A node absorbs one producer in each round, and a tree of them needs a few.
  for (int round = 0, fused = 1; fused > 0 && round < kMaxOperands; ++round, total += fused) {
    fused = graph.rewrite([&](const Node& node) {
      for (const Expr& input : node.inputs) {
        const Node* first = is_program(node) ? absorbable(input, node) : nullptr;
        if (const std::optional<Operation> both = first && is_program(*first) ? joined(*first, node) : std::nullopt)
          return graph.add(*both);
      }
      return graph.absent();
    });
  }
  return total;
}

int fuse_epilogues(Graph& graph) {
  return graph.rewrite([&](const Node& node) {
    for (const Expr& input : node.inputs) {
      const Node* layer = is_program(node) ? absorbable(input, node) : nullptr;
      if (!layer || !takes_epilogue(*layer) ||
          !std::all_of(node.inputs.begin(), node.inputs.end(), [&](const Expr& e) { return suits_epilogue(e, input); }))
        continue;
      if (const std::optional<Operation> both = joined(*layer, node)) return graph.add(*both);
    }
    return graph.absent();
  });
}

}  // namespace sennet::importer

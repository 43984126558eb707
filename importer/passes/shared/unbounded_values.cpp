#include "passes/shared/unbounded_values.h"

#include <cmath>

#include "passes/shared/samples.h"
#include "passes/shared/weights.h"

// A walk forwards. A value becomes unbounded at a huge constant or a step that may blow up, and what is made of it
// stays so, until a step bounds its result or a layer gives it a new scale.
namespace sennet::importer {
namespace {

/// From here on a constant stands for infinity, as in a mask or in the bound that a Clip leaves out.
constexpr float kLeastHugeNumber = 1e4f;

bool holds_a_huge_number(const Expr& value) {
  return largest_magnitude(sample_of(value, kSampledOperands)) >= kLeastHugeNumber;
}

bool may_blow_up(const Node& node, const Instruction& step) {
  switch (step.op) {
    case Op::rsqrt:
    case Op::reciprocal:
    case Op::exp:
    case Op::log:
    case Op::tan:
    case Op::sinh:
    case Op::cosh:
    case Op::atanh: return true;
    case Op::pow_fraction: return step.alpha < 0;
    case Op::pow: return !(node.in(BinaryInput::kRight).scalar() > 0.0);
    case Op::div: return !node.in(BinaryInput::kRight).is_constant();
    default: return false;
  }
}

bool has_bounded_result(const Instruction& step) {
  if (step.op == Op::clamp) return step.alpha > -kLeastHugeNumber && step.beta < kLeastHugeNumber;
  return step.op == Op::sigmoid || step.op == Op::hard_sigmoid || step.op == Op::tanh || step.op == Op::sign;
}

}  // namespace

bool forgets_scale(const Node& node) {
  return sums_over_weights(node) || node.type == LayerType::Normalize || node.type == LayerType::Softmax ||
         node.type == LayerType::Recurrent || node.type == LayerType::Attention || node.type == LayerType::Shape;
}

UnboundedValues::UnboundedValues(Graph& graph, std::span<Node* const> nodes) {
  members_.resize(graph.value_count());
  std::vector<bool> is_judged(graph.value_count());
  for (const Node* node : nodes) {
    if (forgets_scale(*node) || node->type == LayerType::Pack) continue;
    for (const Expr& input : node->inputs) {
      if (!is_judged[input.id()]) members_[input.id()] = holds_a_huge_number(input);
      is_judged[input.id()] = true;
    }
  }
  // Each round crosses one more of the values that a loop hands to its next iteration.
  while (walk_forwards(nodes)) {
    if (!graph.session.spend(std::ssize(nodes) * kAnalysisWork)) break;
  }
}

bool UnboundedValues::walk_forwards(std::span<Node* const> nodes) {
  bool has_added_a_variable = false;
  for (const Node* node : nodes) {
    const Instruction* step = single_instruction(node);
    if (forgets_scale(*node) || (step && has_bounded_result(*step))) continue;
    bool is_unbounded = step && may_blow_up(*node, *step);
    for (const Expr& input : node->inputs) is_unbounded |= contains(input);
    for (const Expr& output : node->outputs) {
      if (!is_unbounded || !is_float(output.type()) || contains(output)) continue;
      members_[output.id()] = true;
      has_added_a_variable |= output.value().kind == Value::variable;
    }
  }
  return has_added_a_variable;
}

}  // namespace sennet::importer

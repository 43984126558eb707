#include "passes/shared/sensitivity.h"

#include <cmath>

#include "passes/shared/patterns.h"
#include "passes/shared/samples.h"
#include "passes/shared/weights.h"

// A need begins at a layer that turns a tiny difference into a large one, and travels backwards to all that the layer's
// input is made of. The need for the last bit ends at a layer that blurs it anyhow, and the need for exact zeros at one
// that moves them.
namespace sennet::importer {
namespace {

/// A constant up to this size is an epsilon: 0 plus it is still next to a pole.
constexpr float kLargestEpsilon = 1e-3f;
/// A normalization with a smaller epsilon magnifies the noise around 0 more than a thousandfold.
constexpr double kSmallestSafeEpsilon = 1e-6;

/// Whether it is a constant whose addition moves each 0 to where its last bits no longer matter. A trained bias has
/// some small elements by chance, so only one that is 0 counts against it.
bool is_offset(const Expr& value) {
  const std::vector<float> sample = sample_of(value, kSampledOperands);
  value.graph().session.spend(std::ssize(sample) * kElementWork);
  return largest_magnitude(sample) > kLargestEpsilon && std::find(sample.begin(), sample.end(), 0.0f) == sample.end();
}

/// Terms of one sign cannot cancel, so their sum is as accurate near 0 as anywhere.
bool may_have_one_sign(const Expr& weights) {
  const std::vector<float> sample = sample_of(weights);
  return std::none_of(sample.begin(), sample.end(), [](float weight) { return weight < 0; }) ||
         std::none_of(sample.begin(), sample.end(), [](float weight) { return weight > 0; });
}

/// Whether the function jumps somewhere, or has a pole or an end to its domain.
bool has_step_or_edge(Op op) {
  switch (op) {
    case Op::sign:
    case Op::floor:
    case Op::ceil:
    case Op::round:
    case Op::fmod:
    case Op::threshold:
    case Op::sqrt:
    case Op::rsqrt:
    case Op::reciprocal:
    case Op::log:
    case Op::asin:
    case Op::acos:
    case Op::acosh:
    case Op::atanh:
    case Op::pow:
    case Op::pow_fraction: return true;
    default: return false;
  }
}

/// Whether a 0 that goes in may come out as 0, or next to it.
bool keeps_zeros(const Node& node, const Instruction& step) {
  switch (step.op) {
    case Op::exp:
    case Op::cos:
    case Op::cosh:
    case Op::sigmoid:
    case Op::softplus:
    case Op::exp_difference: return false;
    case Op::affine:
    case Op::hard_sigmoid: return std::fabs(step.beta) <= kLargestEpsilon;
    case Op::add:
    case Op::sub: return !is_offset(node.in(BinaryInput::kLeft)) && !is_offset(node.in(BinaryInput::kRight));
    case Op::mul_add: return !is_offset(node.in(ScaleBiasInput::kBias));
    default: return true;
  }
}

}  // namespace

Sensitivity::Sensitivity(Graph& graph, std::span<Node* const> nodes, const UnboundedValues& unbounded) {
  needs_.resize(graph.value_count());
  // Each round carries a need across one more of the values that a loop hands to its next iteration.
  while (walk_backwards(nodes, unbounded)) {
    if (!graph.session.spend(std::ssize(nodes) * kAnalysisWork)) break;
  }
}

bool Sensitivity::walk_backwards(std::span<Node* const> nodes, const UnboundedValues& unbounded) {
  bool has_changed_a_variable = false;
  for (size_t place = nodes.size(); place > 0; --place) {
    const Node& node = *nodes[place - 1];
    Needs of_outputs = 0;
    for (const Expr& output : node.outputs) of_outputs |= needs_of(output);
    const Needs inherited = of_outputs == 0 ? 0 : passed_on(node, of_outputs);
    for (size_t index = 0; index < node.inputs.size(); ++index) {
      const Expr input = node.in(index);
      if (!is_float(input.type())) continue;
      const Needs before = needs_[input.id()];
      needs_[input.id()] |= inherited | own_needs(node, index, unbounded);
      has_changed_a_variable |= input.value().kind == Value::variable && needs_[input.id()] != before;
    }
  }
  return has_changed_a_variable;
}

Sensitivity::Needs Sensitivity::own_needs(const Node& node, size_t input, const UnboundedValues& unbounded) {
  constexpr Needs kAll = kLastBit | kZeros;
  switch (node.type) {
    case LayerType::Compare:
    case LayerType::Range:
    case LayerType::Trees: return kAll;
    case LayerType::Cast: return is_float(node.out().type()) ? 0 : kAll;
    // Zeros tie, and noise would break the tie.
    case LayerType::ArgMax:
    case LayerType::TopK:
    case LayerType::NonMaxSuppression: return kZeros;
    case LayerType::Normalize: {
      const auto params = node.as<NormalizeParams>();
      return params.kind == NormalizeParams::length || params.epsilon < kSmallestSafeEpsilon ? kZeros : 0;
    }
    default: break;
  }
  for (const Instruction& step : node.program) {
    if (has_step_or_edge(step.op)) return kAll;
  }
  // A divisor near 0 magnifies the noise of the dividend too, also where it is written as a huge factor.
  const Instruction* step = single_instruction(&node);
  if (!step) return 0;
  if (step->op == Op::div) return node.in(BinaryInput::kRight).is_constant() ? 0 : kAll;
  const bool is_factor = (step->op == Op::mul || step->op == Op::mul_add) && input <= BinaryInput::kRight;
  if (!is_factor) return 0;
  const Expr other = opposite_operand(node, input);
  return !other.is_constant() && unbounded.contains(other) ? kAll : 0;
}

Sensitivity::Needs Sensitivity::passed_on(const Node& node, Needs of_outputs) {
  if (sums_over_weights(node)) {
    Needs needs = of_outputs;
    if (!may_have_one_sign(plain_weights(node))) needs &= ~kLastBit;
    if (is_offset(node.in(ProductInput::kBias))) needs &= ~kZeros;
    return needs;
  }
  if (node.type == LayerType::Normalize) return of_outputs & kZeros;
  if (forgets_scale(node)) return 0;
  const Instruction* step = single_instruction(&node);
  return step && !keeps_zeros(node, *step) ? of_outputs & kLastBit : of_outputs;
}

}  // namespace sennet::importer

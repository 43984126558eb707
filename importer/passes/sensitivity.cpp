#include "passes/sensitivity.h"

#include <cmath>

namespace sennet::importer {
namespace {

/// Constants are judged by this many of their elements, so that the analyses take no longer for larger weights.
constexpr int64_t kSampledElements = 256;
/// A constant up to this size is an epsilon: 0 plus it is still next to a pole.
constexpr float kLargestEpsilon = 1e-3f;
/// A normalization with a smaller epsilon magnifies the noise around 0 more than a thousandfold.
constexpr double kSmallestSafeEpsilon = 1e-6;
/// Each round carries a need across one more of the values that a loop hands to its next iteration.
constexpr int kMostRounds = 8;

/// The limit of a cancelling term times its gain. Rounding the term then costs an output about 4e-6.
constexpr double kLargestMagnifiedTerm = 64;
/// The gain is only an estimate, so it counts as at least this.
constexpr double kLeastAssumedGain = 8;
/// An activation drops about half of what a sum over weights passes on. Without this, every deep network would seem to
/// magnify without bound.
constexpr double kActivationDamping = 0.5;

/// Elements from all over a float32 constant. Empty for any other value.
std::vector<float> sample_of(const Expr& value) {
  if (value.value().kind != Value::constant || value.type() != DataType::float32) return {};
  const int64_t count = value.count().factor;
  const int64_t step = (count / kSampledElements) | 1;  // An even one would keep to few columns.
  std::vector<float> sample;
  for (int64_t index = 0; index < count; index += step)
    std::memcpy(&sample.emplace_back(), value.value().data.get() + index * sizeof(float), sizeof(float));
  return sample;
}

double largest_magnitude(const std::vector<float>& numbers) {
  double largest = 0;
  for (const float number : numbers) largest = std::max<double>(largest, std::fabs(number));
  return largest;
}

double largest_reciprocal(const std::vector<float>& numbers) {
  double largest = 0;
  for (const float number : numbers) largest = std::max(largest, 1.0 / std::fabs(number));
  return largest;
}

double root_mean_square(const std::vector<float>& numbers) {
  double sum = 0;
  for (const double number : numbers) sum += number * number;
  return numbers.empty() ? 0 : std::sqrt(sum / static_cast<double>(numbers.size()));
}

/// Whether it is a constant whose addition moves a 0 to where its last bits no longer matter.
bool is_offset(const Expr& value) { return largest_magnitude(sample_of(value)) > kLargestEpsilon; }

bool sums_over_weights(const Node& node) {
  return node.type == LayerType::Dense || node.type == LayerType::Conv || node.type == LayerType::ConvTranspose;
}

/// The weights before they are packed.
Expr plain_weights(const Node& layer) {
  const Node* pack = layer.in(1).made_by(LayerType::Pack);
  return pack ? pack->in(0) : layer.in(1);
}

/// Terms of one sign cannot cancel, so their sum is as accurate near 0 as anywhere.
bool may_have_one_sign(const Expr& weights) {
  const std::vector<float> sample = sample_of(weights);
  return std::none_of(sample.begin(), sample.end(), [](float weight) { return weight < 0; }) ||
         std::none_of(sample.begin(), sample.end(), [](float weight) { return weight > 0; });
}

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
    case Op::sub: return !is_offset(node.in(0)) && !is_offset(node.in(1));
    case Op::mul_add: return !is_offset(node.in(2));
    default: return true;
  }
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
    case Op::pow: return !(node.in(1).scalar() > 0.0);
    case Op::div: return !node.in(1).is_constant();
    default: return false;
  }
}

bool has_bounded_result(const Instruction& step) {
  if (step.op == Op::clamp) return std::isfinite(step.alpha) && std::isfinite(step.beta);
  return step.op == Op::sigmoid || step.op == Op::hard_sigmoid || step.op == Op::tanh || step.op == Op::sign;
}

/// Whether the outputs have a scale of their own, whatever that of the inputs is.
bool forgets_scale(const Node& node) {
  return sums_over_weights(node) || node.type == LayerType::Normalize || node.type == LayerType::Softmax ||
         node.type == LayerType::Recurrent || node.type == LayerType::Attention || node.type == LayerType::Shape;
}

double gain_of_weights(const Node& layer) {
  const Expr weights = plain_weights(layer);
  const Dim outputs = layer.in(2).count();
  if (!weights.is_constant() || !outputs.known() || outputs == 0) return 1;
  const double terms = static_cast<double>(weights.count().factor) / static_cast<double>(outputs.factor);
  double gain = kActivationDamping * root_mean_square(sample_of(weights)) * std::sqrt(terms);
  const Node* pack = layer.in(1).made_by(LayerType::Pack);
  if (pack && pack->in(1)) gain *= largest_magnitude(sample_of(pack->in(1)));
  return gain;
}

/// The gain of a node's inputs, from that of its outputs.
double gain_before(const Node& node, double gain) {
  if (sums_over_weights(node)) return gain * gain_of_weights(node);
  // It divides by a deviation that may be as small as its epsilon allows.
  if (node.type == LayerType::Normalize) return std::max(gain, 1 / std::sqrt(node.as<NormalizeParams>().epsilon));
  const Instruction* step = single_instruction(&node);
  if (!step) return gain;
  if (step->op == Op::affine) return gain * std::fabs(step->alpha);
  if (step->op == Op::div && node.in(1).is_constant()) return gain * largest_reciprocal(sample_of(node.in(1)));
  if (step->op == Op::mul || step->op == Op::mul_add) {
    for (const Expr& factor : {node.in(0), node.in(1)}) {
      if (factor.value().kind == Value::constant) return gain * largest_magnitude(sample_of(factor));
    }
  }
  return gain;
}

}  // namespace

UnboundedValues::UnboundedValues(Graph& graph) {
  const std::vector<Node*>& nodes = graph.sweep();
  members_.resize(graph.value_count());
  for (const Node* node : nodes) {
    const Instruction* step = single_instruction(node);
    if (forgets_scale(*node) || (step && has_bounded_result(*step))) continue;
    bool is_unbounded = step && may_blow_up(*node, *step);
    for (const Expr& input : node->inputs) is_unbounded |= contains(input);
    for (const Expr& output : node->outputs) {
      if (is_unbounded && is_float(output.type())) members_[output.id()] = true;
    }
  }
}

Sensitivity::Sensitivity(Graph& graph) {
  const UnboundedValues unbounded(graph);
  const std::vector<Node*>& nodes = graph.sweep();
  needs_.resize(graph.value_count());
  for (int round = 0; round < kMostRounds; ++round) {
    if (!walk_backwards(nodes, unbounded)) break;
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
    case LayerType::Range: return kAll;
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
  if (step->op == Op::div) return node.in(1).is_constant() ? 0 : kAll;
  const bool is_factor = (step->op == Op::mul || step->op == Op::mul_add) && input < 2;
  return is_factor && unbounded.contains(node.in(1 - input)) ? kAll : 0;
}

Sensitivity::Needs Sensitivity::passed_on(const Node& node, Needs of_outputs) {
  if (sums_over_weights(node)) {
    Needs needs = of_outputs;
    if (!may_have_one_sign(plain_weights(node))) needs &= ~kLastBit;
    if (is_offset(node.in(2))) needs &= ~kZeros;
    return needs;
  }
  if (node.type == LayerType::Normalize) return of_outputs & kZeros;
  if (forgets_scale(node)) return 0;
  const Instruction* step = single_instruction(&node);
  return step && !keeps_zeros(node, *step) ? of_outputs & kLastBit : of_outputs;
}

ErrorGains::ErrorGains(Graph& graph) {
  const std::vector<Node*>& nodes = graph.sweep();
  gains_.assign(graph.value_count(), 1);
  for (size_t place = nodes.size(); place > 0; --place) {
    const Node& node = *nodes[place - 1];
    if (node.type == LayerType::Shape) continue;
    double gain = 1;
    for (const Expr& output : node.outputs) gain = std::max(gain, gains_[output.id()]);
    gain = gain_before(node, gain);
    for (const Expr& input : node.inputs) gains_[input.id()] = std::max(gains_[input.id()], gain);
  }
}

double ErrorGains::largest_cancelling_term(const Expr& value) const {
  if (value.id() >= gains_.size()) return 0;
  return kLargestMagnifiedTerm / std::max(gains_[value.id()], kLeastAssumedGain);
}

}  // namespace sennet::importer

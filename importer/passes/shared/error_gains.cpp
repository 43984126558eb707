#include "passes/shared/error_gains.h"

#include <cmath>

#include "passes/shared/samples.h"
#include "passes/shared/weights.h"

// One walk backwards from the outputs, whose gain is 1. Each layer multiplies the gain by what it does to a small
// error, and a value with several readers takes the largest. It is an estimate and no bound: a layer without a rule
// counts as 1.
namespace sennet::importer {
namespace {

/// The limit of a cancelling term times its gain. Rounding the term then costs an output about 4e-6.
constexpr double kLargestMagnifiedTerm = 64;
/// The gain is only an estimate, so it counts as at least this.
constexpr double kLeastAssumedGain = 8;
/// An activation drops about half of what a sum over weights passes on. Without this, every deep network would seem to
/// magnify without bound.
constexpr double kActivationDamping = 0.5;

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

/// Errors in the terms of a sum are independent, so they grow with the root of their number.
double gain_of_weights(const Node& layer) {
  const Expr weights = plain_weights(layer);
  const Dim outputs = layer.in(ProductInput::kBias).count();
  if (!weights.is_constant() || !outputs.known() || outputs == 0) return 1;
  const double terms = static_cast<double>(weights.count().factor) / static_cast<double>(outputs.factor);
  double gain = kActivationDamping * root_mean_square(sample_of(weights)) * std::sqrt(terms);
  const Node* pack = layer.in(ProductInput::kWeights).made_by(LayerType::Pack);
  if (pack && pack->in(PackInput::kScale)) gain *= largest_magnitude(sample_of(pack->in(PackInput::kScale)));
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
  if (step->op == Op::div) {
    const Expr divisor = node.in(BinaryInput::kRight);
    if (divisor.is_constant()) return gain * largest_reciprocal(sample_of(divisor));
  }
  if (step->op == Op::mul || step->op == Op::mul_add) {
    for (const Expr& factor : {node.in(BinaryInput::kLeft), node.in(BinaryInput::kRight)}) {
      if (factor.value().kind == Value::constant) return gain * largest_magnitude(sample_of(factor));
    }
  }
  return gain;
}

}  // namespace

ErrorGains::ErrorGains(Graph& graph, std::span<Node* const> nodes) {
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

#include "passes/patterns.h"

#include <cmath>

namespace sennet::importer {

std::optional<Affine> affine_step(Expr value) {
  const Instruction* only = single_instruction(value.producer());
  if (!only) return std::nullopt;
  const Node& node = *value.producer();
  if (only->op == Op::neg) return Affine{node.in(0), -1};
  if (only->op == Op::affine) return Affine{node.in(0), only->alpha, only->beta};
  for (size_t i = 0; arity(only->op) == 2 && i < 2; ++i) {
    const Expr x = node.in(1 - i);
    const std::optional<double> number =
        node.in(i).rank() <= std::max(x.rank(), 0) ? node.in(i).scalar() : std::nullopt;
    if (!number || !std::isfinite(*number)) continue;
    if (only->op == Op::add) return Affine{x, 1, *number};
    if (only->op == Op::sub) return i == 1 ? Affine{x, 1, -*number} : Affine{x, -1, *number};
    if (only->op == Op::mul) return Affine{x, *number};
    if (only->op == Op::div && i == 1 && *number != 0) return Affine{x, 1 / *number};
  }
  return std::nullopt;
}

Affine strip_affine(Expr value, bool scales_only) {
  constexpr int kLongestChain = 8;
  Affine whole = {value};
  for (int i = 0; i < kLongestChain; ++i) {
    const std::optional<Affine> step = affine_step(whole.x);
    if (!step || (scales_only && step->shift != 0)) break;
    whole = {step->x, whole.scale * step->scale, whole.scale * step->shift + whole.shift};
  }
  return whole;
}

Expr other_operand(const Node& node, Expr known) {
  return node.in(0) == known ? node.in(1) : node.in(1) == known ? node.in(0) : known.graph().absent();
}

bool is_about(double value, double expected) { return std::fabs(value - expected) <= 1e-6 * std::fabs(expected); }

bool has_padding(const Window& window) {
  const auto pads = [](const WindowAxis& axis) { return axis.before > 0 || axis.after > 0; };
  return window.auto_pad != AutoPad::none || std::any_of(window.axes, window.axes + window.rank, pads);
}

const Node* constant_pack_of(const Node* layer) {
  const bool has_weights = layer && (layer->type == LayerType::Conv || layer->type == LayerType::ConvTranspose ||
                                     layer->type == LayerType::Dense);
  return has_weights && layer->program.empty() && layer->in(1).is_constant() && layer->in(2).is_constant()
             ? layer->in(1).made_by(LayerType::Pack)
             : nullptr;
}

}  // namespace sennet::importer

#include "passes/shared/patterns.h"

#include <cmath>

#include "platform/assert.h"

namespace sennet::importer {
namespace {

/// In layers. Each node of a chain may look back along it, and a limit keeps that linear.
constexpr int kLongestAffineChain = 8;

/// A two-input node, if the input on that side is one finite number that adds no axes to the result.
std::optional<Affine> with_number_on(const Node& node, Op op, size_t side) {
  const Expr x = opposite_operand(node, side);
  if (node.in(side).rank() > std::max(x.rank(), 0)) return std::nullopt;
  const std::optional<double> number = node.in(side).scalar();
  if (!number || !std::isfinite(*number)) return std::nullopt;

  const bool is_on_the_right = side == BinaryInput::kRight;
  if (op == Op::add) return Affine{.x = x, .shift = *number};
  if (op == Op::sub && is_on_the_right) return Affine{.x = x, .shift = -*number};
  if (op == Op::sub) return Affine{.x = x, .scale = -1, .shift = *number};
  if (op == Op::mul) return Affine{.x = x, .scale = *number};
  if (op == Op::div && is_on_the_right && *number != 0) return Affine{.x = x, .scale = 1 / *number};
  return std::nullopt;
}

Affine strip_steps(Expr value, bool may_shift) {
  Affine whole = {.x = value};
  for (int length = 0; length < kLongestAffineChain; ++length) {
    const std::optional<Affine> step = affine_step(whole.x);
    if (!step || (!may_shift && step->shift != 0)) break;
    whole = {.x = step->x, .scale = whole.scale * step->scale, .shift = whole.scale * step->shift + whole.shift};
  }
  return whole;
}

}  // namespace

const Node* sole_producer_of(Expr value, LayerType type) {
  return value.sole_producer() ? value.made_by(type) : nullptr;
}

Expr opposite_operand(const Node& node, size_t side) {
  SENNET_ASSERT(side <= BinaryInput::kRight);
  return node.in(side == BinaryInput::kLeft ? BinaryInput::kRight : BinaryInput::kLeft);
}

Expr other_operand(const Node& node, Expr known) {
  if (node.in(BinaryInput::kLeft) == known) return node.in(BinaryInput::kRight);
  if (node.in(BinaryInput::kRight) == known) return node.in(BinaryInput::kLeft);
  return known.graph().absent();
}

std::optional<Affine> affine_step(Expr value) {
  const Instruction* step = single_instruction(value.producer());
  if (!step) return std::nullopt;
  const Node& node = *value.producer();
  if (step->op == Op::neg) return Affine{.x = node.in(kOnlyInput), .scale = -1};
  if (step->op == Op::affine) return Affine{.x = node.in(kOnlyInput), .scale = step->alpha, .shift = step->beta};
  if (arity(step->op) != 2) return std::nullopt;
  for (const size_t side : {BinaryInput::kLeft, BinaryInput::kRight}) {
    if (const std::optional<Affine> found = with_number_on(node, step->op, side)) return found;
  }
  return std::nullopt;
}

Affine strip_affine(Expr value) { return strip_steps(value, /*may_shift=*/true); }

Affine strip_scales(Expr value) { return strip_steps(value, /*may_shift=*/false); }

bool has_padding(const Window& window) {
  const auto pads = [](const WindowAxis& axis) { return axis.before > 0 || axis.after > 0; };
  return window.auto_pad != AutoPad::none || std::any_of(window.axes, window.axes + window.rank, pads);
}

std::optional<int> first_axis_of_row(const Dims& shape, Dim width) {
  for (int first = shape.rank(); first >= 0; --first) {
    if (shape.product(first) == width) return first;
  }
  return std::nullopt;
}

}  // namespace sennet::importer

#include "graph/simplify_arithmetic.h"

#include <cmath>
#include <limits>

#include "graph/ops.h"

// Drops arithmetic that does nothing, and turns an operand that is one number throughout into a parameter of the
// instruction. Each rule keeps the result's shape, so an operand that widens it by broadcasting stays.
namespace sennet::importer {
namespace {

constexpr float kUnbounded = std::numeric_limits<float>::infinity();

/// The value of a float constant whose elements are all alike.
std::optional<float> uniform_value(const Expr& x) {
  if (x.value().kind != Value::constant || x.type() != DataType::float32 || x.count() == 0) return std::nullopt;
  const auto* bytes = static_cast<const std::byte*>(x.constant().data);
  float first = 0;
  std::memcpy(&first, bytes, sizeof first);
  // Each element against the next.
  if (std::memcmp(bytes, bytes + sizeof first, (x.count().factor - 1) * sizeof first) != 0) return std::nullopt;
  return first;
}

/// Whether the node's output keeps its shape when `narrower` takes the place of input `index`.
bool broadcasts_the_same(const Node& node, size_t index, const Expr& narrower) {
  Dims shape;
  for (int back = node.out().rank(); back > 0; --back) {
    Dim size = 1;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Expr input = i == index ? narrower : node.in(i);
      if (input.rank() >= back) size = apply(DimOp::broadcast, size, input.size(-back));
    }
    shape.push_back(size);
  }
  if (!narrower.has_rank() || !node.out().has_rank() || shape != node.out().shape()) return false;

  // Leading sizes of 1 must come from somewhere too.
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const Expr input = i == index ? narrower : node.in(i);
    if (input.rank() == shape.rank()) return true;
  }
  return false;
}

// In these three, an empty result means that no rule fits, and an absent one that a rule has met an error.

std::optional<Expr> simplify_unary(const Instruction& step, Expr x) {
  if (step.op == Op::copy) return x;
  if (step.op == Op::reciprocal) {
    if (const Node* root = made_by(x, Op::sqrt)) return apply(Op::rsqrt, root->in(kOnlyInput));
  }
  if (step.op != Op::clamp) return std::nullopt;
  if (step.alpha == -kUnbounded && step.beta == kUnbounded) return x;
  const Node* inner = made_by(x, Op::clamp);
  if (!inner) return std::nullopt;
  // Two clamps are one if their ranges overlap.
  const float low = std::max(step.alpha, inner->program.front().alpha);
  const float high = std::min(step.beta, inner->program.front().beta);
  if (low <= high) return apply(Op::clamp, inner->in(kOnlyInput), low, high);
  return std::nullopt;
}

/// For `x op number`, or with the number on the left, `number op x`.
std::optional<Expr> simplify_with_number(Op op, Expr x, float number, bool number_is_right) {
  if (number == 0 && (op == Op::add || (op == Op::sub && number_is_right))) return x;
  if (number == 1 && op == Op::mul) return x;
  if (number == 1 && op == Op::div) return number_is_right ? x : apply(Op::reciprocal, x);
  if (op == Op::max) return apply(Op::clamp, x, number, kUnbounded);
  if (op == Op::min) return apply(Op::clamp, x, -kUnbounded, number);
  if (op == Op::prelu && number_is_right) return apply(Op::leaky_relu, x, number);
  return std::nullopt;
}

std::optional<Expr> simplify_binary(const Node& node, Op op) {
  for (const bool number_is_right : {false, true}) {
    const Expr x = node.in(number_is_right ? BinaryInput::kLeft : BinaryInput::kRight);
    const Expr other = node.in(number_is_right ? BinaryInput::kRight : BinaryInput::kLeft);
    if (!have_same_shape(x, node.out())) continue;
    const std::optional<float> number = uniform_value(other);
    if (!number || std::isnan(*number)) continue;
    if (const std::optional<Expr> simpler = simplify_with_number(op, x, *number, number_is_right)) return simpler;
  }
  return std::nullopt;
}

bool is_idle_scale_bias(const Node& node) {
  return have_same_shape(node.in(ScaleBiasInput::kValues), node.out()) &&
         uniform_value(node.in(ScaleBiasInput::kScale)) == 1.0f &&
         uniform_value(node.in(ScaleBiasInput::kBias)) == 0.0f;
}

}  // namespace

Expr without_expand(const Node& node) {
  Graph& graph = node.out().graph();
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const Node* expansion = node.in(i).made_by(LayerType::Expand);
    if (!expansion) continue;
    const Expr narrower = expansion->in(ExpandInput::kValues);
    if (!broadcasts_the_same(node, i, narrower)) continue;
    Operation direct = node;
    direct.inputs[i] = narrower;
    return graph.add(direct);
  }
  return graph.absent();
}

Expr simplify_elementwise(const Node& node) {
  const Instruction* step = single_instruction(&node);
  if (!step) return node.out().graph().absent();
  std::optional<Expr> simpler;
  if (arity(step->op) == 1) {
    simpler = simplify_unary(*step, node.in(kOnlyInput));
  } else if (arity(step->op) == 2) {
    simpler = simplify_binary(node, step->op);
  } else if (step->op == Op::mul_add && is_idle_scale_bias(node)) {
    simpler = node.in(ScaleBiasInput::kValues);
  }
  return simpler ? *simpler : without_expand(node);
}

}  // namespace sennet::importer

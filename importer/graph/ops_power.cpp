#include <cmath>
#include <limits>

#include "graph/ops.h"

// A general power is slow, and most exponents are one of a few constants. Those become products and roots that give
// what the power would for zeros, infinities and negative numbers.
namespace sennet::importer {
namespace {

/// Producers that the search for a sign goes back through. That reaches the squares of a variance, and bounds a search
/// which forks at each sum.
constexpr int kSignSearchDepth = 6;

/// Whether the way that `x` is made rules out -0 and minus infinity, as that of a variance does.
bool is_never_negative(Expr x, int depth = kSignSearchDepth) {
  if (const std::optional<double> number = x.scalar()) return !std::signbit(*number);
  const Node* node = x.producer();
  if (!node || depth == 0) return false;
  const auto holds_for = [&](size_t input) { return is_never_negative(node->in(input), depth - 1); };

  // The maximum of no elements is minus infinity.
  switch (node->type) {
    case LayerType::Reduce: {
      const ReduceParams::Kind kind = node->as<ReduceParams>().kind;
      return kind == ReduceParams::sum_squares || (kind != ReduceParams::maximum && holds_for(ReduceInput::kValues));
    }
    case LayerType::Pool: return node->as<PoolParams>().kind != PoolParams::maximum && holds_for(kOnlyInput);
    case LayerType::Reshape: return holds_for(ReshapeInput::kValues);
    case LayerType::Transpose: return holds_for(kOnlyInput);
    default: break;
  }

  const Instruction* step = single_instruction(node);
  if (!step) return false;
  if (step->op == Op::mul && node->in(BinaryInput::kLeft) == node->in(BinaryInput::kRight)) return true;
  switch (step->op) {
    case Op::add:
    case Op::mul:
    case Op::div: return holds_for(BinaryInput::kLeft) && holds_for(BinaryInput::kRight);
    case Op::clamp: return step->alpha > 0 && step->beta > 0;
    case Op::abs:
    case Op::exp: return true;
    default: return false;
  }
}

/// x to the power of 1/2 with Op::sqrt, or of -1/2 with Op::rsqrt. Unlike a root, a power takes -0 and minus infinity
/// for their magnitudes.
Expr half_power(Op root, Expr x) {
  if (is_never_negative(x)) return apply(root, x);
  // Infinity where x is minus infinity, and elsewhere the lowest number. Unlike a Where, this fuses into one program.
  constexpr double kLargest = std::numeric_limits<float>::max();
  const Expr least = apply(Op::threshold, apply(Op::neg, x), kLargest) - kLargest;
  return apply(Op::abs, apply(root, maximum(x, least)));
}

}  // namespace

Expr power(Expr x, Expr exponent) {
  const std::optional<double> number = exponent.scalar();
  // An exponent of higher rank adds axes to the result, and a constant is baked whatever it costs.
  if (!number || x.is_constant() || !std::isfinite(*number) || exponent.rank() > std::max(x.rank(), 0)) {
    return apply(Op::pow, x, exponent);
  }
  if (*number == 1) return x;
  if (*number == 2) return x * x;
  if (*number == 3) return x * x * x;
  if (*number == 4) return power(x * x, like(x, 2));
  if (*number == 0.5) return half_power(Op::sqrt, x);
  if (*number == -0.5) return half_power(Op::rsqrt, x);
  if (*number == -1) return apply(Op::reciprocal, x);
  if (*number == std::floor(*number)) return apply(Op::pow, x, exponent);
  return apply(Op::pow_fraction, x, *number);
}

}  // namespace sennet::importer

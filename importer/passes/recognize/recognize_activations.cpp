#include <cmath>

#include "passes/recognize/recognize.h"
#include "passes/shared/patterns.h"

// Swish, HardSwish and both GELUs are all x (a f(p(x)) + b), for a polynomial p, and Mish is nearly so. Matching that
// form, and not a list of nodes, finds them in whatever order an exporter multiplied. The bracket is the gate.
//
// One instruction then stands for several steps, with a relative error of the same size, so this always applies.
namespace sennet::importer {
namespace {

/// Relative. Exporters round their constants to float32, or to about seven digits.
constexpr double kConstantTolerance = 1e-6;
/// In layers, from x to f. That is room for GELU's cubic written with products, and it bounds a search that forks.
constexpr int kDeepestPolynomial = 6;

/// 1 / sqrt(2)
constexpr double kGeluErfSlope = 0.707106781;
/// sqrt(2 / pi), and 0.044715 times that.
constexpr double kGeluTanhSlope = 0.797884561;
constexpr double kGeluTanhCube = 0.0356774081;

/// A clamp's upper bound, 6 in HardSwish, is divided by. Between these that neither overflows nor underflows.
constexpr float kLowestCeiling = 1e-3f;
constexpr float kHighestCeiling = 1e3f;

constexpr int kCubicTerms = 4;
/// Coefficients from the constant up.
using Cubic = std::array<double, kCubicTerms>;

bool is_about(double value, double expected) {
  return std::fabs(value - expected) <= kConstantTolerance * std::fabs(expected);
}

Cubic cubic_sum(const Cubic& a, const Cubic& b) {
  Cubic sum = {};
  for (int i = 0; i < kCubicTerms; ++i) sum[i] = a[i] + b[i];
  return sum;
}

/// Empty if its degree is higher.
std::optional<Cubic> cubic_product(const Cubic& a, const Cubic& b) {
  Cubic result = {};
  for (int i = 0; i < kCubicTerms; ++i) {
    for (int j = 0; j < kCubicTerms; ++j) {
      if (i + j < kCubicTerms) {
        result[i + j] += a[i] * b[j];
      } else if (a[i] * b[j] != 0) {
        return std::nullopt;
      }
    }
  }
  return result;
}

/// `value` as a polynomial in x, if at most `depth` layers of sums, products and constants make it from x.
std::optional<Cubic> polynomial_in(Expr value, Expr x, int depth) {
  if (value == x) return Cubic{0, 1};
  if (depth == 0) return std::nullopt;
  if (const std::optional<Affine> step = affine_step(value)) {
    std::optional<Cubic> inner = polynomial_in(step->x, x, depth - 1);
    if (!inner) return std::nullopt;
    for (double& coefficient : *inner) coefficient *= step->scale;
    return cubic_sum(*inner, {step->shift});
  }

  const Node* sum = made_by(value, Op::add);
  const Node* node = sum ? sum : made_by(value, Op::mul);
  if (!node) return std::nullopt;
  const std::optional<Cubic> left = polynomial_in(node->in(BinaryInput::kLeft), x, depth - 1);
  if (!left) return std::nullopt;
  const std::optional<Cubic> right = polynomial_in(node->in(BinaryInput::kRight), x, depth - 1);
  if (!right) return std::nullopt;
  if (sum) return cubic_sum(*left, *right);
  return cubic_product(*left, *right);
}

/// x times the gate a function(argument) + b, as a multiple of one operation on x.
std::optional<Affine> gated_by_polynomial(Expr x, const Affine& gate, const Instruction& function,
                                          const Cubic& argument) {
  const auto [constant, slope, square, cube] = argument;
  if (square != 0) return std::nullopt;

  // Both GELUs are x (f + 1) / 2.
  if (gate.shift == gate.scale && constant == 0) {
    if (function.op == Op::erf && cube == 0 && is_about(slope, kGeluErfSlope)) {
      return Affine{.x = apply(Op::gelu, x), .scale = 2 * gate.scale};
    }
    if (function.op == Op::tanh && is_about(slope, kGeluTanhSlope) && is_about(cube, kGeluTanhCube)) {
      return Affine{.x = apply(Op::gelu_tanh, x), .scale = 2 * gate.scale};
    }
  }

  // The Swishes are x f, with f of a straight line.
  if (gate.shift != 0 || cube != 0) return std::nullopt;
  if (function.op == Op::sigmoid && constant == 0) return Affine{.x = apply(Op::swish, x, slope), .scale = gate.scale};
  if (function.op == Op::hard_sigmoid) {
    const double offset = constant * function.alpha + function.beta;
    return Affine{.x = apply(Op::hard_swish, x, slope * function.alpha, offset), .scale = gate.scale};
  }
  const float ceiling = function.beta;
  if (function.op == Op::clamp && function.alpha == 0 && in_range(ceiling, kLowestCeiling, kHighestCeiling)) {
    return Affine{.x = apply(Op::hard_swish, x, slope / ceiling, constant / ceiling), .scale = gate.scale * ceiling};
  }
  return std::nullopt;
}

/// x times the gate, as a multiple of one operation on x.
std::optional<Affine> gated(Expr x, const Affine& gate) {
  const Instruction* function = single_instruction(gate.x.producer());
  if (!function || arity(function->op) != 1) return std::nullopt;
  const Expr argument = gate.x.producer()->in(kOnlyInput);

  // Mish is x tanh(softplus(x)).
  const Node* softplus = made_by(argument, Op::softplus);
  if (function->op == Op::tanh && gate.shift == 0 && softplus && softplus->in(kOnlyInput) == x) {
    return Affine{.x = apply(Op::mish, x), .scale = gate.scale};
  }
  const std::optional<Cubic> polynomial = polynomial_in(argument, x, kDeepestPolynomial);
  if (!polynomial) return std::nullopt;
  return gated_by_polynomial(x, gate, *function, *polynomial);
}

/// A Mul as a multiple of one activation. The gate may be on either side, and the other may be a multiple of x.
std::optional<Affine> activation_in(const Node& multiplication) {
  for (const size_t side : {BinaryInput::kLeft, BinaryInput::kRight}) {
    const Affine gate = strip_affine(multiplication.in(side));
    const Expr other = opposite_operand(multiplication, side);
    for (const Affine& factor : {Affine{.x = other}, strip_scales(other)}) {
      if (const std::optional<Affine> found = gated(factor.x, gate)) {
        return Affine{.x = found->x, .scale = found->scale * factor.scale};
      }
    }
  }
  return std::nullopt;
}

Expr scaled_unless_by_one(const Affine& multiple) {
  return is_about(multiple.scale, 1) ? multiple.x : multiple.x * multiple.scale;
}

/// `recognized` collects the activations that this pass has made.
Expr recognize_activation(const Node& node, std::vector<bool>& recognized) {
  Graph& graph = node.out().graph();
  // The factor that follows, as the 1/6 of HardSwish does, cancels the one that recognition left.
  const Affine outer = strip_scales(node.out());
  if (outer.x != node.out()) return contains(recognized, outer.x) ? scaled_unless_by_one(outer) : graph.absent();

  if (!made_by(node.out(), Op::mul)) return graph.absent();
  const std::optional<Affine> found = activation_in(node);
  if (!found) return graph.absent();
  recognized.resize(graph.value_count());
  recognized[found->x.id()] = true;
  return scaled_unless_by_one(*found);
}

}  // namespace

int recognize_activations(Graph& graph) {
  std::vector<bool> recognized;
  return graph.rewrite([&](const Node& node) { return recognize_activation(node, recognized); });
}

}  // namespace sennet::importer

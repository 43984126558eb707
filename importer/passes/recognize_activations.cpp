#include "passes/passes.h"
#include "passes/patterns.h"

// Swish, HardSwish, Mish and both GELUs are all x (a f(p(x)) + b), for a polynomial p. Matching that form, and not a
// list of nodes, finds them in whatever order an exporter multiplied.
namespace sennet::importer {
namespace {

/// Coefficients from the constant up.
using Cubic = std::array<double, 4>;

std::optional<Cubic> polynomial_in(Expr value, Expr x, int depth = 6) {
  if (value == x) return Cubic{0, 1};
  if (depth == 0) return std::nullopt;
  if (const std::optional<Affine> step = affine_step(value)) {
    std::optional<Cubic> p = polynomial_in(step->x, x, depth - 1);
    for (int i = 0; p && i < 4; ++i) (*p)[i] = (*p)[i] * step->scale + (i == 0 ? step->shift : 0);
    return p;
  }
  const Node *sum = made_by(value, Op::add), *node = sum ? sum : made_by(value, Op::mul);
  const std::optional<Cubic> a = node ? polynomial_in(node->in(0), x, depth - 1) : std::nullopt;
  const std::optional<Cubic> b = a ? polynomial_in(node->in(1), x, depth - 1) : std::nullopt;
  if (!b) return std::nullopt;
  Cubic result = {};
  for (int i = 0; i < 4; ++i) {
    if (sum) result[i] = (*a)[i] + (*b)[i];
    for (int j = 0; !sum && j < 4; ++j) {
      if (i + j < 4) result[i + j] += (*a)[i] * (*b)[j];
      if (i + j >= 4 && (*a)[i] * (*b)[j] != 0) return std::nullopt;
    }
  }
  return result;
}

/// x gate, as a multiple of one operation on x.
std::optional<Affine> gated(Expr x, const Affine& gate) {
  const Instruction* f = single_instruction(gate.x.producer());
  if (!f || arity(f->op) != 1) return std::nullopt;
  const Expr argument = gate.x.producer()->in(0);
  if (const Node* softplus = f->op == Op::tanh && gate.shift == 0 ? made_by(argument, Op::softplus) : nullptr;
      softplus && softplus->in(0) == x) {
    return Affine{apply(Op::mish, x), gate.scale};
  }
  const std::optional<Cubic> p = polynomial_in(argument, x);
  if (!p || (*p)[2] != 0) return std::nullopt;
  const auto [constant, slope, square, cube] = *p;
  if (gate.shift == gate.scale && constant == 0) {
    if (f->op == Op::erf && cube == 0 && is_about(slope, 0.707106781))
      return Affine{apply(Op::gelu, x), 2 * gate.scale};
    if (f->op == Op::tanh && is_about(slope, 0.797884561) && is_about(cube, 0.0356774081))
      return Affine{apply(Op::gelu_tanh, x), 2 * gate.scale};
  }
  if (gate.shift != 0 || cube != 0) return std::nullopt;
  if (f->op == Op::sigmoid && constant == 0) return Affine{apply(Op::swish, x, slope), gate.scale};
  if (f->op == Op::hard_sigmoid)
    return Affine{apply(Op::hard_swish, x, slope * f->alpha, constant * f->alpha + f->beta), gate.scale};
  if (f->op == Op::clamp && f->alpha == 0 && in_range(f->beta, 1e-3f, 1e3f)) {
    return Affine{apply(Op::hard_swish, x, slope / f->beta, constant / f->beta), gate.scale * f->beta};
  }
  return std::nullopt;
}

Expr scaled(Expr x, double scale) { return is_about(scale, 1) ? x : x * scale; }

}  // namespace

int recognize_activations(Graph& graph) {
  std::vector<bool> recognized;
  return graph.rewrite([&](const Node& node) {
    // The factor that follows, as the 1/6 of HardSwish does, cancels the one that recognition left.
    if (const Affine outer = strip_affine(node.out(), true); outer.x != node.out()) {
      return contains(recognized, outer.x) ? scaled(outer.x, outer.scale) : graph.absent();
    }
    for (size_t i = 0; made_by(node.out(), Op::mul) && i < 2; ++i) {
      const Affine gate = strip_affine(node.in(i)), factor = strip_affine(node.in(1 - i), true);
      for (const Affine& x : {Affine{node.in(1 - i)}, factor}) {
        const std::optional<Affine> found = gated(x.x, gate);
        if (!found) continue;
        recognized.resize(graph.value_count());
        recognized[found->x.id()] = true;
        return scaled(found->x, found->scale * x.scale);
      }
    }
    return graph.absent();
  });
}

}  // namespace sennet::importer

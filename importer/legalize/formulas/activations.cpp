#include "legalize/formulas/activations.h"

#include "legalize/shared.h"

namespace sennet::importer {
namespace {

/// An activation that an attribute may name.
struct KnownActivation {
  /// In lower case. Files use any case.
  std::string_view name;
  Op op;
  /// How many of alpha and beta the file may give.
  int parameters = 0;
  double alpha = 0;
  double beta = 0;
};

constexpr KnownActivation kKnownActivations[] = {
    {.name = "relu", .op = Op::clamp, .alpha = 0, .beta = kInfinity},
    {.name = "tanh", .op = Op::tanh},
    {.name = "sigmoid", .op = Op::sigmoid},
    {.name = "affine", .op = Op::affine, .parameters = 2, .alpha = 1, .beta = 0},
    {.name = "leakyrelu", .op = Op::leaky_relu, .parameters = 1, .alpha = 0.01},
    {.name = "thresholdedrelu", .op = Op::threshold, .parameters = 1, .alpha = 1},
    {.name = "scaledtanh", .op = Op::scaled_tanh, .parameters = 2, .alpha = 1, .beta = 1},
    {.name = "hardsigmoid", .op = Op::hard_sigmoid, .parameters = 2, .alpha = 0.2, .beta = 0.5},
    {.name = "elu", .op = Op::elu, .parameters = 1, .alpha = 1, .beta = 1},
    {.name = "softsign", .op = Op::softsign},
    {.name = "softplus", .op = Op::softplus},
    {.name = "clip", .op = Op::clamp, .parameters = 2, .alpha = -kInfinity, .beta = kInfinity},
    {.name = "hardswish", .op = Op::hard_swish, .parameters = 2, .alpha = 1.0 / 6, .beta = 0.5},
};

bool is_same_letter(char any_case, char lower_case) {
  constexpr char kLowerCaseBit = 'a' - 'A';
  return (any_case | kLowerCaseBit) == lower_case;
}

double take_front(std::vector<float>& given, double fallback) {
  if (given.empty()) return fallback;
  const double value = given.front();
  given.erase(given.begin());
  return value;
}

}  // namespace

Activation named_activation(Call& call, std::string_view name, std::vector<float>& alphas, std::vector<float>& betas) {
  if (name == "Selu") {
    // Only FusedGemm has it, with an attribute of its own.
    const double gamma = call.real("activation_gamma", kSeluGamma);
    return {.op = static_cast<int64_t>(Op::elu), .alpha = take_front(alphas, kSeluAlpha) * gamma, .beta = gamma};
  }
  for (const KnownActivation& known : kKnownActivations) {
    if (!std::ranges::equal(name, known.name, is_same_letter)) continue;
    return {
        .op = static_cast<int64_t>(known.op),
        .alpha = known.parameters > 0 ? take_front(alphas, known.alpha) : known.alpha,
        .beta = known.parameters > 1 ? take_front(betas, known.beta) : known.beta,
    };
  }
  call.refuse("unknown activation '{}'", name);
  return {};
}

Expr celu_of(Expr x, double alpha) {
  if (alpha > 0) return apply(Op::elu, x / alpha, alpha, alpha);
  return maximum(x, like(x, 0)) + minimum((apply(Op::exp, x / alpha) - 1) * alpha, like(x, 0));
}

Expr gemm_activation(Call& call, Expr x) {
  const std::string name = call.text("activation");
  if (name == "Celu") return celu_of(x, call.real("activation_alpha", 1));
  if (name == "ParametricSoftplus") {
    const Expr curve = apply(Op::softplus, x * call.real("activation_beta"));
    return curve * call.real("activation_alpha");
  }
  std::vector<float> alphas = call.reals("activation_alpha");
  std::vector<float> betas = call.reals("activation_beta");
  const Activation activation = named_activation(call, name, alphas, betas);
  return apply(static_cast<Op>(activation.op), x, activation.alpha, activation.beta);
}

}  // namespace sennet::importer

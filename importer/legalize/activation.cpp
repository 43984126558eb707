#include <limits>

#include "legalize/float64.h"
#include "legalize/operators.h"
#include "legalize/shared.h"

// Operators that map each element of one tensor.
namespace sennet::importer {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kSeluAlpha = 1.67326319217681884765625;
constexpr double kSeluGamma = 1.05070102214813232421875;

template <Op kOp>
void plain(Call& call) {
  call.out(apply(kOp, call.in(0)));
}

/// For operators that ONNX also allows on integers, where a float holds every result that matters.
template <Op kOp>
void through_float(Call& call) {
  call.out_as(0, apply(kOp, to_float(call.in(0))), call.declared(0));
}

void with_alpha(Call& call, Op op, double alpha, double beta = 0) {
  call.out(apply(op, call.in(0), call.real("alpha", alpha), beta));
}

template <Op kOp>
void to_whole(Call& call) {
  out_exact(call, 0, rounded_whole(kOp, exact_input(call, 0)));
}

void absolute(Call& call) {
  const Expr x = exact_input(call, 0);
  if (x.type() == DataType::float32) return call.out(apply(Op::abs, x));
  const bool has_sign = x.type() == DataType::float64 || is_signed_integer(x.type());
  out_exact(call, 0, has_sign ? maximum(0 - x, x) : x);
}

void negate(Call& call) {
  const Expr x = exact_input(call, 0);
  if (x.type() == DataType::float32) return call.out(apply(Op::neg, x));
  out_exact(call, 0, x.type() == DataType::float64 ? x * -1.0 : 0 - x);
}

void relu(Call& call) {
  const Expr x = exact_input(call, 0);
  out_exact(call, 0, x.type() == DataType::float32 ? apply(Op::clamp, x, 0, kInfinity) : maximum(x, like(x, 0)));
}

/// The largest finite number of a float type, as far as float32 can hold it.
double largest_finite(DataType type) {
  if (type == DataType::float16) return 65504;
  if (type == DataType::bfloat16) return 0x1.fep127;
  return type == DataType::float32 ? std::numeric_limits<float>::max() : kInfinity;
}

void clip(Call& call) {
  if (call.opset < 11 && call.input_count() == 1) {
    const double most = call.opset < 6 ? kInfinity : std::numeric_limits<float>::max();
    return call.out(apply(Op::clamp, call.in(0), call.real("min", -most), call.real("max", most)));
  }
  Expr x = exact_input(call, 0, {1, 2});
  // A bound that is left out is the end of the type's finite range, so it still stops an infinity.
  const auto bound = [&](int input, double sign) {
    if (call.has(input)) return exact_input(call, input, {0, 1, 2});
    if (x.type() == DataType::float64) return like(x, sign * std::numeric_limits<double>::max());
    return x.type() == DataType::float32 ? like(x, sign * largest_finite(call.declared(0))) : call.graph.absent();
  };
  const Expr low = bound(1, -1), high = bound(2, 1);
  if (x.type() == DataType::float32 && low.scalar() && high.scalar())
    return call.out(apply(Op::clamp, x, *low.scalar(), *high.scalar()));
  if (low) x = maximum(x, low);
  out_exact(call, 0, high ? minimum(x, high) : x);
}

void selu(Call& call) {
  const double alpha = call.real("alpha", call.opset < 6 ? 1.6732 : kSeluAlpha);
  const double gamma = call.real("gamma", call.opset < 6 ? 1.0507 : kSeluGamma);
  call.out(apply(Op::elu, call.in(0), alpha * gamma, gamma));
}

Expr celu_of(Expr x, double alpha) {
  if (alpha > 0) return apply(Op::elu, x / alpha, alpha, alpha);
  return maximum(x, like(x, 0)) + minimum((apply(Op::exp, x / alpha) - 1) * alpha, like(x, 0));
}

void prelu(Call& call) {
  const Expr x = call.in(0);
  Expr slope = call.in(1);
  if (call.opset < 7 && slope.rank() == 1 && x.rank() > 2) slope = per_channel(slope, x.rank());
  call.out(x.type() == DataType::float32 ? apply(Op::prelu, x, slope) : where(less(x, like(x, 0)), x * slope, x));
}

void shrink(Call& call) {
  const double bias = call.real("bias", 0), limit = call.real("lambd", 0.5);
  const Expr x = to_float(call.in(0));
  const Expr above = where(less(like(x, limit), x), x - bias, like(x, 0));
  call.out_as(0, where(less(x, like(x, -limit)), x + bias, above), call.declared(0));
}

void is_inf(Call& call) {
  const Expr x = exact_input(call, 0);
  // Nothing equals NaN.
  const auto matches = [&](const char* attribute, double value) {
    return equal(x, like(x, call.flag(attribute, true) ? value : std::numeric_limits<double>::quiet_NaN()));
  };
  const Expr negative = matches("detect_negative", -kInfinity);
  call.out(negative | matches("detect_positive", kInfinity));
}

constexpr OperatorDef kOperators[] = {
    {"Abs", 1, absolute},
    {"Acos", 7, plain<Op::acos>},
    {"Acosh", 9, plain<Op::acosh>},
    {"Affine", 0, [](Call& c) { with_alpha(c, Op::affine, 1, c.real("beta", 0)); }},
    {"Asin", 7, plain<Op::asin>},
    {"Asinh", 9, plain<Op::asinh>},
    {"Atan", 7, plain<Op::atan>, "See [the phase of a spectrum](#the-phase-of-a-spectrum)."},
    {"Atanh", 9, plain<Op::atanh>},
    {"Ceil", 1, to_whole<Op::ceil>},
    {"Celu", 12, [](Call& c) { c.out(celu_of(c.in(0), c.real("alpha", 1))); }},
    {"Clip", 1, clip},
    {"Cos", 7, plain<Op::cos>},
    {"Cosh", 9, plain<Op::cosh>},
    {"Elu", 1, [](Call& c) { with_alpha(c, Op::elu, 1, 1); }},
    {"Erf", 9, through_float<Op::erf>},
    {"Exp", 1, plain<Op::exp>},
    {"Floor", 1, to_whole<Op::floor>},
    {"Gelu", 20,
     [](Call& c) {
       c.out(apply(c.choice("approximate", {"none", "tanh"}) ? Op::gelu_tanh : Op::gelu, c.in(0)));
     }},
    {"HardSigmoid", 1, [](Call& c) { with_alpha(c, Op::hard_sigmoid, 0.2, c.real("beta", 0.5)); }},
    {"HardSwish", 14, [](Call& c) { c.out(apply(Op::hard_swish, c.in(0), 1.0 / 6, 0.5)); }},
    {"IsInf", 10, is_inf},
    {"IsNaN", 9, [](Call& c) { c.out(logical_not(equal(c.in(0), c.in(0)))); }},
    {"LeakyRelu", 1, [](Call& c) { with_alpha(c, Op::leaky_relu, 0.01); }},
    {"Log", 1, plain<Op::log>},
    {"Mish", 18, plain<Op::mish>},
    {"Neg", 1, negate},
    {"PRelu", 1, prelu, "Before opset 7, a vector of slopes runs along axis 1."},
    {"Reciprocal", 1, plain<Op::reciprocal>},
    {"Relu", 1, relu},
    {"Round", 11, to_whole<Op::round>},
    {"Selu", 1, selu},
    {"Shrink", 9, shrink, "Integers are computed in float32."},
    {"Sigmoid", 1, plain<Op::sigmoid>},
    {"Sign", 9, through_float<Op::sign>},
    {"Sin", 7, plain<Op::sin>},
    {"Sinh", 9, plain<Op::sinh>},
    {"Softplus", 1, plain<Op::softplus>},
    {"Softsign", 1, plain<Op::softsign>},
    {"Sqrt", 1, plain<Op::sqrt>},
    {"Swish", 24, [](Call& c) { with_alpha(c, Op::swish, 1); },
     "Also read at earlier opsets, as Barracuda's exporters wrote it."},
    {"Tan", 7, plain<Op::tan>},
    {"Tanh", 1, plain<Op::tanh>},
    {"ThresholdedRelu", 10, [](Call& c) { with_alpha(c, Op::threshold, 1); }},
    {"BiasGelu", 0, [](Call& c) { c.out(apply(Op::gelu, c.in(0) + c.in(1))); }, {}, kMicrosoft},
    {"FastGelu",
     0,
     [](Call& c) { c.out(apply(Op::gelu_tanh, c.has(1) ? c.in(0) + c.in(1) : c.in(0))); },
     {},
     kMicrosoft},
    {"Gelu", 0, plain<Op::gelu>, {}, kMicrosoft},
    {"QuickGelu", 0, [](Call& c) { with_alpha(c, Op::swish, 1.702); }, {}, kMicrosoft},
};

}  // namespace

std::span<const OperatorDef> activation_operators() { return kOperators; }

Activation named_activation(Call& call, std::string_view name, std::vector<float>& alphas, std::vector<float>& betas) {
  constexpr struct {
    std::string_view name;
    Op op;
    /// How many parameters the file may give.
    int parameters;
    double alpha, beta;
  } kNamed[] = {
      {"relu", Op::clamp, 0, 0, kInfinity},
      {"tanh", Op::tanh},
      {"sigmoid", Op::sigmoid},
      {"affine", Op::affine, 2, 1, 0},
      {"leakyrelu", Op::leaky_relu, 1, 0.01, 0},
      {"thresholdedrelu", Op::threshold, 1, 1, 0},
      {"scaledtanh", Op::scaled_tanh, 2, 1, 1},
      {"hardsigmoid", Op::hard_sigmoid, 2, 0.2, 0.5},
      {"elu", Op::elu, 1, 1, 1},
      {"softsign", Op::softsign},
      {"softplus", Op::softplus},
      {"clip", Op::clamp, 2, -kInfinity, kInfinity},
      {"hardswish", Op::hard_swish, 2, 1.0 / 6, 0.5},
  };
  const auto next = [](std::vector<float>& given, double fallback) {
    if (given.empty()) return fallback;
    const double value = given.front();
    given.erase(given.begin());
    return value;
  };
  if (name == "Selu") {
    // Only FusedGemm has it, with an attribute of its own.
    const double gamma = call.real("activation_gamma", kSeluGamma);
    return {static_cast<int64_t>(Op::elu), next(alphas, kSeluAlpha) * gamma, gamma};
  }
  for (const auto& known : kNamed) {
    if (!std::equal(name.begin(), name.end(), known.name.begin(), known.name.end(),
                    [](char a, char b) { return (a | 0x20) == b; }))
      continue;
    return {static_cast<int64_t>(known.op), known.parameters > 0 ? next(alphas, known.alpha) : known.alpha,
            known.parameters > 1 ? next(betas, known.beta) : known.beta};
  }
  call.refuse("unknown activation '{}'", name);
  return {};
}

Expr gemm_activation(Call& call, Expr x) {
  const std::string name = call.text("activation");
  if (name == "Celu") return celu_of(x, call.real("activation_alpha", 1));
  if (name == "ParametricSoftplus") {
    const Expr curve = apply(Op::softplus, x * call.real("activation_beta"));
    return curve * call.real("activation_alpha");
  }
  std::vector<float> alphas = call.reals("activation_alpha"), betas = call.reals("activation_beta");
  const Activation activation = named_activation(call, name, alphas, betas);
  return apply(static_cast<Op>(activation.op), x, activation.alpha, activation.beta);
}

}  // namespace sennet::importer

#include <limits>

#include "legalize/formulas/activations.h"
#include "legalize/formulas/float64.h"
#include "legalize/operators.h"
#include "legalize/shared.h"

// Operators that map each element of one tensor. Most are one instruction of an Elementwise layer, which passes fuse
// with their neighbours. Those that ONNX also defines on integers, or that stay in float64, have a second formula for
// that.
namespace sennet::importer {
namespace {

template <Op kOp>
void plain(Call& call) {
  call.out(apply(kOp, call.in(kFirstInput)));
}

/// For operators that ONNX also allows on integers, where a float holds every result that matters.
template <Op kOp>
void through_float(Call& call) {
  call.out_as(apply(kOp, to_float(call.in(kFirstInput))), call.declared(kFirstInput));
}

/// `alpha` is the default of the attribute of that name.
void with_alpha(Call& call, Op op, double alpha, double beta = 0) {
  call.out(apply(op, call.in(kFirstInput), call.real("alpha", alpha), beta));
}

template <Op kOp>
void to_whole(Call& call) {
  out_exact(call, rounded_whole(kOp, exact_input(call, kFirstInput)));
}

void absolute(Call& call) {
  const Expr x = exact_input(call, kFirstInput);
  if (x.type() == DataType::float32) {
    call.out(apply(Op::abs, x));
    return;
  }
  const bool has_sign = x.type() == DataType::float64 || is_signed_integer(x.type());
  out_exact(call, has_sign ? maximum(0 - x, x) : x);
}

void negate(Call& call) {
  const Expr x = exact_input(call, kFirstInput);
  if (x.type() == DataType::float32) {
    call.out(apply(Op::neg, x));
    return;
  }
  out_exact(call, x.type() == DataType::float64 ? x * -1.0 : 0 - x);
}

void signum(Call& call) {
  const Expr x = exact_input(call, kFirstInput);
  if (x.type() != DataType::float64) {
    through_float<Op::sign>(call);
    return;
  }
  // What is neither above nor below 0 is a zero or NaN, and so is its square.
  const Expr zero = like(x, 0);
  out_exact(call, where(less(zero, x), like(x, 1), where(less(x, zero), like(x, -1), x * x)));
}

void relu(Call& call) {
  const Expr x = exact_input(call, kFirstInput);
  out_exact(call, x.type() == DataType::float32 ? apply(Op::clamp, x, 0, kInfinity) : maximum(x, like(x, 0)));
}

/// The largest finite number of a float type, as far as float32 can hold it.
double largest_finite(DataType type) {
  if (type == DataType::float16) return 65504;
  if (type == DataType::bfloat16) return 0x1.fep127;
  return type == DataType::float32 ? std::numeric_limits<float>::max() : kInfinity;
}

/// Before opset 11 the bounds are attributes.
void clip_to_attributes(Call& call) {
  const double most = call.opset < 6 ? kInfinity : std::numeric_limits<float>::max();
  call.out(apply(Op::clamp, call.in(kFirstInput), call.real("min", -most), call.real("max", most)));
}

void clip(Call& call) {
  enum : uint8_t { kValues, kLow, kHigh };
  if (call.opset < 11 && call.input_count() == 1) {
    clip_to_attributes(call);
    return;
  }
  Expr x = exact_input(call, kValues, {kLow, kHigh});
  // A bound that is left out is the end of the type's finite range, so it still stops an infinity.
  const auto bound = [&](int input, double sign) {
    if (call.has(input)) return exact_input(call, input, {kValues, kLow, kHigh});
    if (x.type() == DataType::float64) return like(x, sign * std::numeric_limits<double>::max());
    return x.type() == DataType::float32 ? like(x, sign * largest_finite(call.declared(kValues))) : call.graph.absent();
  };
  const Expr low = bound(kLow, -1);
  const Expr high = bound(kHigh, 1);
  if (x.type() == DataType::float32 && low.scalar() && high.scalar()) {
    call.out(apply(Op::clamp, x, *low.scalar(), *high.scalar()));
    return;
  }
  if (low) x = maximum(x, low);
  if (high) x = minimum(x, high);
  out_exact(call, x);
}

void selu(Call& call) {
  // The first opsets gave the defaults with fewer digits.
  const double alpha = call.real("alpha", call.opset < 6 ? 1.6732 : kSeluAlpha);
  const double gamma = call.real("gamma", call.opset < 6 ? 1.0507 : kSeluGamma);
  call.out(apply(Op::elu, call.in(kFirstInput), alpha * gamma, gamma));
}

void prelu(Call& call) {
  enum : uint8_t { kValues, kSlope };
  const Expr x = call.in(kValues);
  Expr slope = call.in(kSlope);
  if (call.opset < 7 && slope.rank() == 1 && x.rank() > 2) slope = per_channel(slope, x.rank());
  call.out(x.type() == DataType::float32 ? apply(Op::prelu, x, slope) : where(less(x, like(x, 0)), x * slope, x));
}

/// Moves what lies beyond `lambd` towards 0 by `bias`, and makes the rest 0.
void shrink(Call& call) {
  const double bias = call.real("bias", 0);
  const double limit = call.real("lambd", 0.5);
  const Expr x = to_float(call.in(kFirstInput));

  const Expr is_above = less(like(x, limit), x);
  const Expr is_below = less(x, like(x, -limit));
  const Expr unless_below = where(is_above, x - bias, like(x, 0));
  call.out_as(where(is_below, x + bias, unless_below), call.declared(kFirstInput));
}

void is_inf(Call& call) {
  const Expr x = exact_input(call, kFirstInput);
  // Nothing equals NaN.
  const auto matches = [&](const char* attribute, double value) {
    return equal(x, like(x, call.flag(attribute, true) ? value : std::numeric_limits<double>::quiet_NaN()));
  };
  const Expr negative = matches("detect_negative", -kInfinity);
  call.out(negative | matches("detect_positive", kInfinity));
}

void is_nan(Call& call) {
  const Expr x = call.in(kFirstInput);
  call.out(logical_not(equal(x, x)));
}

void gelu(Call& call) {
  const Expr x = call.in(kFirstInput);
  const bool uses_tanh = call.choice("approximate", {"none", "tanh"}) == 1;
  call.out(apply(uses_tanh ? Op::gelu_tanh : Op::gelu, x));
}

void bias_gelu(Call& call) {
  enum : uint8_t { kValues, kBias };
  call.out(apply(Op::gelu, call.in(kValues) + call.in(kBias)));
}

void fast_gelu(Call& call) {
  enum : uint8_t { kValues, kBias };
  call.out(apply(Op::gelu_tanh, call.has(kBias) ? call.in(kValues) + call.in(kBias) : call.in(kValues)));
}

constexpr OperatorDef kOperators[] = {
    {"Abs", 1, absolute},
    {"Acos", 7, plain<Op::acos>},
    {"Acosh", 9, plain<Op::acosh>},
    {"Affine", 0, [](Call& call) { with_alpha(call, Op::affine, 1, call.real("beta", 0)); }},
    {"Asin", 7, plain<Op::asin>},
    {"Asinh", 9, plain<Op::asinh>},
    {"Atan", 7, plain<Op::atan>, "See [the phase of a spectrum](#the-phase-of-a-spectrum)."},
    {"Atanh", 9, plain<Op::atanh>},
    {"Ceil", 1, to_whole<Op::ceil>},
    {"Celu", 12, [](Call& call) { call.out(celu_of(call.in(kFirstInput), call.real("alpha", 1))); }},
    {"Clip", 1, clip},
    {"Cos", 7, plain<Op::cos>},
    {"Cosh", 9, plain<Op::cosh>},
    {"Elu", 1, [](Call& call) { with_alpha(call, Op::elu, 1, 1); }},
    {"Erf", 9, through_float<Op::erf>},
    {"Exp", 1, plain<Op::exp>},
    {"Floor", 1, to_whole<Op::floor>},
    {"Gelu", 20, gelu},
    {"HardSigmoid", 1, [](Call& call) { with_alpha(call, Op::hard_sigmoid, 0.2, call.real("beta", 0.5)); }},
    {"HardSwish", 14, [](Call& call) { call.out(apply(Op::hard_swish, call.in(kFirstInput), 1.0 / 6, 0.5)); }},
    {"IsInf", 10, is_inf},
    {"IsNaN", 9, is_nan},
    {"LeakyRelu", 1, [](Call& call) { with_alpha(call, Op::leaky_relu, 0.01); }},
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
    {"Sign", 9, signum},
    {"Sin", 7, plain<Op::sin>},
    {"Sinh", 9, plain<Op::sinh>},
    {"Softplus", 1, plain<Op::softplus>},
    {"Softsign", 1, plain<Op::softsign>},
    {"Sqrt", 1, plain<Op::sqrt>},
    {"Swish", 24, [](Call& call) { with_alpha(call, Op::swish, 1); },
     "Also read at earlier opsets, as Barracuda's exporters wrote it."},
    {"Tan", 7, plain<Op::tan>},
    {"Tanh", 1, plain<Op::tanh>},
    {"ThresholdedRelu", 10, [](Call& call) { with_alpha(call, Op::threshold, 1); }},
    {"BiasGelu", 0, bias_gelu, {}, kMicrosoft},
    {"FastGelu", 0, fast_gelu, {}, kMicrosoft},
    {"Gelu", 0, plain<Op::gelu>, {}, kMicrosoft},
    {"QuickGelu", 0, [](Call& call) { with_alpha(call, Op::swish, 1.702); }, {}, kMicrosoft},
};

}  // namespace

std::span<const OperatorDef> activation_operators() { return kOperators; }

}  // namespace sennet::importer

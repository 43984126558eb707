#include "operations.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace sennet::selftest {
namespace {

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double softplus(double x) { return x > 700 ? x : std::log1p(std::exp(x)); }
double hard_sigmoid(double x, double alpha, double beta) { return std::clamp(alpha * x + beta, 0.0, 1.0); }
double gelu_gate(double x) { return std::sqrt(2 / 3.14159265358979323846) * (x + 0.044715 * x * x * x); }

}  // namespace

double error_in_ulps(float got, double exact, double smallest_result) {
  if (std::isnan(got) && std::isnan(exact)) return 0;
  if (std::isinf(got) && got == static_cast<float>(exact)) return 0;
  // Runs flush denormals, and functions that go through e^x do so up to twice that far out.
  if (got == 0 && std::abs(exact) < 2 * FLT_MIN) return 0;
  if (!std::isfinite(got) || !std::isfinite(exact)) return INFINITY;
  return std::ldexp(std::abs(got - exact), 23 - std::ilogb(std::max({std::abs(exact), smallest_result, 1e-38})));
}

#define OPERATION(name, formula, ...)                                                                                 \
  {                                                                                                                   \
    kernels::Op::name, #name,                                                                                         \
        [](double a, [[maybe_unused]] double b, [[maybe_unused]] double c) -> double { return formula; }, __VA_ARGS__ \
  }

std::span<const Operation> operations() {
  constexpr double kExact = 0;
  constexpr double kRounded = 0.5;
  // Computed in double and then rounded.
  constexpr double kNearlyRounded = 0.501;
  static constexpr Operation kAll[] = {
      OPERATION(copy, a, kExact),
      OPERATION(abs, std::abs(a), kExact),
      OPERATION(neg, -a, kExact),
      OPERATION(sign, std::isnan(a) ? a : (a > 0) - (a < 0), kExact),
      OPERATION(floor, std::floor(a), kExact),
      OPERATION(ceil, std::ceil(a), kExact),
      OPERATION(round, std::nearbyint(a), kExact),
      OPERATION(sqrt, std::sqrt(a), kRounded),
      OPERATION(rsqrt, 1 / std::sqrt(a), 1.5),
      OPERATION(reciprocal, 1 / a, kRounded),
      OPERATION(exp, std::exp(a), 1.1),
      OPERATION(log, std::log(a), 1),
      OPERATION(sin, std::sin(a), 2.1),
      OPERATION(cos, std::cos(a), 2.1),
      OPERATION(tan, std::tan(a), kNearlyRounded),
      OPERATION(asin, std::asin(a), kNearlyRounded),
      OPERATION(acos, std::acos(a), kNearlyRounded),
      OPERATION(atan, std::atan(a), kNearlyRounded),
      OPERATION(sinh, std::sinh(a), kNearlyRounded),
      OPERATION(cosh, std::cosh(a), kNearlyRounded),
      OPERATION(tanh, std::tanh(a), 2.5),
      OPERATION(asinh, std::asinh(a), kNearlyRounded),
      OPERATION(acosh, a < 1 ? NAN : std::acosh(a), kNearlyRounded),  // musl gives numbers far below 1.
      OPERATION(atanh, std::atanh(a), kNearlyRounded),
      OPERATION(erf, std::erf(a), 1.4, 1e-30),
      OPERATION(sigmoid, sigmoid(a), 2.5),
      OPERATION(softplus, softplus(a), 2),
      OPERATION(softsign, a / (1 + std::abs(a)), 1.5),
      OPERATION(gelu, a * std::erfc(-a / std::sqrt(2.0)) / 2, 1.5, 1),
      OPERATION(gelu_tanh, a * sigmoid(2 * gelu_gate(a)), 3, 0.125),
      OPERATION(mish, a * std::tanh(softplus(a)), 4, 1e-28),
      OPERATION(clamp, std::clamp(a, b, c), kExact, 0, -1.5f, 6),
      OPERATION(leaky_relu, a < 0 ? a * b : a, kRounded, 0, 0.1f),
      OPERATION(elu, a < 0 ? b * std::expm1(a) : c * a, 2, 0, 1.7f, 1.05f),
      OPERATION(hard_sigmoid, hard_sigmoid(a, b, c), 1, 0.5, 0.2f, 0.5f),
      OPERATION(hard_swish, a * hard_sigmoid(a, b, c), 1.5, 0.5, 1 / 6.0f, 0.5f),
      OPERATION(swish, a * sigmoid(a * b), 2.2, 0.125, 1.702f),
      OPERATION(threshold, a > b ? a : 0, kExact, 0, 1),
      OPERATION(affine, a * b + c, 1, 4, 0.3f, -2),
      OPERATION(pow_fraction, std::pow(a, b), 8, 0.01, 0.75f, 0, 1000),
      OPERATION(scaled_tanh, b * std::tanh(c * a), 4, 1e-30, 1.7159f, 2 / 3.0f),
      OPERATION(add, a + b, kRounded),
      OPERATION(sub, a - b, kRounded),
      OPERATION(mul, a * b, kRounded),
      OPERATION(div, a / b, kRounded),
      OPERATION(max, std::isnan(a) || a > b ? a : b, kExact),
      OPERATION(min, std::isnan(a) || a < b ? a : b, kExact),
      OPERATION(pow, std::pow(a, b), kNearlyRounded),
      OPERATION(fmod, std::fmod(a, b), kExact),
      OPERATION(prelu, a < 0 ? a * b : a, kRounded),
      OPERATION(exp_difference, std::exp(double{static_cast<float>(a - b)}), 1.1),
      OPERATION(mul_add, a * b + c, 1, 16, 0, 0, 4),
      OPERATION(normalize, (a - b) * c, 1.5, 1e-10, 0, 0, 1e18f),
  };
  return kAll;
}

}  // namespace sennet::selftest

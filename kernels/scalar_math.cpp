#include "kernels/scalar_math.h"

#include <cmath>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <limits>

// Each function reduces its argument exactly, or nearly so, to a range where a short Taylor series is good to about
// 1e-15. Speed matters little here. std::floor, fmod, frexp and ldexp are exact, so they agree everywhere.
namespace sennet::kernels::scalar {
namespace {

constexpr double kLn2 = 0.693147180559945309417;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// 1 + z / 3 + z^2 / 5 + ..., for |z| below 0.04.
double odd_reciprocal_series(double z) {
  double sum = 0;
  for (const double term : {1. / 19, 1. / 17, 1. / 15, 1. / 13, 1. / 11, 1. / 9, 1. / 7, 1. / 5, 1. / 3, 1.}) {
    sum = sum * z + term;
  }
  return sum;
}

/// e^r - 1 for |r| below 0.35.
double small_expm1(double r) {
  double sum = 1;
  for (const double factor : {1. / 12, 1. / 11, 1. / 10, 1. / 9, 1. / 8, 1. / 7, 1. / 6, 1. / 5, 1. / 4, 1. / 3, .5}) {
    sum = 1 + sum * (r * factor);
  }
  return sum * r;
}

double log1p(double x) {
  if (!(std::fabs(x) < 0.25)) return log(1 + x);
  const double s = x / (2 + x);
  return 2 * s * odd_reciprocal_series(s * s);
}

double atan(double x) {
  if (std::fabs(x) > 1) return std::copysign(kPi / 2, x) - atan(1 / x);
  for (int halvings = 0; halvings < 2; ++halvings) x /= 1 + std::sqrt(1 + x * x);
  return 4 * x * odd_reciprocal_series(-x * x);
}

/// Of the angle r + quarter_turns pi / 2, for |r| up to pi / 4.
SineCosine rotated(double r, uint64_t quarter_turns) {
  double sine = 1;
  double cosine = 1;
  for (int n = 16; n > 0; n -= 2) {
    sine = 1 - sine * (r * r / (n * (n + 1)));
    cosine = 1 - cosine * (r * r / (n * (n - 1)));
  }
  sine *= r;
  switch (quarter_turns % 4) {
    case 0: return {sine, cosine};
    case 1: return {cosine, -sine};
    case 2: return {-sine, -cosine};
    default: return {-cosine, sine};
  }
}

/// Reduces any float exactly, by multiplying its mantissa with the 96 bits of 2 / pi that matter (Payne and Hanek).
SineCosine sine_cosine(float x) {
  if (!std::isfinite(x)) return {kNan, kNan};
  if (std::fabs(x) < 0.75f) return rotated(x, 0);
  constexpr uint32_t kTwoOverPi[] = {0,          0xa2f9836e, 0x4e441529, 0xfc2757d1,
                                     0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab};
  uint32_t bits = 0;
  std::memcpy(&bits, &x, sizeof bits);
  const uint64_t mantissa = (bits & 0x7fffff) | 0x800000;
  const uint32_t first_bit = (bits >> 23 & 0xff) - 120;
  const auto word = [&](uint32_t index) {
    const uint32_t* pair = kTwoOverPi + first_bit / 32 + index;
    return (uint64_t{pair[0]} << 32 | pair[1]) << first_bit % 32 >> 32;
  };
  // Quarter turns modulo 4, with 62 bits after the point.
  const uint64_t turns = (mantissa * word(0) << 32) + mantissa * word(1) + (mantissa * word(2) >> 32);
  const uint64_t nearest = (turns + (uint64_t{1} << 61)) >> 62;
  const auto rest = static_cast<double>(static_cast<int64_t>(turns - (nearest << 62)));
  const SineCosine result = rotated(rest * 0x1p-62 * (kPi / 2), nearest);
  return {x < 0 ? -result.sine : result.sine, result.cosine};
}

double evaluate_in_double(Op op, float a, float b) {
  const double x = a;
  const double size = std::fabs(x);
  switch (op) {
    case Op::sin: return sine_cosine(a).sine;
    case Op::cos: return sine_cosine(a).cosine;
    case Op::tan: {
      const SineCosine both = sine_cosine(a);
      return both.sine / both.cosine;
    }
    case Op::asin: return atan(x / std::sqrt((1 - x) * (1 + x)));
    case Op::acos: return 2 * atan(std::sqrt((1 - x) / (1 + x)));
    case Op::atan: return atan(x);
    case Op::sinh: return size < 0.3 ? (small_expm1(x) - small_expm1(-x)) / 2 : (exp(x) - exp(-x)) / 2;
    case Op::cosh: return (exp(x) + exp(-x)) / 2;
    case Op::asinh: return size == kInfinity ? x : std::copysign(log1p(size + x * x / (1 + std::sqrt(1 + x * x))), x);
    case Op::acosh: return x < 1 ? kNan : log1p(x - 1 + std::sqrt((x - 1) * (x + 1)));
    case Op::atanh: return (log1p(x) - log1p(-x)) / 2;
    case Op::pow: return pow(x, b);
    case Op::fmod: return std::fmod(x, double{b});
    default: return kNan;
  }
}

}  // namespace

double exp(double x) {
  if (std::isnan(x)) return x;
  if (std::fabs(x) > 700) return x > 0 ? kInfinity : 0;
  const double n = std::floor(x / kLn2 + 0.5);
  return std::ldexp(1 + small_expm1(x - n * kLn2), static_cast<int>(n));
}

double log(double x) {
  if (!(x > 0)) return x == 0 ? -kInfinity : kNan;
  if (x == kInfinity) return x;
  int n = 0;
  double m = std::frexp(x, &n);
  if (m < 0.7071) {
    m *= 2;
    --n;
  }
  const double s = (m - 1) / (m + 1);
  return n * kLn2 + 2 * s * odd_reciprocal_series(s * s);
}

double pow(double x, double y) {
  if (y == 0 || x == 1 || (x == -1 && std::isinf(y))) return 1;
  const bool whole = std::floor(y) == y;
  if (x < 0 && !whole && std::isfinite(x)) return kNan;
  if (whole && std::fabs(y) <= 64) {
    // Exact wherever the result fits a double.
    double product = 1;
    for (auto left = static_cast<int>(std::fabs(y)); left > 0; left /= 2) {
      if (left % 2 == 1) product *= x;
      x *= x;
    }
    return y < 0 ? 1 / product : product;
  }
  const double size = exp(y * log(std::fabs(x)));
  const bool odd = whole && std::floor(y / 2) != y / 2;
  return odd ? std::copysign(size, x) : size;
}

SineCosine sine_cosine_of_turns(double turns) {
  const double quarters = 4 * (turns - std::floor(turns));
  const double nearest = std::floor(quarters + 0.5);
  return rotated((quarters - nearest) * (kPi / 2), static_cast<uint64_t>(nearest));
}

float evaluate(Op op, float a, float b) { return static_cast<float>(evaluate_in_double(op, a, b)); }

}  // namespace sennet::kernels::scalar

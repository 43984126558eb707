#include "double_math.h"

#include <cmath>

#include "kernels/scalar_math.h"

// Estimates in double. All are made of four passes (exponential, logarithm, angle, sine and cosine), each of which
// reduces its argument to a range where a Taylor series is short. The loops are plain and have no branches, so the
// compiler vectorizes them. Only their errors matter, and not their bits: see map_in_double.cpp.
namespace sennet::kernels::SENNET_ISA {
namespace {

using scalar::kPi;

constexpr double kLn2 = 0.693147180559945309417;
constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();
/// Adding this rounds a small double to a whole number, which then sits in the low bits.
constexpr double kWholeShift = 0x1.8p52;
constexpr int kFractionBits = 52;
constexpr uint64_t kBias = 1023;

// A pass over the block, with the statements for element i.
#define SENNET_EACH(...) for_each_double(block, [&](int64_t i) SENNET_INLINE_LAMBDA { __VA_ARGS__; })

SENNET_INLINE double nearest_whole(double x) { return x + kWholeShift - kWholeShift; }

/// Coefficients from the lowest power up. Taking two at a time halves the chain of dependent instructions.
SENNET_INLINE double series(double, double only) { return only; }
SENNET_INLINE double series(double x, double first, double second) { return first + x * second; }
template <class... Rest>
SENNET_INLINE double series(double x, double first, double second, double third, Rest... rest) {
  return first + x * second + x * x * series(x, third, rest...);
}

/// t = e^t - subtracted, which keeps its digits near 0 if that is 1.
SENNET_KERNEL void exponentials(Doubles& block, double subtracted) {
  constexpr double kBeyondFloats = 200;
  for_each_double(block, [&](int64_t i) SENNET_INLINE_LAMBDA {
    const double raised = block.t[i] < -kBeyondFloats ? -kBeyondFloats : block.t[i];
    const double t = raised > kBeyondFloats ? kBeyondFloats : raised;
    const double shifted = t * (1 / kLn2) + kWholeShift;
    const double r = t - (shifted - kWholeShift) * kLn2;  // |r| <= ln(2) / 2
    const auto scale = same_bits<double>((same_bits<uint64_t>(shifted) + kBias) << kFractionBits);
    const double fraction =
        r * series(r, 1, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320, 1. / 362880, 1. / 3628800);
    block.t[i] = scale * fraction + (scale - subtracted);
  });
}

/// t = log(t + added), which keeps its digits near 0 if that is 1. For a sum that is positive and finite.
SENNET_KERNEL void logarithms(Doubles& block, double added) {
  constexpr uint64_t kBitsOfOne = kBias << kFractionBits;
  constexpr uint64_t kBitsOfRootHalf = 0x3fe6a09e667f3bcd;
  for_each_double(block, [&](int64_t i) SENNET_INLINE_LAMBDA {
    // The sum is 2^n (1 + f), with 1 + f from sqrt(1/2) to sqrt(2).
    const auto bits = same_bits<uint64_t>(block.t[i] + added);
    const uint64_t biased = (bits + kBitsOfOne - kBitsOfRootHalf) >> kFractionBits;
    const double n = same_bits<double>(same_bits<uint64_t>(kWholeShift) + biased - kBias) - kWholeShift;
    const double scaled = same_bits<double>(bits + kBitsOfOne - (biased << kFractionBits)) - 1;
    const double f = n == 0 ? block.t[i] + (added - 1) : scaled;
    // log(1 + f) = 2 atanh(s).
    const double s = f / (f + 2);
    const double sum = series(s * s, 2, 2. / 3, 2. / 5, 2. / 7, 2. / 9, 2. / 11, 2. / 13, 2. / 15, 2. / 17, 2. / 19);
    block.t[i] = n * kLn2 + s * sum;
  });
}

/// t = atan(t / u), where neither is negative.
SENNET_KERNEL void angles(Doubles& block) {
  constexpr double kTangentOfSixteenthTurn = 0.414213562373095;
  for_each_double(block, [&](int64_t i) SENNET_INLINE_LAMBDA {
    // From the nearest of the angles 0, pi / 4 and pi / 2.
    const double t = block.t[i];
    const double u = block.u[i];
    const double low = t > u ? u : t;
    const double high = t > u ? t : u;
    const double turned = low > kTangentOfSixteenthTurn * high ? 1 : 0;
    const double r = (low - turned * high) / (high + turned * low);
    const double sum = series(-r * r, 1, 1. / 3, 1. / 5, 1. / 7, 1. / 9, 1. / 11, 1. / 13, 1. / 15, 1. / 17, 1. / 19,
                              1. / 21, 1. / 23, 1. / 25, 1. / 27);
    const double angle = turned * (kPi / 4) + r * sum;
    block.t[i] = t > u ? kPi / 2 - angle : angle;
  });
}

/// t = sin(x) and u = cos(x).
SENNET_KERNEL void sines_and_cosines(Doubles& block) {
  constexpr double kMostQuarterTurns = 0x1p30;
  // Nearer than this to a quarter turn, the scalar functions' own error is no longer small enough.
  constexpr double kLeastRest = 0x1p-16;
  for_each_double(block, [&](int64_t i) SENNET_INLINE_LAMBDA {
    const double x = block.x[i];
    const double shifted = x * (2 / kPi) + kWholeShift;
    const double n = shifted - kWholeShift;
    // pi / 2 in three parts, the first two of which multiply exactly.
    const double rest = x - n * 0x1.921fb4p0 - n * 0x1.4442dp-24 - n * 0x1.8469898cc517p-48;
    const double least_rest = n == 0 ? 0 : kLeastRest;
    const double trusted = std::fabs(rest) >= least_rest ? rest : kUnknown;
    const double r = std::fabs(n) < kMostQuarterTurns ? trusted : kUnknown;
    const double z = -r * r;
    const double sine = r * series(z, 1, 1. / 6, 1. / 120, 1. / 5040, 1. / 362880, 1. / 39916800, 1. / 6227020800);
    const double cosine = series(z, 1, 1. / 2, 1. / 24, 1. / 720, 1. / 40320, 1. / 3628800, 1. / 479001600);
    // Bit 0 of the quadrant exchanges them, and bit 1 flips both signs.
    const auto quadrant = same_bits<uint64_t>(shifted);
    const uint64_t sign = quadrant >> 1 << 63;
    block.t[i] = same_bits<double>(same_bits<uint64_t>(quadrant & 1 ? cosine : sine) ^ sign);
    block.u[i] = same_bits<double>(same_bits<uint64_t>(quadrant & 1 ? -sine : cosine) ^ sign);
  });
}

SENNET_INLINE double other_side(double x) { return std::sqrt((1 - x) * (1 + x)); }

}  // namespace

void estimate_sin(Doubles& block) { sines_and_cosines(block); }

void estimate_cos(Doubles& block) {
  sines_and_cosines(block);
  SENNET_EACH(block.t[i] = block.u[i]);
}

void estimate_tan(Doubles& block) {
  sines_and_cosines(block);
  SENNET_EACH(block.t[i] /= block.u[i]);
}

void estimate_asin(Doubles& block) {
  SENNET_EACH(block.t[i] = std::fabs(block.x[i]); block.u[i] = other_side(block.x[i]));
  angles(block);
  SENNET_EACH(block.t[i] = std::copysign(block.t[i], block.x[i]));
}

void estimate_acos(Doubles& block) {
  SENNET_EACH(block.t[i] = other_side(block.x[i]); block.u[i] = std::fabs(block.x[i]));
  angles(block);
  SENNET_EACH(block.t[i] = block.x[i] < 0 ? kPi - block.t[i] : block.t[i]);
}

void estimate_atan(Doubles& block) {
  SENNET_EACH(block.t[i] = std::fabs(block.x[i]); block.u[i] = 1);
  angles(block);
  SENNET_EACH(block.t[i] = std::copysign(block.t[i], block.x[i]));
}

void estimate_sinh(Doubles& block) {
  SENNET_EACH(block.t[i] = std::fabs(block.x[i]));
  exponentials(block, 1);
  SENNET_EACH(block.t[i] = std::copysign((block.t[i] + block.t[i] / (block.t[i] + 1)) / 2, block.x[i]));
}

void estimate_cosh(Doubles& block) {
  SENNET_EACH(block.t[i] = block.x[i]);
  exponentials(block, 0);
  SENNET_EACH(block.t[i] = (block.t[i] + 1 / block.t[i]) / 2);
}

void estimate_asinh(Doubles& block) {
  SENNET_EACH(const double x = block.x[i]; block.t[i] = std::fabs(x) + x * x / (1 + std::sqrt(1 + x * x)));
  logarithms(block, 1);
  SENNET_EACH(block.t[i] = std::copysign(block.t[i], block.x[i]));
}

void estimate_acosh(Doubles& block) {
  SENNET_EACH(const double x = block.x[i]; block.t[i] = x - 1 + std::sqrt((x - 1) * (x + 1)));
  logarithms(block, 1);
  SENNET_EACH(const double t = block.t[i]; block.t[i] = block.x[i] >= 1 ? t : kUnknown);
}

void estimate_atanh(Doubles& block) {
  SENNET_EACH(const double size = std::fabs(block.x[i]); block.t[i] = 2 * size / (1 - size));
  logarithms(block, 1);
  SENNET_EACH(const double x = block.x[i]; const double t = std::copysign(block.t[i] / 2, x);
              block.t[i] = std::fabs(x) < 1 ? t : kUnknown);
}

void estimate_pow(Doubles& block) {
  // Its product with any exponent but 0 is beyond the range of floats.
  constexpr double kLogOfZero = -1e100;
  // From here on every float is even.
  constexpr double kEven = 0x1p24;
  SENNET_EACH(block.t[i] = std::fabs(block.x[i]));
  logarithms(block, 0);
  SENNET_EACH(const double t = block.t[i]; block.t[i] = block.y[i] * (block.x[i] == 0 ? kLogOfZero : t));
  exponentials(block, 0);
  for_each_double(block, [&](int64_t i) SENNET_INLINE_LAMBDA {
    const double x = block.x[i];
    const double y = std::fabs(block.y[i]) < kEven ? block.y[i] : kEven;
    const uint64_t sign_if_odd = same_bits<uint64_t>(y + kWholeShift) << 63 & same_bits<uint64_t>(x);
    const auto if_whole = same_bits<double>(same_bits<uint64_t>(block.t[i]) | sign_if_odd);
    const double otherwise = x < 0 ? kUnknown : block.t[i];
    block.t[i] = nearest_whole(y) == y ? if_whole : otherwise;
  });
}

void estimate_fmod(Doubles& block) {
  // Up to this quotient, its product with a float is exact, and so is the rest.
  constexpr double kMostQuotient = 0x1p28;
  for_each_double(block, [&](int64_t i) SENNET_INLINE_LAMBDA {
    const double dividend = std::fabs(block.x[i]);
    const double divisor = std::fabs(block.y[i]);
    const double quotient = dividend / divisor;
    const double rest = dividend - nearest_whole(quotient) * divisor;
    const double result = std::copysign(rest < 0 ? rest + divisor : rest, block.x[i]);
    block.t[i] = quotient < kMostQuotient ? result : kUnknown;
  });
}

#undef SENNET_EACH

}  // namespace sennet::kernels::SENNET_ISA

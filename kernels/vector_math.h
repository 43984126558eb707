#pragma once

#include "simd.h"

// Exponentials, logarithms and the activations made of them. Each reduces its argument to a short range, where a
// minimax polynomial fits it. They use only the primitives of simd.h, so a lane's result depends neither on its
// neighbours nor on the width of the vector. kernels/selftest/operations.cpp states the bound of each error.
namespace sennet::kernels::SENNET_ISA {

/// Adding this rounds a small float to a whole number, which then sits in the low bits.
inline constexpr float kRoundingShift = 0x1.8p23f;
inline constexpr float kLn2High = 0.693359375f;  // Few enough bits that a product with an exponent is exact.
inline constexpr float kLn2Low = -2.12194440e-4f;

inline constexpr float kLog2OfE = 1.44269504f;
/// A float's exponent starts at this bit, and is stored with this bias.
inline constexpr int kExponentShift = 23;
inline constexpr int kExponentBias = 127;

/// Coefficients from the highest power down.
template <class... Rest>
SENNET_INLINE Vec polynomial(Vec x, float first, Rest... rest) {
  Vec sum(first);
  ((sum = mul_add(sum, x, Vec(rest))), ...);
  return sum;
}

/// e^x = 2 half_scale (1 + fraction). Halving the scale leaves room for 2^128, and makes it 0 near underflow.
struct SplitExp {
  Vec half_scale;
  Vec fraction;
};

SENNET_INLINE SplitExp split_exp(Vec x) {
  // Beyond these, e^x is 0 or infinite in a float.
  constexpr float kUnderflows = -87.3f;
  constexpr float kOverflows = 88.75f;
  x = pick_between(x, Vec(kUnderflows), Vec(kOverflows));
  const Vec shift(kRoundingShift + (kExponentBias - 1));
  const Vec shifted = mul_add(x, Vec(kLog2OfE), shift);
  const Vec n = shifted - shift;
  const Vec r = mul_add(n, Vec(-kLn2Low), mul_add(n, Vec(-kLn2High), x));  // |r| <= ln(2) / 2
  const Vec tail = polynomial(r, 0.00139465544f, 0.00836664438f, 0.0416662805f, 0.16666542f, 0.5f);
  return {from_bits(to_bits(shifted) << kExponentShift), mul_add(r * r, tail, r)};
}

SENNET_INLINE Vec exp_of(Vec x) {
  const SplitExp e = split_exp(x);
  return e.half_scale * mul_add(e.fraction, Vec(2.0f), Vec(2.0f));
}

/// e^x - 1 for x below 88.
SENNET_INLINE Vec expm1_of(Vec x) {
  const SplitExp e = split_exp(x);
  const Vec scale = e.half_scale + e.half_scale;
  return mul_add(scale, e.fraction, scale - Vec(1.0f));
}

SENNET_INLINE Vec log_of(Vec x) {
  // x = 2^n m, with m from sqrt(1/2) to sqrt(2).
  constexpr int32_t kBitsOfRootHalf = 0x3f3504f3;
  const Bits n_bits = (to_bits(x) - Bits(kBitsOfRootHalf)) >> kExponentShift;
  const Vec f = from_bits(to_bits(x) - (n_bits << kExponentShift)) - Vec(1.0f);
  const Vec n = from_bits(n_bits + to_bits(Vec(kRoundingShift))) - Vec(kRoundingShift);
  // log(1 + f) = 2 atanh(s) = f - s (f - tail).
  const Vec s = divide(f, f + Vec(2.0f));
  const Vec z = s * s;
  const Vec tail = z * polynomial(z, 0.29874599f, 0.399774432f, 0.666667759f);
  const Vec finite = mul_add(n, Vec(kLn2High), mul_add(n, Vec(kLn2Low), mul_add(s, tail - f, f)));
  const Vec not_positive = xsimd::select(x == Vec(0.0f), Vec(-kInfinity), Vec(kNan));
  return xsimd::select(x > Vec(0.0f), xsimd::select(x < Vec(kInfinity), finite, x), not_positive);
}

SENNET_INLINE Vec sigmoid_of(Vec x) { return divide(Vec(1.0f), Vec(1.0f) + exp_of(negated(x))); }

SENNET_INLINE Vec tanh_of(Vec x) {
  constexpr float kRoundsToOne = 10.0f;
  const Vec a = pick_smaller(Vec(kRoundsToOne), magnitude(x));
  const Vec e = expm1_of(a + a);
  return flip_sign(divide(e, e + Vec(2.0f)), sign_bit(x));
}

SENNET_INLINE Vec erf_of(Vec x) {
  constexpr float kRoundsToOne = 4.0f;
  const Vec a = pick_smaller(Vec(kRoundsToOne), magnitude(x));
  const Vec below_one = polynomial(a * a, 7.88870166e-05f, -0.000802070601f, 0.00518951844f, -0.026854435f,
                                   0.112835996f, -0.37612626f, 0.128379166f);
  const Vec log_erfc = polynomial(a - Vec(1.0f), -1.80479528e-05f, 0.000268130214f, -0.00196581543f, 0.0100007318f,
                                  -0.0415420458f, -0.843111455f, -2.63896728f, -1.84960556f);
  return flip_sign(xsimd::select(a < Vec(1.0f), mul_add(a, below_one, a), Vec(1.0f) - exp_of(log_erfc)), sign_bit(x));
}

SENNET_INLINE Vec gelu_of(Vec x) {
  // The normal distribution's tail beyond |x| is 2^t. The fit ends at 6.5, from where t keeps falling.
  const Vec fit = polynomial(magnitude(x), -2.33491915e-06f, 3.37374804e-05f, -0.000161292352f, -0.000191706858f,
                             0.00712686917f, -0.0525336154f, -0.459198266f, -1.151106f, -1.0f);
  const Vec t = pick_larger(Vec(float{-kExponentBias}), fit);
  const Vec shift(kRoundingShift + kExponentBias);
  const Vec shifted = t + shift;
  const Vec whole_power = from_bits(to_bits(shifted) << kExponentShift);
  const Vec fraction = t - (shifted - shift);
  const Vec tail = whole_power * polynomial(fraction, 0.00132647424f, 0.00967151765f, 0.0555073358f, 0.240222424f,
                                            0.693147004f, 1.0f);
  return flushed(x * xsimd::select(x < Vec(0.0f), flushed(tail), Vec(1.0f) - tail));
}

SENNET_INLINE Vec softplus_of(Vec x) {
  const Vec e = exp_of(negated(magnitude(x)));
  const Vec rounded = Vec(1.0f) + e;
  // The last term puts back what the sum rounded away, which is all of a small e.
  return pick_larger(Vec(0.0f), x) + (log_of(rounded) + divide(e - (rounded - Vec(1.0f)), rounded));
}

SENNET_INLINE Vec mish_of(Vec x) {
  // tanh(log(1 + e)) = n / (n + 2), with n = e (e + 2).
  constexpr float kRoundsToOne = 20.0f;  // And e^2 is still finite.
  const Vec e = exp_of(pick_smaller(Vec(kRoundsToOne), x));
  const Vec n = e * (e + Vec(2.0f));
  return x * divide(n, n + Vec(2.0f));
}

/// The largest magnitude that sine_of reduces accurately.
inline constexpr float kSineRange = 8192.0f;

/// sin(x + quarter_turns pi / 2).
SENNET_INLINE Vec sine_of(Vec x, int quarter_turns) {
  constexpr float kTwoOverPi = 0.636619772f;
  const Vec shifted = mul_add(x, Vec(kTwoOverPi), Vec(kRoundingShift));
  const Vec n = shifted - Vec(kRoundingShift);
  Vec r = mul_add(n, Vec(-0x1.92p0f), x);  // pi / 2 in four parts, the first three of which multiply exactly.
  r = mul_add(n, Vec(-0x1.fb4p-12f), r);
  r = mul_add(n, Vec(-0x1.444p-24f), r);
  r = mul_add(n, Vec(-0x1.68c234p-39f), r);
  const Vec z = r * r;
  const Vec sine = mul_add(r * z, polynomial(z, -0.000195108383f, 0.00833213143f, -0.166666538f), r);
  const Vec cosine = polynomial(z, 2.4431205e-05f, -0.0013887306f, 0.0416666456f, -0.5f, 1.0f);
  // Bit 0 of the quadrant chooses the cosine, and bit 1 flips the sign.
  const Bits quadrant = to_bits(shifted) + Bits(quarter_turns);
  const Vec two_if_odd = from_bits((quadrant & Bits(1)) << 30);
  return flip_sign(xsimd::select(two_if_odd > Vec(1.0f), cosine, sine), sign_bit(from_bits(quadrant << 30)));
}

}  // namespace sennet::kernels::SENNET_ISA

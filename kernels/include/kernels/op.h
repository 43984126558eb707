#pragma once

#include <cstdint>

namespace sennet::kernels {

/// An element-wise float operation on operands a, b and c, with constants alpha and beta.
/// Assets store these numbers: append only, and keep each arity in its range.
enum class Op : uint8_t {
  copy = 0,
  abs,
  neg,
  sign,
  floor,
  ceil,
  round,  ///< Ties go to even.
  sqrt,
  rsqrt,
  reciprocal,
  exp,
  log,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  erf,
  sigmoid,
  softplus,
  softsign,
  gelu,
  gelu_tanh,
  mish,
  clamp,         ///< min(max(a, alpha), beta)
  leaky_relu,    ///< a < 0 ? alpha a : a
  elu,           ///< a < 0 ? alpha (e^a - 1) : beta a
  hard_sigmoid,  ///< alpha a + beta, clamped to [0, 1]
  hard_swish,    ///< a hard_sigmoid(a)
  swish,         ///< a sigmoid(alpha a)
  threshold,     ///< a > alpha ? a : 0
  affine,        ///< alpha a + beta
  pow_fraction,  ///< a^alpha, where alpha is finite and not whole
  scaled_tanh,   ///< alpha tanh(beta a)
  end_of_unary,

  add = 128,
  sub,
  mul,
  div,
  max,
  min,
  pow,
  fmod,
  prelu,           ///< a < 0 ? a b : a
  exp_difference,  ///< e^(a - b)
  end_of_binary,

  mul_add = 192,  ///< a b + c
  normalize,      ///< (a - b) c
  end_of_ternary,
};

// Each Op by name. The switch in map.cpp does not compile if one is missing.
// clang-format off
#define SENNET_OPERATIONS(X)                                                                                         \
  X(copy) X(abs) X(neg) X(sign) X(floor) X(ceil) X(round) X(sqrt) X(rsqrt) X(reciprocal) X(exp) X(log) X(sin)        \
  X(cos) X(tan) X(asin) X(acos) X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(erf) X(sigmoid)         \
  X(softplus) X(softsign) X(gelu) X(gelu_tanh) X(mish) X(clamp) X(leaky_relu) X(elu) X(hard_sigmoid) X(hard_swish)   \
  X(swish) X(threshold) X(affine) X(pow_fraction) X(scaled_tanh) X(add) X(sub) X(mul) X(div) X(max) X(min) X(pow)    \
  X(fmod) X(prelu) X(exp_difference) X(mul_add) X(normalize)
// clang-format on

/// The number of operands, or 0 for a number that is no operation.
constexpr int arity(Op op) {
  if (op < Op::end_of_unary) return 1;
  if (op >= Op::add && op < Op::end_of_binary) return 2;
  if (op >= Op::mul_add && op < Op::end_of_ternary) return 3;
  return 0;
}

}  // namespace sennet::kernels

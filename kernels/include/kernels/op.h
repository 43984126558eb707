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

/// The number of operands, or 0 for a number that is no operation.
constexpr int arity(Op op) {
  if (op < Op::end_of_unary) return 1;
  if (op >= Op::add && op < Op::end_of_binary) return 2;
  if (op >= Op::mul_add && op < Op::end_of_ternary) return 3;
  return 0;
}

}  // namespace sennet::kernels

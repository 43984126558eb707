#pragma once

#include <span>

#include "kernels/op.h"

namespace sennet::selftest {

/// What an element-wise operation should give, from the C library in double, and how close the kernels come.
struct Operation {
  kernels::Op op;
  const char* name;
  /// With one operand, b and c are alpha and beta.
  double (*exact)(double a, double b, double c);
  /// The largest error in units of the last place. 0.5 is correctly rounded.
  double ulps = 0.5;
  /// A result below this is measured in the last place of this, which makes its bound an absolute one.
  double smallest_result = 0;
  float alpha = 0, beta = 0;
  /// The bound holds for operands up to this size.
  float largest_operand = 3.4e38f;
};

/// How far `got` lies from `exact`, in units of the last place.
double error_in_ulps(float got, double exact, double smallest_result);

/// One for each Op, in order.
std::span<const Operation> operations();

}  // namespace sennet::selftest

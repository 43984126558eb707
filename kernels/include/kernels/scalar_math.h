#pragma once

#include "kernels/op.h"

// Mathematics in double for tables and rare operators. The C library's functions differ between platforms; these use
// only + - * / and sqrt, and are accurate well beyond a float.
namespace sennet::kernels::scalar {

inline constexpr double kPi = 3.14159265358979323846;

struct SineCosine {
  double sine, cosine;
};

double exp(double x);
double log(double x);
/// With the special cases of C's pow.
double pow(double x, double y);
/// Of the angle 2 pi `turns`. Exact at quarter turns.
SineCosine sine_cosine_of_turns(double turns);

/// One of sin, cos, tan, asin, acos, atan, sinh, cosh, asinh, acosh, atanh, pow and fmod.
float evaluate(Op op, float a, float b);

}  // namespace sennet::kernels::scalar

#pragma once

#include "kernels/kernels.h"
#include "plain_loops.h"
#include "simd.h"

namespace sennet::kernels::SENNET_ISA {

/// Operands and results of a function that is computed in double. Each pass goes over all of them, so that the long
/// chains of dependent instructions overlap.
struct alignas(sizeof(Vec)) Doubles {
  static constexpr int kMost = 64;

  double x[kMost];
  double y[kMost];
  /// The argument and then the result of each pass.
  double t[kMost];
  /// The second argument or result of a pass that has one.
  double u[kMost];
  /// How many vectors of floats they hold.
  int vectors;
};

/// Sets each t to the function of x, or of x and y, within a relative error of 2^-38, or else to NaN. It need not
/// handle operands that are not finite. A result beyond the range of floats need only be beyond it too.
using Estimate = void (*)(Doubles&);

void estimate_sin(Doubles& block);
void estimate_cos(Doubles& block);
void estimate_tan(Doubles& block);
void estimate_asin(Doubles& block);
void estimate_acos(Doubles& block);
void estimate_atan(Doubles& block);
void estimate_sinh(Doubles& block);
void estimate_cosh(Doubles& block);
void estimate_asinh(Doubles& block);
void estimate_acosh(Doubles& block);
void estimate_atanh(Doubles& block);
void estimate_pow(Doubles& block);
void estimate_fmod(Doubles& block);

/// Gives the bits of scalar::evaluate, which it calls only where the estimate leaves a doubt about them.
void map_in_double(const Map& call, Estimate estimate);

/// Calls body(i) for each element, in a loop whose length the compiler knows to be whole vectors.
template <class Body>
SENNET_INLINE void for_each_double(const Doubles& block, Body body) {
  const int64_t count = int64_t{block.vectors} * kLanes;
  SENNET_ROLLED
  for (int64_t i = 0; i < count; ++i) body(i);
}

}  // namespace sennet::kernels::SENNET_ISA

#pragma once

#include <string>

#include "sennet/tensor.h"

namespace sennet::tool {

/// How far a tensor lies from a reference.
struct Deviation {
  /// Of one element. Infinite if the types or shapes differ, or if only one side is NaN.
  double largest_error = 0;
  /// The reference's largest magnitude, without infinities and the huge values that stand for them in masks.
  double scale = 0;
};

Deviation deviation(const TensorView& got, const TensorView& reference);
/// "0.0012, where values reach 3.5".
std::string deviation_text(const Deviation& deviation);

}  // namespace sennet::tool

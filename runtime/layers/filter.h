#pragma once

#include <cmath>

#include "layers/params.h"

namespace sennet::runtime {

/// The weight of a sample at that distance: a triangle, or Keys' cubic with parameter `a`.
inline double filter_weight(ResizeParams::Filter filter, double distance, double a) {
  const double d = std::fabs(distance);
  if (filter != ResizeParams::cubic) return d < 1 ? 1 - d : 0;
  if (d <= 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
}

}  // namespace sennet::runtime

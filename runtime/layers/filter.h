#pragma once

#include <cmath>

#include "layers/params.h"

// The interpolation filters that Resize and GridSample share.
namespace sennet::runtime {

/// The weight of a sample that lies `offset` pixels away: a triangle that reaches one pixel to each side, or Keys'
/// cubic with parameter `a`, which reaches two.
inline double filter_weight(ResizeParams::Filter filter, double offset, double a) {
  const double x = std::fabs(offset);
  if (filter != ResizeParams::cubic) return x < 1 ? 1 - x : 0;
  if (x <= 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? a * (((x - 5) * x + 8) * x - 4) : 0;
}

}  // namespace sennet::runtime

#include "tool/accuracy/deviation.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "tool/tensors.h"

namespace sennet::tool {

Deviation deviation(const TensorView& got, const TensorView& reference) {
  const std::vector<double> expected = to_doubles(reference);
  const double scale = largest_magnitude(expected);
  if (got.type != reference.type || got.shape != reference.shape) return {.largest_error = HUGE_VAL, .scale = scale};

  const std::vector<double> values = to_doubles(got);
  double largest_error = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    if (is_same_number(values[i], expected[i])) continue;
    const double error = std::abs(values[i] - expected[i]);
    largest_error = std::max(largest_error, std::isnan(error) ? HUGE_VAL : error);
  }
  return {.largest_error = largest_error, .scale = scale};
}

std::string deviation_text(const Deviation& deviation) {
  char text[64];
  std::snprintf(text, sizeof text, "%.3g, where values reach %.3g", deviation.largest_error, deviation.scale);
  return text;
}

}  // namespace sennet::tool

#include "tool/deviation.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "tool/failure.h"

namespace sennet::tool {

Deviation deviation(const TensorView& got, const TensorView& reference) {
  const bool comparable = got.type == reference.type && got.shape == reference.shape;
  const std::vector<double> values = to_doubles(got);
  const std::vector<double> expected = to_doubles(reference);
  Deviation result = {comparable ? 0 : HUGE_VAL};
  for (size_t i = 0; i < expected.size(); ++i) {
    if (std::abs(expected[i]) < 1e30) result.scale = std::max(result.scale, std::abs(expected[i]));
    if (!comparable || values[i] == expected[i] || (std::isnan(values[i]) && std::isnan(expected[i]))) continue;
    const double error = std::abs(values[i] - expected[i]);
    result.largest_error = std::max(result.largest_error, std::isnan(error) ? HUGE_VAL : error);
  }
  return result;
}

std::string deviation_text(const Deviation& deviation) {
  char text[64];
  std::snprintf(text, sizeof text, "%.3g, where values reach %.3g", deviation.largest_error, deviation.scale);
  return text;
}

Worker run_with(const Model& model, const Inputs& inputs, Worker worker) {
  inputs.bind(worker, model);
  check(worker.run());
  return worker;
}

}  // namespace sennet::tool

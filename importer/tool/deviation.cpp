#include "tool/deviation.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>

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

Worker run_with(const Model& model, const Model& owner, const Inputs& inputs, Worker worker) {
  std::map<std::string_view, TensorView> given;
  for (int index = 0; index < owner.input_count(); ++index) given[owner.input(index).name] = inputs[index].view();
  // State comes last, since the other inputs decide the batch.
  for (const bool state : {false, true}) {
    for (int index = 0; index < model.input_count(); ++index) {
      const TensorInfo input = model.input(index);
      if (input.is_state == state && given[input.name]) check(worker.set_input(index, given[input.name]));
    }
  }
  check(worker.run());
  return worker;
}

}  // namespace sennet::tool

#include "passes/shared/samples.h"

#include <cmath>
#include <numeric>

namespace sennet::importer {

std::vector<float> sample_of(const Expr& value, int64_t most) {
  if (value.value().kind != Value::constant || value.type() != DataType::float32) return {};
  const int64_t count = value.count().factor;
  // A step that shared a factor with a row's length or a window's taps would keep to few of them.
  int64_t step = std::max<int64_t>(count / most, 1);
  while (std::gcd(step, count) != 1) ++step;
  std::vector<float> sample;
  for (int64_t index = 0; index < count; index += step) {
    std::memcpy(&sample.emplace_back(), value.value().data.get() + index * sizeof(float), sizeof(float));
  }
  return sample;
}

double largest_magnitude(const std::vector<float>& numbers) {
  double largest = 0;
  for (const float number : numbers) largest = std::max<double>(largest, std::fabs(number));
  return largest;
}

Expr plain_weights(const Node& layer) {
  const Node* pack = layer.in(ProductInput::kWeights).made_by(LayerType::Pack);
  return pack ? pack->in(PackInput::kWeights) : layer.in(ProductInput::kWeights);
}

}  // namespace sennet::importer

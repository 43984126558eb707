#include "passes/shared/samples.h"

#include <cmath>

namespace sennet::importer {
namespace {

/// Enough to tell the signs and the size of trained weights, which are much alike.
constexpr int64_t kSampledElements = 256;

}  // namespace

std::vector<float> sample_of(const Expr& value) {
  if (value.value().kind != Value::constant || value.type() != DataType::float32) return {};
  const int64_t count = value.count().factor;
  const int64_t step = (count / kSampledElements) | 1;  // An even one would keep to few columns.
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

#include "graph/build_quantized_product.h"

#include <cmath>

namespace sennet::importer {
namespace {

/// Up to this many outputs for each channel, repeating the channels is cheaper than a nearly empty panel for each.
constexpr int64_t kMostRepeatedChannels = 8;

std::span<const int8_t> int8_elements(Expr constant) {
  const TensorView tensor = constant.constant();
  return {static_cast<const int8_t*>(tensor.data), tensor ? static_cast<size_t>(tensor.shape.count()) : 0};
}

bool is_all_zeros(Expr x) {
  const std::optional<std::vector<double>> numbers = x.reals();
  return numbers && std::all_of(numbers->begin(), numbers->end(), [](double number) { return number == 0; });
}

/// As int8, and with an absent zero point where there need be none.
Levels signed_weights(const Levels& weights) {
  if (const Expr centered = centered_weights(weights)) return {centered, centered.graph().absent()};
  const Levels moved = as_int8(weights);
  return {moved.values, is_all_zeros(moved.zero) ? moved.zero.graph().absent() : moved.zero};
}

bool sum_fits(Dim terms, const Levels& weights, Expr bias) {
  if (!terms.known() || !in_range(terms.factor, 1, kMostQuantizedDepth)) return false;
  double largest_bias = 0;
  for (const double number : bias.reals().value_or(std::vector<double>())) {
    largest_bias = std::max(largest_bias, std::abs(number));
  }
  const double largest_weight = weights.zero ? UINT8_MAX : -INT8_MIN;
  return static_cast<double>(terms.factor) * UINT8_MAX * largest_weight + largest_bias <= INT32_MAX;
}

/// `weights.values` is [..., taps, depth, columns], and `outputs` lists the size of the result's last axis.
Expr add_product(LayerType type, const Levels& values, const Levels& weights, Expr bias, Expr outputs,
                 QuantizedProductParams params) {
  Graph& graph = values.values.graph();
  params.stages.type = static_cast<int64_t>(DataType::int32);
  if (weights.values.is_constant()) {
    const std::span<const int8_t> stored = int8_elements(weights.values);
    params.symmetric_weights = !stored.empty() && !std::memchr(stored.data(), INT8_MIN, stored.size());
  }
  Operation product = quantized_operation(type, as_uint8(values), QuantizedInput::kPanels);
  product.params = numbers(params);

  const std::vector<Expr> packed = graph.add({LayerType::QuantizedPack, {weights.values}}, 2);
  product.inputs[QuantizedInput::kPanels] = packed[QuantizedPackOutput::kPanels];
  product.inputs[QuantizedInput::kColumnSums] = packed[QuantizedPackOutput::kColumnSums];
  if (bias && !is_all_zeros(bias)) product.inputs[QuantizedInput::kBias] = bias;
  if (weights.zero) {
    product.inputs[QuantizedInput::kWeightZeros] = expand(cast(reshape(weights.zero, {-1}), DataType::int32), outputs);
    graph.bake(product.inputs[QuantizedInput::kWeightZeros]);
  }
  return graph.add(product);
}

/// Whether it is one number, or one for each index of that axis of the weights, counted from the end.
bool varies_only_along(Expr zero, Expr weights, int64_t axis) {
  if (zero.count() == 1) return true;
  return zero.rank() >= -axis && zero.count() == weights.size(axis) && zero.size(axis) == weights.size(axis);
}

}  // namespace

Operation quantized_operation(LayerType type, const Levels& values, size_t last_input) {
  Operation operation = {.type = type, .inputs = std::vector(last_input + 1, values.values.graph().absent())};
  operation.inputs[QuantizedInput::kValues] = values.values;
  operation.inputs[QuantizedInput::kZero] = values.zero;
  return operation;
}

Expr centered_weights(const Levels& weights) {
  Graph& graph = weights.values.graph();
  if (!weights.values.is_constant()) return graph.absent();
  const Levels moved = as_int8(weights);
  if (is_all_zeros(moved.zero)) return moved.values;
  const std::optional<double> zero = moved.zero.scalar();
  const std::span<const int8_t> levels = int8_elements(moved.values);
  if (!zero || levels.empty()) return graph.absent();
  const auto [lowest, highest] = std::minmax_element(levels.begin(), levels.end());
  return *lowest - *zero >= INT8_MIN && *highest - *zero <= INT8_MAX ? moved.values - *zero : graph.absent();
}

Expr integer_convolution(const Levels& image, const Levels& weights, Expr bias, const Window& window, int64_t groups) {
  Graph& graph = image.values.graph();
  const int rank = static_cast<int>(window.rank) + 2;
  if (weights.values.rank() != rank || !weights.values.shape().known() || image.zero.count() != 1)
    return graph.absent();
  const Shape shape = weights.values.shape().to_shape();
  const int64_t outputs = shape[0];
  const int64_t inputs = shape[1];
  if (shape.count() <= 0 || groups < 1 || outputs % groups != 0) return graph.absent();
  if (!varies_only_along(weights.zero, weights.values, -rank)) return graph.absent();
  Levels filters = signed_weights(weights);
  if (!sum_fits(shape.count() / outputs, filters, bias)) return graph.absent();

  QuantizedProductParams params = {.window = window};
  std::copy(shape.begin() + 2, shape.end(), params.taps);
  const int64_t repeats = outputs / groups;
  params.depthwise = groups > 1 && inputs == 1 &&
                     (repeats == 1 || (repeats <= kMostRepeatedChannels && image.values.size(-1) == groups));
  Levels source = image;
  if (params.depthwise) {
    if (repeats > 1)
      source.values = gather(image.values, iota(graph.scalar_int(outputs)) / static_cast<double>(repeats), -1);
    filters.values = transpose(reshape(filters.values, {1, outputs, -1, shape[rank - 1]}), {0, 3, 2, 1});
  } else {
    filters.values = transpose(reshape(filters.values, {groups, repeats, inputs, -1}), {0, 3, 2, 1});
  }
  return add_product(LayerType::QuantizedConv, source, filters, bias, graph.ints({outputs}), params);
}

Expr integer_matmul(const Levels& a, const Levels& b, Expr bias) {
  Graph& graph = a.values.graph();
  const int stacked = b.values.rank() - 2;
  // Packing adds two axes.
  if (a.values.rank() < 1 || !in_range(stacked, 0, kMaxRank - 4) || a.zero.count() != 1) return graph.absent();
  if (stacked > 0 && Dims().append(a.values.shape(), 0, std::max(a.values.rank() - 2, 0)) !=
                         Dims().append(b.values.shape(), 0, stacked)) {
    return graph.absent();
  }
  // The layer knows the depth only to the nearest word, so it cannot tell that they differ.
  if (a.values.size(-1) != b.values.size(-2) || !varies_only_along(b.zero, b.values, -1)) return graph.absent();
  Levels weights = signed_weights(b);
  if (!sum_fits(b.values.size(-2), weights, bias)) return graph.absent();
  weights.values = unsqueeze(weights.values, {stacked});
  return add_product(LayerType::QuantizedDense, a, weights, bias, shape_of(b.values, -1), {});
}

}  // namespace sennet::importer

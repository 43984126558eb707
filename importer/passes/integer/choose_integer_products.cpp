#include <cmath>

#include "passes/integer/dequantized.h"
#include "passes/integer/integer.h"
#include "passes/shared/phases.h"
#include "passes/shared/weights.h"

// Scales that do not vary along a sum come out of it. What is left is a sum of products of steps, which is exact in
// int32 and so at least as close to the real result as the float layer was.
namespace sennet::importer {
namespace {

/// A bias was rounded twice on its way from an int32: as a float32, and in its product with the scale. The scale may
/// have been rounded too.
constexpr double kBiasRoundingError = 0x1p-22;
/// A larger bias stays a float, so that it leaves the sum its room in an int32.
constexpr double kLargestIntegerBias = 1 << 22;

/// A scale as a list, if it is one number or one for each index of that axis of the tensor. Else absent.
Expr list_along(Expr scale, Expr tensor, int axis) {
  const int64_t from_end = axis - tensor.rank();
  const bool is_along = scale.rank() >= -from_end && scale.size(from_end) == scale.count();
  return scale.count() == 1 || is_along ? reshape(scale, {-1}) : scale.graph().absent();
}

/// The bias in units of the sums, if it is a whole number of them, as quantizers write it. Else absent.
Expr whole_bias(Expr bias, Expr scales) {
  Graph& graph = bias.graph();
  const std::optional<std::vector<double>> units = scales.reals();
  std::optional<std::vector<double>> numbers = bias.reals();
  if (!units || !numbers || (units->size() != 1 && units->size() != numbers->size())) return graph.absent();
  for (size_t i = 0; i < numbers->size(); ++i) {
    const double count = (*numbers)[i] / (*units)[i % units->size()];
    (*numbers)[i] = std::round(count);
    const bool is_whole = std::abs(count - std::round(count)) <= std::abs(count) * kBiasRoundingError;
    if (!is_whole || std::abs(count) > kLargestIntegerBias) return graph.absent();
  }
  return graph.constant({numbers->data(), {std::ssize(*numbers)}}, DataType::int32);
}

/// `sum` takes the int32 bias, and gives the sums or absent. `bias` may be absent.
Expr scaled_sums(const std::function<Expr(Expr)>& sum, Expr scales, Expr bias) {
  const Expr inner_bias = bias ? whole_bias(bias, scales) : bias;
  const Expr sums = sum(inner_bias);
  if (!sums) return sums;
  const Expr scaled = to_float(sums) * scales;
  return bias && !inner_bias ? scaled + bias : scaled;
}

Expr transposed_in_integers(const Node& layer, const Levels& image, const Levels& weights, Expr scales) {
  Graph& graph = image.values.graph();
  const Expr steps = centered_weights(weights);
  const std::vector<PhasedAxis> axes = steps ? phased_axes(layer, steps.shape().to_shape()) : std::vector<PhasedAxis>();
  if (axes.empty()) return graph.absent();
  const auto sum = [&](Expr bias) {
    return integer_convolution(image, {weights_by_phase(steps, axes), graph.scalar(0)}, bias, window_of_phases(axes),
                               1);
  };
  if (scales.count() != 1) scales = for_each_phase(scales, axes);
  const Expr result = scaled_sums(sum, scales, for_each_phase(layer.in(ProductInput::kBias), axes));
  return result ? interleave_phases(result, axes, layer.out().size(-1)) : result;
}

/// The Dequantize of a layer's weights, and their scales as a list for the outputs.
struct QuantizedWeights {
  Levels levels;
  Expr scales;
  PackParams packing;
};

std::optional<QuantizedWeights> quantized_weights_of(const Node& layer) {
  const Node* pack = sums_over_weights(layer) ? layer.in(ProductInput::kWeights).made_by(LayerType::Pack) : nullptr;
  if (!pack || pack->in(PackInput::kScale) || !layer.program.empty()) return std::nullopt;
  const std::optional<Dequantized> weights = dequantized(pack->in(PackInput::kWeights));
  const auto packing = pack->as<PackParams>();
  // Such a scale is one for each output of a group.
  if (!weights || (packing.inputs_first && packing.groups != 1)) return std::nullopt;
  const Expr scales = list_along(weights->scale, weights->levels.values, packing.inputs_first ? 1 : 0);
  if (!scales) return std::nullopt;
  return QuantizedWeights{.levels = weights->levels, .scales = scales, .packing = packing};
}

Expr weighted_in_integers(const Node& layer) {
  Graph& graph = layer.out().graph();
  const std::optional<Dequantized> values = dequantized(layer.in(ProductInput::kValues));
  const std::optional<QuantizedWeights> weights = values ? quantized_weights_of(layer) : std::nullopt;
  if (!values || !weights || values->scale.count() != 1) return graph.absent();
  const Expr scales = reshape(values->scale, {1}) * weights->scales;
  if (layer.type == LayerType::ConvTranspose)
    return transposed_in_integers(layer, values->levels, weights->levels, scales);

  const auto params = layer.as<ConvParams>();
  if (layer.type == LayerType::Conv && (params.pad_mode != PadMode::constant || params.planar_input))
    return graph.absent();
  const auto sum = [&](Expr bias) {
    if (layer.type == LayerType::Conv) {
      return integer_convolution(values->levels, weights->levels, bias, params.window, weights->packing.groups);
    }
    Levels matrix = weights->levels;
    if (matrix.values.rank() != 2) return graph.absent();
    if (!weights->packing.inputs_first) {
      matrix = {transpose(matrix.values, {1, 0}), transpose(raise_rank(matrix.zero, 2), {1, 0})};
    }
    return integer_matmul(values->levels, matrix, bias);
  };
  return scaled_sums(sum, scales, layer.in(ProductInput::kBias));
}

Expr matmul_in_integers(const Node& layer) {
  Graph& graph = layer.out().graph();
  const auto params = layer.as<MatMulParams>();
  const std::optional<Dequantized> a = dequantized(layer.in(BinaryInput::kLeft));
  const std::optional<Dequantized> b = dequantized(layer.in(BinaryInput::kRight));
  if (!a || !b || a->scale.count() != 1 || params.a.rank != 0 || params.b.rank != 0 || !layer.program.empty()) {
    return graph.absent();
  }
  const Expr scales = list_along(b->scale, b->levels.values, b->levels.values.rank() - 1);
  if (!scales) return graph.absent();
  const auto sum = [&](Expr bias) { return integer_matmul(a->levels, b->levels, bias); };
  return scaled_sums(sum, reshape(a->scale, {1}) * scales, graph.absent());
}

/// A float layer reads int8 panels as they stand, so weights without a zero point need not grow. Their scales follow.
Expr with_int8_panels(const Node& layer) {
  Graph& graph = layer.out().graph();
  const std::optional<QuantizedWeights> weights = has_panels(layer) ? quantized_weights_of(layer) : std::nullopt;
  const Expr steps = weights ? centered_weights(weights->levels) : graph.absent();
  if (!weights || !steps || !layer.in(ProductInput::kWeights).is_constant()) return graph.absent();
  const Expr bias = layer.in(ProductInput::kBias);
  Operation narrow = layer;
  narrow.inputs[ProductInput::kWeights] =
      cast(graph.add({LayerType::Pack, {to_float(steps)}, numbers(weights->packing)}), DataType::int8);
  narrow.inputs[ProductInput::kBias] = zeros(shape_of(bias));
  graph.bake(narrow.inputs[ProductInput::kWeights]);
  graph.bake(narrow.inputs[ProductInput::kBias]);
  return scale_bias(graph.add(narrow), weights->scales, bias);
}

}  // namespace

int choose_integer_products(Graph& graph) {
  return graph.rewrite([&](const Node& node) {
    if (node.type == LayerType::MatMul) return matmul_in_integers(node);
    return sums_over_weights(node) ? weighted_in_integers(node) : graph.absent();
  });
}

int store_dequantized_constants(Graph& graph) {
  const auto is_waiting = [](const Node* node) {
    return node->type == LayerType::Dequantize && node->out().is_constant();
  };
  if (std::ranges::none_of(graph.sweep(), is_waiting)) return 0;
  // Up to here a float32 copy is not worth a layer, or the loss of the rewrites that change float weights.
  constexpr int64_t kMostExpandedElements = 4096;
  const auto is_small = [](Expr constant) { return constant.count().known_below(kMostExpandedElements + 1); };
  const int replaced = graph.rewrite([&](const Node& node) {
    const bool may_stay_narrow = sums_over_weights(node) && !is_small(node.in(ProductInput::kWeights));
    return may_stay_narrow ? with_int8_panels(node) : graph.absent();
  });
  for (const Node* node : std::vector(graph.sweep())) {
    if (node->is_stored_pack()) graph.bake(node->in(PackInput::kWeights));
    if (is_waiting(node) && is_small(node->out())) graph.bake(node->out());
  }
  return replaced;
}

}  // namespace sennet::importer

#include "passes/shared/weights.h"

#include <cmath>

#include "layers/conv.h"
#include "platform/assert.h"

namespace sennet::importer {

bool sums_over_weights(const Node& node) {
  return node.type == LayerType::Dense || node.type == LayerType::Conv || node.type == LayerType::ConvTranspose;
}

const Node* constant_pack_of(const Node& layer) {
  if (!sums_over_weights(layer) || !layer.program.empty()) return nullptr;
  const Expr weights = layer.in(ProductInput::kWeights);
  if (!weights.is_constant() || !layer.in(ProductInput::kBias).is_constant()) return nullptr;
  return weights.made_by(LayerType::Pack);
}

bool has_panels(const Node& node) {
  switch (node.type) {
    case LayerType::Conv:
    case LayerType::ConvTranspose: return reads_panels(node.as<ConvParams>());
    case LayerType::Dense: return !node.as<DenseParams>().in_rows;
    case LayerType::Recurrent: return true;
    default: return false;
  }
}

bool is_shared(const Node& pack) {
  SENNET_ASSERT(pack.type == LayerType::Pack);
  return pack.out().value().uses > 1 || pack.in(PackInput::kWeights).value().uses > 1;
}

bool came_from_float16(const Expr& constant) {
  if (!constant.graph().has_float16_constants || constant.type() != DataType::float32) return false;
  const TensorView tensor = constant.constant();
  if (!tensor) return false;
  // In pieces, so that most float32 weights are turned down after one.
  constexpr int64_t kPiece = 256;
  for (int64_t first = 0; first < tensor.shape.count(); first += kPiece) {
    const int64_t count = std::min(kPiece, tensor.shape.count() - first);
    const std::byte* elements = static_cast<const std::byte*>(tensor.data) + first * sizeof(float);
    uint16_t narrow[kPiece];
    float widened[kPiece];
    convert(elements, DataType::float32, narrow, DataType::float16, count);
    convert(narrow, DataType::float16, widened, DataType::float32, count);
    if (std::memcmp(elements, widened, count * sizeof(float)) != 0) return false;
    // The kernels widen only finite weights.
    if (!std::all_of(widened, widened + count, [](float number) { return std::isfinite(number); })) return false;
  }
  return true;
}

bool may_change_weights(const Node& pack) {
  if (is_shared(pack)) return false;
  const bool has_narrow_form = pack.as<PackParams>().layout == WeightLayout::panels;
  return !has_narrow_form || !came_from_float16(pack.in(PackInput::kWeights));
}

std::vector<double> to_doubles(const Expr& constant) {
  const TensorView tensor = constant.constant();
  std::vector<double> elements(static_cast<size_t>(constant.count().factor));
  if (tensor) convert(tensor.data, tensor.type, elements.data(), DataType::float64, std::ssize(elements));
  return elements;
}

Expr with_input(const Node& node, size_t input, Expr replacement) {
  SENNET_ASSERT(input < node.inputs.size());
  Graph& graph = replacement.graph();
  if (!replacement) return graph.absent();
  Operation changed = node;
  changed.inputs[input] = replacement;
  const std::vector<Expr> outputs = graph.add(changed, static_cast<int>(node.outputs.size()));
  for (size_t index = 1; index < outputs.size(); ++index) graph.replace(node.out(index), outputs[index]);
  return outputs[0];
}

}  // namespace sennet::importer

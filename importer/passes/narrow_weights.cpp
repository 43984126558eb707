#include <cmath>

#include "passes/passes.h"
#include "passes/patterns.h"

// The runtime uses narrow weights as the numbers that they are. Where an output channel needs a scale, a ScaleBias
// behind the layer applies it, and then fuses like any other.
namespace sennet::importer {
namespace {

using kernels::kPanel;

/// Smaller ones would save less than their scales take.
constexpr int64_t kFewestWeights = 512;

/// Weights seen as [blocks, depth, width], where each block and place along the width is one channel.
struct Channels {
  TensorView weights;
  int64_t blocks, depth, width;

  /// Calls visit(index, channel, weight) in the order of memory.
  template <class Visit>
  void for_each_weight(Visit visit) const {
    for (int64_t row = 0, index = 0; row < blocks * depth; ++row) {
      for (int64_t channel = row / depth * width, end = channel + width; channel < end; ++channel, ++index) {
        float weight;
        std::memcpy(&weight, static_cast<const std::byte*>(weights.data) + index * sizeof weight, sizeof weight);
        visit(index, channel, weight);
      }
    }
  }
};

/// What each channel is divided by before it is rounded. Empty if a weight is not finite.
std::vector<float> choose_scales(const Channels& channels, DataType type) {
  std::vector<float> scales(static_cast<size_t>(channels.blocks * channels.width));
  bool finite = true;
  channels.for_each_weight([&](int64_t, int64_t channel, float weight) {
    scales[channel] = std::max(scales[channel], std::fabs(weight));
    finite &= std::isfinite(weight);
  });
  for (float& scale : scales) {
    const float largest = scale;
    const bool suits_float16 = largest >= 0x1p-13f && largest <= 0x1p15f;
    scale = type == DataType::int8 ? largest / 127 : suits_float16 ? 1 : largest;
    if (!std::isnormal(scale)) scale = 1;
  }
  return finite ? scales : std::vector<float>();
}

bool any_scaled(const std::vector<float>& scales) {
  return std::any_of(scales.begin(), scales.end(), [](float scale) { return scale != 1; });
}

Expr rounded(Graph& graph, const Channels& channels, const std::vector<float>& scales, DataType type) {
  const int64_t count = channels.weights.shape.count();
  const std::shared_ptr<std::byte> memory = graph.session.allocate(byte_size(type, count));
  if (!memory) return graph.absent();
  constexpr int64_t kBatch = 1024;
  float batch[kBatch];
  channels.for_each_weight([&](int64_t index, int64_t channel, float weight) {
    const int64_t place = index % kBatch;
    // Converting to an integer truncates.
    batch[place] = weight / scales[channel] + (type == DataType::int8 ? std::copysign(0.5f, weight) : 0);
    if (place == kBatch - 1 || index == count - 1)
      convert(batch, DataType::float32, memory.get() + byte_size(type, index - place), type, place + 1);
  });
  return graph.constant(type, channels.weights.shape, memory);
}

bool has_panels(const Node& node) {
  const bool is_conv = node.type == LayerType::Conv || node.type == LayerType::ConvTranspose;
  return is_conv
             ? node.as<ConvParams>().layout == WeightLayout::panels
             : (node.type == LayerType::Dense && !node.as<DenseParams>().in_rows) || node.type == LayerType::Recurrent;
}

bool is_worth_narrowing(const Expr& weights) {
  return weights.type() == DataType::float32 && weights.is_constant() && !weights.count().known_below(kFewestWeights);
}

Expr narrow_layer(Graph& graph, const Node& node, DataType type) {
  const bool is_recurrent = node.type == LayerType::Recurrent;
  if (is_recurrent) type = DataType::float16;  // Its product has no place for a scale.
  const TensorView packed = node.in(1).constant();
  if (!packed) return graph.absent();
  const int64_t groups = packed.shape[0], panel_count = groups * packed.shape[1];
  const Channels panels = {packed, panel_count, packed.shape.count() / (panel_count * kPanel), kPanel};
  const std::vector<float> scales = choose_scales(panels, type);
  const bool scaled = any_scaled(scales);
  if (scales.empty() || (scaled && is_recurrent)) return graph.absent();

  Operation layer = node;
  layer.inputs[1] = rounded(graph, panels, scales, type);
  if (is_recurrent) {
    const std::vector<Expr> outputs = graph.add(layer, static_cast<int>(node.outputs.size()));
    for (size_t i = 1; i < outputs.size() && !graph.failed(); ++i) graph.replace(node.out(i), outputs[i]);
    return outputs[0];
  }
  if (!scaled) return graph.add(layer);

  const int64_t count = node.in(2).count().factor, width = count / groups;
  std::vector<float> factors, zeros(static_cast<size_t>(count));
  for (int64_t i = 0; i < count; ++i) factors.push_back(scales[i / width * packed.shape[1] * kPanel + i % width]);
  layer.inputs[2] = graph.constant({zeros.data(), {count}}, DataType::float32);
  const Expr sums = graph.add(layer);
  return scale_bias(sums, graph.constant({factors.data(), {count}}, DataType::float32), node.in(2));
}

bool is_embedding(const Node& node) {
  // In shorter rows, which are more likely exact look-up tables, the scales would undo the saving.
  constexpr int64_t kShortestRow = 16;
  return node.type == LayerType::Gather && node.as<AxisParams>().axis == 0 && node.in(0).rank() == 2 &&
         is_worth_narrowing(node.in(0)) && !node.in(0).size(1).known_below(kShortestRow) && !node.in(1).is_constant();
}

Expr narrow_embedding(Graph& graph, const Node& node, DataType type) {
  const TensorView table = node.in(0).constant();
  if (!table) return graph.absent();
  const Channels rows = {table, table.shape[0], table.shape[1], 1};
  const std::vector<float> scales = choose_scales(rows, type);
  if (scales.empty()) return graph.absent();
  const auto look_up = [&](Expr from) { return graph.add({LayerType::Gather, {from, node.in(1)}, node.params}); };
  const Expr found = cast(look_up(rounded(graph, rows, scales, type)), DataType::float32);
  return any_scaled(scales) ? found * look_up(graph.constant({scales.data(), {rows.blocks, 1}}, DataType::float32))
                            : found;
}

}  // namespace

int narrow_weights(Graph& graph) {
  const WeightFormat format = graph.session.options.weights;
  if (format == WeightFormat::float32) return 0;
  const DataType type = format == WeightFormat::float16 ? DataType::float16 : DataType::int8;
  return graph.rewrite([&](const Node& node) {
    if (is_embedding(node)) return narrow_embedding(graph, node, type);
    const bool narrows = has_panels(node) && node.program.empty() && is_worth_narrowing(node.in(1)) &&
                         (node.type == LayerType::Recurrent || node.in(2).count().known());
    return narrows ? narrow_layer(graph, node, type) : graph.absent();
  });
}

}  // namespace sennet::importer

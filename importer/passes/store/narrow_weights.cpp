#include <cmath>

#include "passes/shared/weights.h"
#include "passes/store/store.h"
#include "platform/assert.h"

// Rounds weights to float16 or int8. That changes results, so it applies only where ImportOptions::weights asks for it.
//
// The runtime uses narrow weights as the numbers that they are. Where an output channel needs a scale, a ScaleBias
// behind the layer applies it, and then fuses like any other.
namespace sennet::importer {
namespace {

using kernels::kPanel;

/// Smaller ones would save less than their scales take.
constexpr int64_t kFewestWeights = 512;
/// In shorter rows of a table, which is more likely an exact look-up, the scales would undo the saving.
constexpr int64_t kShortestEmbeddingRow = 16;

/// Weights seen as [blocks, depth, width], where each block and place along the width is one channel.
struct Channels {
  TensorView weights;
  int64_t blocks = 0;
  int64_t depth = 0;
  int64_t width = 0;

  /// Calls visit(index, channel, weight) in the order of memory.
  template <class Visit>
  void for_each_weight(Visit visit) const {
    int64_t index = 0;
    for (int64_t row = 0; row < blocks * depth; ++row) {
      const int64_t first_channel = row / depth * width;
      for (int64_t channel = first_channel; channel < first_channel + width; ++channel, ++index) {
        float weight = 0;
        std::memcpy(&weight, static_cast<const std::byte*>(weights.data) + index * sizeof weight, sizeof weight);
        visit(index, channel, weight);
      }
    }
  }
};

/// Of panels, or of a table with a channel for each row.
Channels channels_of(const TensorView& weights) {
  const Shape& shape = weights.shape;
  if (shape.rank() == 2) return {.weights = weights, .blocks = shape[0], .depth = shape[1], .width = 1};
  SENNET_ASSERT(shape.rank() > 2 && shape[shape.rank() - 1] == kPanel);
  const int64_t panels = shape[0] * shape[1];
  return {.weights = weights, .blocks = panels, .depth = shape.count() / (panels * kPanel), .width = kPanel};
}

/// What a channel is divided by before it is rounded.
float scale_for(float largest_weight, DataType type) {
  // Between these, float16 keeps all its digits for the weights that matter.
  constexpr float kSmallestUnscaled = 0x1p-13f;
  constexpr float kLargestUnscaled = 0x1p15f;
  if (type == DataType::float16 && in_range(largest_weight, kSmallestUnscaled, kLargestUnscaled)) return 1;
  const float scale = type == DataType::int8 ? largest_weight / INT8_MAX : largest_weight;
  return std::isnormal(scale) ? scale : 1;
}

/// One for each channel. Empty if a weight is not finite.
std::vector<float> choose_scales(const Channels& channels, DataType type) {
  std::vector<float> scales(static_cast<size_t>(channels.blocks * channels.width));
  bool is_finite = true;
  channels.for_each_weight([&](int64_t, int64_t channel, float weight) {
    scales[channel] = std::max(scales[channel], std::fabs(weight));
    is_finite &= std::isfinite(weight);
  });
  if (!is_finite) return {};
  for (float& scale : scales) scale = scale_for(scale, type);
  return scales;
}

Expr rounded(Graph& graph, const Channels& channels, const std::vector<float>& scales, DataType type) {
  const int64_t count = channels.weights.shape.count();
  const std::shared_ptr<std::byte> memory = graph.session.allocate(byte_size(type, count));
  if (!memory) return graph.absent();
  // In batches on the stack, since a float32 copy of all weights may not fit.
  constexpr int64_t kBatch = 1024;
  float batch[kBatch];
  channels.for_each_weight([&](int64_t index, int64_t channel, float weight) {
    const int64_t place = index % kBatch;
    // Converting to an integer truncates.
    batch[place] = weight / scales[channel] + (type == DataType::int8 ? std::copysign(0.5f, weight) : 0);
    if (place == kBatch - 1 || index == count - 1) {
      convert(batch, DataType::float32, memory.get() + byte_size(type, index - place), type, place + 1);
    }
  });
  return graph.constant(type, channels.weights.shape, memory);
}

bool is_worth_narrowing(const Expr& weights) {
  return weights.type() == DataType::float32 && weights.is_constant() && !weights.count().known_below(kFewestWeights);
}

bool is_embedding(const Node& node) {
  if (node.type != LayerType::Gather && node.type != LayerType::GatherPacked) return false;
  const Expr table = node.in(GatherInput::kValues);
  if (node.type == LayerType::GatherPacked) return is_worth_narrowing(table);
  if (node.as<AxisParams>().axis != 0 || table.rank() != 2 || !is_worth_narrowing(table)) return false;
  return !table.size(1).known_below(kShortestEmbeddingRow) && !node.in(GatherInput::kIndices).is_constant();
}

class Narrower {
 public:
  Narrower(Graph& graph, DataType type) : graph_(graph), type_(type) {}

  Expr rewrite(const Node& node) {
    if (is_embedding(node)) return narrow_embedding(node);
    if (!has_panels(node) || !node.program.empty()) return graph_.absent();
    if (!is_worth_narrowing(node.in(kPanelsInput))) return graph_.absent();
    if (node.type == LayerType::Recurrent) return narrow_recurrent(node);
    return node.in(ProductInput::kBias).count().known() ? narrow_product(node) : graph_.absent();
  }

 private:
  struct Narrowed {
    /// Absent if they must stay float32.
    Expr weights;
    /// Empty if all are 1.
    std::vector<float> scales;
  };

  /// Weights that many nodes share are rounded once.
  const Narrowed& narrowed(const Expr& weights, DataType type) {
    graph_.bake(weights);
    const auto [entry, is_new] = narrowed_.try_emplace({weights.id(), type}, Narrowed{graph_.absent()});
    Narrowed& result = entry->second;
    const TensorView tensor = is_new ? weights.constant() : TensorView();
    if (!tensor) return result;
    const Channels channels = channels_of(tensor);
    std::vector<float> scales = choose_scales(channels, type);
    if (scales.empty()) return result;
    result.weights = rounded(graph_, channels, scales, type);
    if (std::any_of(scales.begin(), scales.end(), [](float scale) { return scale != 1; })) {
      result.scales = std::move(scales);
    }
    return result;
  }

  /// Its product has no place for a scale.
  Expr narrow_recurrent(const Node& node) {
    const Narrowed& narrow = narrowed(node.in(RecurrentInput::kWeights), DataType::float16);
    return narrow.scales.empty() ? with_input(node, RecurrentInput::kWeights, narrow.weights) : graph_.absent();
  }

  Expr narrow_product(const Node& node) {
    const Narrowed& narrow = narrowed(node.in(ProductInput::kWeights), type_);
    if (narrow.scales.empty() || !narrow.weights) return with_input(node, ProductInput::kWeights, narrow.weights);

    // The scales have one entry for each lane, and each group's last panel may have lanes to spare.
    const int64_t outputs = node.in(ProductInput::kBias).count().factor;
    const int64_t group_outputs = outputs / narrow.weights.size(0).factor;
    const int64_t group_lanes = narrow.weights.size(1).factor * kPanel;
    std::vector<float> factors;
    for (int64_t output = 0; output < outputs; ++output) {
      factors.push_back(narrow.scales[output / group_outputs * group_lanes + output % group_outputs]);
    }

    // The bias must not be scaled, so it moves behind the scale.
    const std::vector<float> no_bias(factors.size());
    Operation layer = node;
    layer.inputs[ProductInput::kWeights] = narrow.weights;
    layer.inputs[ProductInput::kBias] = graph_.constant({no_bias.data(), {outputs}}, DataType::float32);
    const Expr sums = graph_.add(layer);
    return scale_bias(sums, graph_.constant({factors.data(), {outputs}}, DataType::float32),
                      node.in(ProductInput::kBias));
  }

  /// Each row that is looked up is widened, and multiplied by its scale, which the same indices look up.
  Expr narrow_embedding(const Node& node) {
    const Expr table = node.in(GatherInput::kValues);
    const int64_t rows =
        node.type == LayerType::GatherPacked ? node.as<GatherPackedParams>().rows : table.size(0).factor;
    const Narrowed& narrow = narrowed(table, type_);
    const Expr found = cast(with_input(node, GatherInput::kValues, narrow.weights), DataType::float32);
    if (narrow.scales.empty() || !found) return found;
    const Expr scales = graph_.constant({narrow.scales.data(), {rows, 1}}, DataType::float32);
    return found * gather(scales, node.in(GatherInput::kIndices), 0);
  }

  Graph& graph_;
  DataType type_;
  std::map<std::pair<ValueId, DataType>, Narrowed> narrowed_;
};

}  // namespace

int narrow_weights(Graph& graph) {
  const WeightFormat weights = graph.session.options.weights;
  if (weights == WeightFormat::float32) return 0;
  const int in_blocks = weights == WeightFormat::int4 ? narrow_to_blocks(graph) : 0;
  Narrower narrower(graph, weights == WeightFormat::float16 ? DataType::float16 : DataType::int8);
  return in_blocks + graph.rewrite([&](const Node& node) { return narrower.rewrite(node); });
}

}  // namespace sennet::importer

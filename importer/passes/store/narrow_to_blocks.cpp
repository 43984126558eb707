#include <cmath>

#include "graph/block_matrix.h"
#include "layers/conv.h"
#include "passes/shared/weights.h"
#include "passes/store/store.h"

// Rounds the weights of matrix products to 4 bits, in blocks with a scale each. That changes results, so it applies
// only where ImportOptions::weights asks for it. A block's weight of the largest magnitude decides the sign of its
// scale, so that it lands on the side that has 8 steps and not 7.
namespace sennet::importer {
namespace {

using kernels::kPanel;

/// With a float16 scale for this many, a weight takes 4.5 bits. A shallower matrix would save little over int8.
constexpr int64_t kNarrowBlock = 32;
/// As for the other narrow types.
constexpr int64_t kFewestBlockWeights = 512;
constexpr int kMiddleNibble = 8;

/// The steps at which a block's largest weight is tried. Past 8 it is clipped, which may suit the others better.
constexpr float kStepsToTry[] = {8, 7, 7.5f, 8.5f};

/// While each channel's largest weight lies between these, float16 scales keep all their digits where it matters.
constexpr float kLeastWeightOfHalfScale = 0x1p-10f;
constexpr float kMostWeightOfHalfScale = 0x1p18f;

struct NibbleBlock {
  float scale = 0;
  double squared_error = 0;
  uint8_t levels[kNarrowBlock] = {};
};

/// Reads one output's weights from panels of floats.
struct PanelLane {
  const float* first;

  PanelLane(const float* panels, int64_t depth, int64_t output)
      : first(panels + output / kPanel * depth * kPanel + output % kPanel) {}
  float operator[](int64_t k) const { return first[k * kPanel]; }

  /// With its sign. NaN if any is not finite.
  float extreme(int64_t begin, int64_t end) const {
    float found = 0;
    for (int64_t k = begin; k < end; ++k) {
      if (!std::isfinite((*this)[k])) return NAN;
      if (std::fabs((*this)[k]) > std::fabs(found)) found = (*this)[k];
    }
    return found;
  }
};

float as_stored(float scale, DataType type) {
  uint32_t stored = 0;
  convert(&scale, DataType::float32, &stored, type, 1);
  convert(&stored, type, &scale, DataType::float32, 1);
  return std::isnormal(scale) ? scale : 0;
}

NibbleBlock round_with_scale(const PanelLane& weights, int64_t begin, int64_t end, float scale) {
  NibbleBlock block = {.scale = scale};
  const float factor = scale == 0 ? 0 : 1 / scale;
  for (int64_t k = begin; k < end; ++k) {
    // Converting to an integer truncates.
    const int level = static_cast<int>(std::clamp(weights[k] * factor + (kMiddleNibble + 0.5f), 0.0f, 15.0f));
    const double error = static_cast<float>(level - kMiddleNibble) * scale - weights[k];
    block.levels[k - begin] = static_cast<uint8_t>(level);
    block.squared_error += error * error;
  }
  return block;
}

NibbleBlock best_rounding(const PanelLane& weights, int64_t begin, int64_t end, DataType scale_type) {
  const float extreme = weights.extreme(begin, end);
  NibbleBlock best = {.squared_error = INFINITY};
  for (const float steps : kStepsToTry) {
    const NibbleBlock tried = round_with_scale(weights, begin, end, as_stored(-extreme / steps, scale_type));
    if (tried.squared_error < best.squared_error) best = tried;
  }
  return best;
}

/// Empty if a weight is not finite.
std::optional<BlockMatrix> round_panels(Graph& graph, const float* panels, int64_t outputs, int64_t depth) {
  BlockParams params = {
      .outputs = outputs, .depth = depth, .bits = 4, .block = kNarrowBlock, .has_float16_scales = true};
  for (int64_t output = 0; output < outputs; ++output) {
    const float largest = std::fabs(PanelLane(panels, depth, output).extreme(0, depth));
    if (std::isnan(largest)) return std::nullopt;
    params.has_float16_scales &= largest == 0 || in_range(largest, kLeastWeightOfHalfScale, kMostWeightOfHalfScale);
  }
  const DataType scale_type = block_scale_type(block_weights(params));
  BlockWriter writer(graph, params);
  for (int64_t output = 0; writer && output < outputs; ++output) {
    const PanelLane weights(panels, depth, output);
    for (int64_t first = 0; first < depth; first += kNarrowBlock) {
      const NibbleBlock block = best_rounding(weights, first, std::min(first + kNarrowBlock, depth), scale_type);
      writer.write(output, first, block.levels, block.scale, 0);
    }
  }
  return writer.finish();
}

/// Whether it multiplies the last axis by one matrix in panels.
bool is_plain_product(const Node& node) {
  if (!has_panels(node) || !node.program.empty()) return false;
  if (node.type != LayerType::Conv) return node.type == LayerType::Dense;
  const auto params = node.as<ConvParams>();
  const Dims& panels = node.in(ProductInput::kWeights).shape();
  return panels.known() && is_dense_over_pixels(params, panels[0].factor, panels.product(2, panels.rank() - 2));
}

class BlockNarrower {
 public:
  explicit BlockNarrower(Graph& graph) : graph_(graph) {}

  Expr rewrite(const Node& node) {
    // A table that a Dense reads too follows that Dense, so that it is still stored once.
    if (node.type == LayerType::GatherPacked) {
      const BlockMatrix* table = narrowed(node.in(GatherInput::kValues), node.as<GatherPackedParams>().rows);
      return table ? table->rows_at(node.in(GatherInput::kIndices)) : graph_.absent();
    }
    if (!is_plain_product(node)) return graph_.absent();
    const Expr bias = node.in(ProductInput::kBias);
    const BlockMatrix* matrix = narrowed(node.in(ProductInput::kWeights), bias.count());
    if (!matrix) return graph_.absent();
    const std::vector<double> terms = bias.is_constant() ? to_doubles(bias) : std::vector<double>{1};
    const bool has_bias = std::any_of(terms.begin(), terms.end(), [](double term) { return term != 0; });
    return matrix->multiply(node.in(ProductInput::kValues), has_bias ? bias : graph_.absent());
  }

 private:
  /// Null if they must stay as they are. Weights that many nodes share are rounded once.
  const BlockMatrix* narrowed(const Expr& panels, Dim outputs) {
    const Node* pack = panels.made_by(LayerType::Pack);
    if (!pack || !panels.is_constant() || !outputs.known()) return nullptr;
    const int64_t count = panels.count().factor;
    const int64_t depth = panels.size(-2).factor;
    if (count < kFewestBlockWeights || depth < kNarrowBlock) return nullptr;

    const auto [entry, is_new] = narrowed_.try_emplace({panels.id(), outputs.factor});
    if (is_new && graph_.session.spend(count * kScalarWork)) {
      // Baking would keep the float32 panels of all layers until the pass ends.
      const std::shared_ptr<std::byte> floats = graph_.session.allocate(byte_size(DataType::float32, count));
      if (floats) graph_.evaluate_into(*pack, floats.get());
      if (graph_.failed()) return nullptr;
      entry->second = round_panels(graph_, reinterpret_cast<const float*>(floats.get()), outputs.factor, depth);
      const TensorView source = pack->in(PackInput::kWeights).constant();
      graph_.session.done_with({static_cast<const std::byte*>(source.data), source.bytes()});
    }
    return entry->second ? &*entry->second : nullptr;
  }

  Graph& graph_;
  std::map<std::pair<ValueId, int64_t>, std::optional<BlockMatrix>> narrowed_;
};

}  // namespace

int narrow_to_blocks(Graph& graph) {
  BlockNarrower narrower(graph);
  return graph.rewrite([&](const Node& node) { return narrower.rewrite(node); });
}

}  // namespace sennet::importer

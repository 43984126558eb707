#include "passes/select/convolution_costs.h"
#include "passes/select/select.h"
#include "passes/shared/analyses.h"
#include "passes/shared/phases.h"
#include "passes/shared/weights.h"

// Makes a ConvTranspose one Conv of its phases, which fills vectors and keeps each sum in a register.
//
// Where the taps are no multiple of the stride, zeros fill them up. 0 times an infinity is NaN, so that needs an input
// that is not unbounded.
namespace sennet::importer {
namespace {

// Costs are in multiply-adds at full speed.
/// Below this a layer is not worth more layers.
constexpr int64_t kLeastSplitWork = 1 << 15;
/// Of reading and writing a sum again for each tap, as a ConvTranspose does.
constexpr int64_t kResumingCost = 8;
/// It has a product for each row of the input, and one of fewer pixels takes as long, since it waits for its weights.
constexpr int64_t kFewestPaidPixels = 8;
/// Of copying an element of the result.
constexpr int64_t kCopyingCost = 12;
/// Reordering makes several copies of the weights, which last until the pass ends. So layers with more than this many
/// may together have only one part in kWeightsPerReorderedWeight of the model's.
constexpr int64_t kFreelyReorderedWeights = 1 << 20;
constexpr int64_t kWeightsPerReorderedWeight = 4;

/// In floats, since what counts is their memory.
int64_t count_weights(Graph& graph) {
  const std::vector<Node*>& nodes = graph.sweep();
  std::vector<bool> is_counted(graph.value_count());
  uint64_t bytes = 0;
  for (const Node* node : nodes) {
    for (const Expr& input : node->inputs) {
      if (input.value().kind != Value::constant || is_counted[input.id()]) continue;
      is_counted[input.id()] = true;
      bytes += byte_size(input.type(), input.count().factor);
    }
  }
  return static_cast<int64_t>(bytes / sizeof(float));
}

bool splitting_pays(std::span<const PhasedAxis> axes, Expr image, int64_t inputs, int64_t outputs) {
  int64_t whole = paid_lanes(outputs) * (inputs + kResumingCost);
  int64_t pixels = 1;
  int64_t depth = inputs;
  int64_t channels = outputs;
  bool crops = false;
  for (int index = 0; index < std::ssize(axes); ++index) {
    const PhasedAxis& axis = axes[index];
    const int64_t size = usual_size(image.size(1 + index));
    whole =
        capped_product({whole, axis.taps, index + 1 == std::ssize(axes) ? std::max(size, kFewestPaidPixels) : size});
    pixels = capped_product({pixels, std::max<int64_t>(size - axis.skipped_in_front() + axis.window().after, 0)});
    depth *= axis.phase_taps();
    channels *= axis.stride;
    crops |= axis.cut_in_front() > 0 || axis.cut_behind() > 0;
  }
  // A tile holds so many pixels for each tap of a row. With large weights that is too few to pay for fetching them.
  const int64_t tile_pixels = TileWork::kMost / capped_product({depth, paid_lanes(outputs), axes.back().stride});
  if (tile_pixels < kFewestPaidPixels) whole = whole / std::max<int64_t>(tile_pixels, 1) * kFewestPaidPixels;
  // Along one axis, interleaving moves nothing.
  const int64_t copies = (axes.size() > 1 ? 1 : 0) + (crops ? 1 : 0);
  return capped_product({pixels, depth * paid_lanes(channels) + channels * copies * kCopyingCost}) < whole;
}

Expr build_phases(const Node& layer, const Node& pack, std::span<const PhasedAxis> axes) {
  Graph& graph = layer.out().graph();
  const Expr weights = weights_by_phase(pack.in(PackInput::kWeights), axes);
  const Expr scale = for_each_phase(pack.in(PackInput::kScale), axes);
  const Expr packed = graph.add({LayerType::Pack, {weights, scale}, numbers(PackParams{.groups = 1})});
  const Expr bias = for_each_phase(layer.in(ProductInput::kBias), axes);
  const ConvParams params = {.window = window_of_phases(axes)};
  const Expr result = graph.add({LayerType::Conv, {layer.in(ProductInput::kValues), packed, bias}, numbers(params)});
  return interleave_phases(result, axes, layer.out().size(-1));
}

/// `allowance` counts the weights of large layers that may still be reordered.
Expr split_into_phases(const Node& layer, Analyses& analyses, int64_t& allowance) {
  Graph& graph = layer.out().graph();
  const Node* pack = layer.type == LayerType::ConvTranspose ? constant_pack_of(layer) : nullptr;
  if (!pack || !has_panels(layer) || pack->as<PackParams>().groups != 1 || is_shared(*pack)) return graph.absent();
  const Expr image = layer.in(ProductInput::kValues);
  const Shape weights = pack->in(PackInput::kWeights).shape().to_shape();
  if (!in_range(weights.count(), 1, std::max(kFreelyReorderedWeights, allowance)) ||
      (image.count() * product(weights, 1)).known_below(kLeastSplitWork)) {
    return graph.absent();
  }

  const std::vector<PhasedAxis> axes = phased_axes(layer, weights);
  if (axes.empty() || !splitting_pays(axes, image, weights[0], weights[1])) return graph.absent();
  const bool adds_zeros =
      std::ranges::any_of(axes, [](const PhasedAxis& axis) { return axis.taps % axis.stride != 0; });
  if (adds_zeros && (graph.session.options.prefer_size || analyses.is_unbounded(image))) return graph.absent();
  if (weights.count() > kFreelyReorderedWeights) allowance -= weights.count();
  return build_phases(layer, *pack, axes);
}

}  // namespace

int split_transposed(Graph& graph) {
  Analyses analyses(graph);
  int64_t allowance = count_weights(graph) / kWeightsPerReorderedWeight;
  return graph.rewrite([&](const Node& node) { return split_into_phases(node, analyses, allowance); });
}

}  // namespace sennet::importer

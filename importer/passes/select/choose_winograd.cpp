#include "passes/select/select.h"
#include "passes/shared/sensitivity.h"
#include "passes/shared/unbounded_values.h"
#include "passes/shared/weights.h"

// Winograd's transforms compute a square of outputs with fewer products. They take more weights, and time
// of their own, so this pass estimates the cost of each way, and takes the cheapest that the asset has room for.
//
// An output's rounding error then follows the largest input under its whole square, and not its own terms: a true 0
// becomes noise of either sign. So Winograd is not used where zeros must stay exact, nor on inputs that may be huge.
namespace sennet::importer {
namespace {

// Costs are in multiply-adds at full speed.
/// Of transforming one element of an input or an output.
constexpr int64_t kTransformCost = 12;
/// This many weights (256 KB) stay in the second-level cache.
constexpr int64_t kCachedWeights = 1 << 16;
/// Fetching a weight takes as long as using it this many times, from that cache and from beyond it.
constexpr int64_t kCachedFetchCost = 6;
constexpr int64_t kUncachedFetchCost = 14;
/// Channels are computed in vectors of at least this many.
constexpr int64_t kChannelStep = 8;
/// Stands for a height or width that only the run knows.
constexpr int64_t kUsualSize = 48;
/// The asset grows, so Winograd must save one part in this many, and the large squares as many more over the small.
constexpr int64_t kLeastSaving = 5;
constexpr int64_t kLeastSavingOfLargeSquares = 8;
/// The large squares may take this many more weights (6 MB) than the small ones, plus half of the model's. That keeps
/// an asset, and the memory to import it, within about 2.3 times the model's weights.
constexpr int64_t kFreeExtraWeights = 3 << 19;

/// Outputs on a side of a square.
constexpr int kDirect = 1;
constexpr int kSmallSquare = 2;
constexpr int kLargeSquare = 4;
/// Under 3 x 3 taps, a large square has 6 x 6 weights for each pair of channels, and a small one has 4 x 4.
constexpr int64_t kExtraWeightsOfLargeSquare = 6 * 6 - 4 * 4;

struct ConvSizes {
  /// On a side.
  int64_t taps;
  /// Of the result.
  int64_t height;
  int64_t width;
  /// Channels.
  int64_t inputs;
  int64_t outputs;
};

/// For squares with that many outputs on a side.
int64_t estimated_cost(const ConvSizes& conv, int square) {
  const int64_t positions = (square + conv.taps - 1) * (square + conv.taps - 1);
  const int64_t squares = divide_up(conv.height, square) * divide_up(conv.width, square);
  const int64_t weights = capped_product({positions, conv.inputs, round_up(conv.outputs, kChannelStep)});
  // With few squares, the products wait for their weights.
  const int64_t fetch_cost = weights <= kCachedWeights ? kCachedFetchCost : kUncachedFetchCost;
  const int64_t products = capped_product({weights, std::max(squares, fetch_cost)});
  if (square == kDirect) return products;
  const int64_t channels = round_up(conv.inputs, kChannelStep) + round_up(conv.outputs, kChannelStep);
  return products + capped_product({positions, squares, channels, kTransformCost});
}

/// Empty unless it is a plain two-dimensional convolution with 3 x 3 or 5 x 5 taps.
std::optional<ConvSizes> sizes_if_suited(const Node& conv, const Node& pack) {
  const auto params = conv.as<ConvParams>();
  const Shape weights = pack.in(PackInput::kWeights).shape().to_shape();
  if (params.layout != WeightLayout::panels || pack.as<PackParams>().groups != 1) return std::nullopt;
  if (weights.rank() != 4 || weights[2] != weights[3] || (weights[2] != 3 && weights[2] != 5)) return std::nullopt;
  for (const WindowAxis& axis : std::span(params.window.axes, 2)) {
    if (axis.stride != 1 || axis.dilation != 1) return std::nullopt;
  }
  const auto size = [&](int axis) { return conv.out().size(axis).known() ? conv.out().size(axis).factor : kUsualSize; };
  return ConvSizes{
      .taps = weights[2], .height = size(1), .width = size(2), .inputs = weights[1], .outputs = weights[0]};
}

/// Takes from `allowance` what large squares cost.
WeightLayout fastest_layout(const ConvSizes& conv, int64_t& allowance) {
  const int64_t direct = estimated_cost(conv, kDirect);
  const int64_t small = estimated_cost(conv, kSmallSquare);
  const int64_t large = estimated_cost(conv, kLargeSquare);
  const int64_t extra_weights = capped_product({kExtraWeightsOfLargeSquare, conv.outputs, conv.inputs});
  const bool prefers_large =
      conv.taps == 3 && extra_weights <= allowance && large < small - small / kLeastSavingOfLargeSquares;
  if ((prefers_large ? large : small) > direct - direct / kLeastSaving) return WeightLayout::panels;
  if (!prefers_large) return conv.taps == 5 ? WeightLayout::winograd2_of_5x5 : WeightLayout::winograd2;
  allowance -= extra_weights;
  return WeightLayout::winograd4;
}

int64_t allowance_for_large_squares(Graph& graph) {
  int64_t allowance = kFreeExtraWeights;
  for (const Node* node : graph.sweep()) {
    if (node->type != LayerType::Pack || !node->out().is_constant()) continue;
    allowance += node->in(PackInput::kWeights).count().factor / 2;
  }
  return allowance;
}

class WinogradChooser {
 public:
  explicit WinogradChooser(Graph& graph)
      : graph_(graph), sensitivity_(graph), unbounded_(graph), allowance_(allowance_for_large_squares(graph)) {}

  Expr rewrite(const Node& node) {
    const Node* pack = node.type == LayerType::Conv ? constant_pack_of(node) : nullptr;
    if (!pack) return graph_.absent();
    const Expr image = node.in(ProductInput::kValues);
    if (sensitivity_.needs_exact_zeros(node.out()) || unbounded_.contains(image)) return graph_.absent();
    const std::optional<ConvSizes> sizes = sizes_if_suited(node, *pack);
    if (!sizes) return graph_.absent();
    const auto [choice, is_new] = chosen_.try_emplace(pack->out().id());
    if (is_new) choice->second = fastest_layout(*sizes, allowance_);
    if (choice->second == WeightLayout::panels) return graph_.absent();

    auto params = node.as<ConvParams>();
    params.layout = choice->second;
    const PackParams packing = {.layout = params.layout, .groups = 1};
    const Expr packed = graph_.add({LayerType::Pack, pack->inputs, numbers(packing)});
    return graph_.add({LayerType::Conv, {image, packed, node.in(ProductInput::kBias)}, numbers(params)});
  }

 private:
  Graph& graph_;
  Sensitivity sensitivity_;
  UnboundedValues unbounded_;
  /// In weights. Earlier layers spend it first.
  int64_t allowance_;
  /// By packed weights. Layers that share them follow the first one's choice, so that one copy serves them all.
  std::map<ValueId, WeightLayout> chosen_;
};

}  // namespace

int choose_winograd(Graph& graph) {
  const ImportOptions& options = graph.session.options;
  // Its transforms would magnify the rounding of narrow weights.
  if (options.prefer_size || options.weights != WeightFormat::float32) return 0;
  WinogradChooser chooser(graph);
  return graph.rewrite([&](const Node& node) { return chooser.rewrite(node); });
}

}  // namespace sennet::importer

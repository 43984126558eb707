#include "layers/conv.h"
#include "passes/select/convolution_costs.h"
#include "passes/select/select.h"
#include "passes/shared/analyses.h"
#include "passes/shared/weights.h"

// Takes the cheapest way to compute each convolution. Lanes across pixels need no other weights. Winograd's
// transforms compute a square of outputs with fewer products, from more weights: the asset holds those while it has
// room, and otherwise the run makes them from the plain taps, which may then be narrow.
//
// With Winograd, an output's rounding error follows the largest input under its whole square, and not its own terms: a
// true 0 becomes noise of either sign. So it is not used where zeros must stay exact, nor on inputs that may be huge.
namespace sennet::importer {
namespace {

/// Winograd rounds worse, so it must save one part in this many, and the large squares as many more over the small.
constexpr int64_t kLeastSaving = 5;
constexpr int64_t kLeastSavingOfLargeSquares = 8;
/// In a near tie, lanes across pixels lose on CPUs with narrow vectors.
constexpr int64_t kLeastSavingOfPixelLanes = 10;
/// Transformed weights may add this many (6 MB) to an asset.
constexpr int64_t kMostExtraWeights = 3 << 19;

/// What a Conv's parameters say of the way to compute it.
struct ConvChoice {
  WeightLayout layout = WeightLayout::panels;
  bool transforms_in_run = false;
  bool across_pixels = false;
};

bool has_winograd_form(const Window& window, const ConvSizes& conv) {
  if (!suits_winograd(window) || conv.groups != 1 || conv.axes[0].taps != conv.axes[1].taps) return false;
  return conv.axes[0].taps == 3 || conv.axes[0].taps == 5;
}

/// Whether `cost` is less than `other` by more than one part in so many.
bool saves(int64_t cost, int64_t other, int64_t parts) { return cost < other - other / parts; }

WeightLayout best_winograd_layout(const ConvSizes& conv, bool transforms_in_run) {
  if (conv.axes[0].taps == 5) return WeightLayout::winograd2_of_5x5;
  const int64_t small = winograd_cost(conv, WeightLayout::winograd2, transforms_in_run);
  const int64_t large = winograd_cost(conv, WeightLayout::winograd4, transforms_in_run);
  return saves(large, small, kLeastSavingOfLargeSquares) ? WeightLayout::winograd4 : WeightLayout::winograd2;
}

class ConvolutionChooser {
 public:
  explicit ConvolutionChooser(Graph& graph) : graph_(graph), analyses_(graph) {}

  Expr rewrite(const Node& node) {
    const Node* pack = node.type == LayerType::Conv ? constant_pack_of(node) : nullptr;
    if (!pack || !has_panels(node) || !node.out().has_rank()) return graph_.absent();
    auto params = node.as<ConvParams>();
    const Dim taps = pack->in(PackInput::kWeights).shape().product(2);
    if (is_dense_over_pixels(params, pack->as<PackParams>().groups, taps)) return graph_.absent();

    const ConvChoice choice = choose(node, *pack);
    if (choice.layout == WeightLayout::panels && !choice.across_pixels) return graph_.absent();
    params.layout = choice.layout;
    params.transforms_in_run = choice.transforms_in_run;
    params.across_pixels = choice.across_pixels;
    Operation chosen = node;
    chosen.params = numbers(params);
    if (is_winograd_layout(choice.layout) && !choice.transforms_in_run) {
      const PackParams packing = {.layout = choice.layout, .groups = 1};
      chosen.inputs[ProductInput::kWeights] = graph_.add({LayerType::Pack, pack->inputs, numbers(packing)});
    }
    return graph_.add(chosen);
  }

 private:
  ConvChoice choose(const Node& node, const Node& pack) {
    const ConvSizes conv = sizes_of(node, pack);
    const int64_t across_channels = cost_across_channels(conv);
    const int64_t across_pixels = cost_across_pixels(conv);
    const ConvChoice plain = {.across_pixels = saves(across_pixels, across_channels, kLeastSavingOfPixelLanes)};
    if (graph_.session.options.prefer_size || !has_winograd_form(node.as<ConvParams>().window, conv)) return plain;

    const int64_t plain_cost = plain.across_pixels ? across_pixels : across_channels;
    const WeightLayout layout = best_winograd_layout(conv, false);
    if (!saves(winograd_cost(conv, layout, false), plain_cost, kLeastSaving)) return plain;
    if (analyses_.needs_exact_zeros(node.out()) || analyses_.is_unbounded(node.in(ProductInput::kValues))) return plain;
    if (takes_room(conv, pack, layout)) return {.layout = layout};
    const WeightLayout made = best_winograd_layout(conv, true);
    return winograd_cost(conv, made, true) < plain_cost ? ConvChoice{.layout = made, .transforms_in_run = true} : plain;
  }

  /// Whether the asset gets the transformed weights. Narrow ones stay plain, since the transforms would magnify their
  /// rounding, and so do shared ones, since each reader may want another form.
  bool takes_room(const ConvSizes& conv, const Node& pack, WeightLayout layout) {
    const WinogradShape shape = winograd_shape(layout);
    const int64_t extra_positions = shape.side * shape.side - shape.taps * shape.taps;
    const int64_t extra_weights = capped_product({extra_positions, conv.inputs, conv.outputs});
    if (extra_weights > allowance_ || graph_.session.options.weights != WeightFormat::float32) return false;
    if (is_shared(pack) || (!pack.in(PackInput::kScale) && came_from_float16(pack.in(PackInput::kWeights))))
      return false;
    allowance_ -= extra_weights;
    return true;
  }

  Graph& graph_;
  Analyses analyses_;
  /// In weights. Earlier layers spend it first.
  int64_t allowance_ = kMostExtraWeights;
};

}  // namespace

int choose_convolutions(Graph& graph) {
  ConvolutionChooser chooser(graph);
  return graph.rewrite([&](const Node& node) { return chooser.rewrite(node); });
}

}  // namespace sennet::importer

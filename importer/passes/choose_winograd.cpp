#include "passes/passes.h"
#include "passes/patterns.h"

// Winograd changes the bits, so the choice is made here, from shapes alone, and recorded in the asset.
namespace sennet::importer {
namespace {

/// In multiply-adds at full speed, for squares of m x m outputs. The direct way has m = 1.
int64_t estimated_cost(int m, int64_t taps, int64_t height, int64_t width, int64_t inputs, int64_t outputs) {
  constexpr int64_t kTransformCost = 12, kCachedWeights = 1 << 16;
  const int64_t positions = (m + taps - 1) * (m + taps - 1), squares = divide_up(height, m) * divide_up(width, m);
  const int64_t weights = capped_product({positions, inputs, round_up(outputs, 8)});
  // Fetching a weight takes as long as using it this many times.
  const int64_t fetch_cost = weights <= kCachedWeights ? 6 : 14;
  const int64_t products = capped_product({weights, std::max(squares, fetch_cost)});
  return products +
         (m == 1 ? 0
                 : capped_product({positions, squares, round_up(inputs, 8) + round_up(outputs, 8), kTransformCost}));
}

/// How many more weights the large squares may take than the small ones would, in all. This keeps an asset, and the
/// memory to import it, within about 2.3 times the model's weights.
int64_t allowance_for_large_squares(Graph& graph) {
  int64_t allowance = 3 << 19;
  for (const Node* node : graph.sweep()) {
    if (node->type == LayerType::Pack && node->out().is_constant()) allowance += node->in(0).count().factor / 2;
  }
  return allowance;
}

}  // namespace

int choose_winograd(Graph& graph) {
  // Its transforms would magnify the rounding of narrow weights.
  if (graph.session.options.prefer_size || graph.session.options.weights != WeightFormat::float32) return 0;
  const std::vector<bool> exact = find_exact_values(graph);
  int64_t allowance = allowance_for_large_squares(graph);
  return graph.rewrite([&](const Node& node) {
    const Node* pack = node.type == LayerType::Conv && !contains(exact, node.out()) ? constant_pack_of(&node) : nullptr;
    if (!pack) return graph.absent();
    auto p = node.as<ConvParams>();
    const Shape w = pack->in(0).shape().to_shape();
    const auto is_plain = [](const WindowAxis& axis) { return axis.stride == 1 && axis.dilation == 1; };
    if (p.layout != WeightLayout::panels || pack->as<PackParams>().groups != 1 || w.rank() != 4 || w[2] != w[3] ||
        (w[2] != 3 && w[2] != 5) || !is_plain(p.window.axes[0]) || !is_plain(p.window.axes[1])) {
      return graph.absent();
    }
    constexpr int64_t kUsualSize = 48;
    const auto size = [&](int axis) {
      return node.out().size(axis).known() ? node.out().size(axis).factor : kUsualSize;
    };
    const auto cost = [&](int m) { return estimated_cost(m, w[2], size(1), size(2), w[1], w[0]); };
    // The asset grows, so a small gain is not enough.
    const int64_t extra = capped_product({6 * 6 - 4 * 4, w[0], w[1]});
    const int m = w[2] == 3 && extra <= allowance && cost(4) < cost(2) - cost(2) / 8 ? 4 : 2;
    if (cost(m) > cost(1) - cost(1) / 5) return graph.absent();
    if (m == 4) allowance -= extra;
    p.layout = w[2] == 5 ? WeightLayout::winograd2_of_5x5 : m == 2 ? WeightLayout::winograd2 : WeightLayout::winograd4;
    const Expr packed = graph.add({LayerType::Pack, pack->inputs, numbers(PackParams{p.layout, 1})});
    return graph.add({LayerType::Conv, {node.in(0), packed, node.in(2)}, numbers(p)});
  });
}

}  // namespace sennet::importer

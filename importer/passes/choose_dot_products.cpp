#include "passes/passes.h"
#include "passes/patterns.h"

// With lanes across a few outputs, most lanes idle and one row is a single long chain of sums. Lanes along the inputs
// add in another order, so the choice is made here and recorded in the asset.
namespace sennet::importer {
namespace {

bool is_dense_over_pixels(const Node& conv, const Node& pack) {
  const auto p = conv.as<ConvParams>();
  return p.layout == WeightLayout::panels && !p.planar_input && !has_padding(p.window) &&
         pack.as<PackParams>().groups == 1 && pack.in(0).shape().product(2) == 1 &&
         std::all_of(p.window.axes, p.window.axes + p.window.rank, [](const WindowAxis& a) { return a.stride == 1; });
}

/// Adding up the lanes costs about as much as 64 inputs for every four outputs.
bool pays(int64_t inputs, int64_t outputs) { return in_range(outputs, 1, 8) && inputs >= 64 * divide_up(outputs, 4); }

}  // namespace

int choose_dot_products(Graph& graph) {
  return graph.rewrite([&](const Node& node) {
    const Node* pack = constant_pack_of(&node);
    if (!pack ||
        (node.type != LayerType::Dense && (node.type != LayerType::Conv || !is_dense_over_pixels(node, *pack))))
      return graph.absent();
    const Shape w = pack->in(0).shape().to_shape();
    const bool inputs_first = pack->as<PackParams>().inputs_first;
    if (!pays(w[!inputs_first], w[inputs_first]) || node.in(2).count() != w[inputs_first]) return graph.absent();
    Expr rows = try_reshape(pack->in(0), {w[0], w[1]});
    if (inputs_first) rows = transpose(rows, {1, 0});
    if (pack->in(1)) rows = rows * unsqueeze(pack->in(1), {1});
    graph.bake(rows);
    return graph.add({LayerType::Dense, {node.in(0), rows, node.in(2)}, numbers(DenseParams{true})});
  });
}

}  // namespace sennet::importer

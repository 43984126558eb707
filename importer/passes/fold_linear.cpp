#include "passes/layout.h"
#include "passes/linear.h"
#include "passes/passes.h"
#include "passes/patterns.h"

namespace sennet::importer {
namespace {

using Eigen::ArrayXd;

/// The scale waits in the Pack node, so that the weights are read and written only once.
Expr fold_into_producer(const Node& layer, const Node& pack, const Linear& linear) {
  Graph& graph = linear.x.graph();
  const Shape shape = {linear.scale.size()};
  Operation folded = layer;
  if (!(linear.scale == 1).all()) {
    const ArrayXd scale = pack.in(1) ? (to_array(pack.in(1)) * linear.scale).eval() : linear.scale;
    folded.inputs[1] = graph.add({LayerType::Pack, {pack.in(0), from_array(graph, scale, shape)}, pack.params});
  }
  folded.inputs[2] = from_array(graph, to_array(layer.in(2)) * linear.scale + linear.shift, shape);
  return graph.add(folded);
}

/// Padding stands for zeros after the shift, which a folded shift would change.
bool pads_with_zeros(const Node& layer) {
  if (layer.type == LayerType::Dense) return false;
  return layer.type == LayerType::ConvTranspose || has_padding(layer.as<ConvParams>().window);
}

Expr fold_into_consumer(const Node& layer, const Node& pack, const Linear& linear) {
  Graph& graph = linear.x.graph();
  const auto p = pack.as<PackParams>();
  const Shape shape = pack.in(0).shape().to_shape();
  const int64_t taps = product(shape, 2), rows_in_group = shape[0] / p.groups;
  ArrayXd weights = to_array(pack.in(0)), added = ArrayXd::Zero(layer.in(2).count().factor);
  for (int64_t row = 0; row < shape[0]; ++row) {
    for (int64_t column = 0; column < shape[1]; ++column) {
      const int64_t across = row / rows_in_group * shape[1] + column;
      const int64_t input = p.inputs_first ? row : across, output = p.inputs_first ? across : row;
      auto kernel = weights.segment((row * shape[1] + column) * taps, taps);
      added[output] += kernel.sum() * linear.shift[input];
      kernel *= linear.scale[input];
    }
  }
  if (pack.in(1)) added *= to_array(pack.in(1));
  const Expr packed = graph.add({LayerType::Pack, {from_array(graph, weights, shape), pack.in(1)}, pack.params});
  return graph.add(
      {layer.type, {linear.x, packed, from_array(graph, to_array(layer.in(2)) + added, {added.size()})}, layer.params});
}

}  // namespace

int fold_linear(Graph& graph) {
  const std::vector<bool> exact = find_exact_values(graph), delicate = find_exact_values(graph, true);
  return graph.rewrite([&](const Node& node) {
    const std::optional<Linear> linear = contains(exact, node.out()) ? std::nullopt : Linear::of(node.out());
    const Node* before = linear ? linear->x.sole_producer() : nullptr;
    if (!before) return graph.absent();
    if (const Node* pack = constant_pack_of(before)) {
      const std::optional<Linear> by_channel = linear->along_rows(before->in(2).count());
      return by_channel && by_channel->has_moderate_scale() ? fold_into_producer(*before, *pack, *by_channel)
                                                            : graph.absent();
    }
    const std::optional<Linear> first = contains(delicate, node.out()) ? std::nullopt : Linear::of(linear->x);
    const std::optional<Linear> both = first ? linear->after(*first) : std::nullopt;
    return both ? both->build() : graph.absent();
  });
}

int fold_linear_forward(Graph& graph) {
  const std::vector<bool> exact = find_exact_values(graph);
  return graph.rewrite([&](const Node& node) {
    // Larger weights are not worth a copy in double: beside them the scaling costs nothing.
    constexpr int64_t kMostWeights = 1 << 20;
    const Node* pack = contains(exact, node.out()) ? nullptr : constant_pack_of(&node);
    if (!pack || !node.in(0).sole_producer() || !in_range(pack->in(0).count().factor, 1, kMostWeights))
      return graph.absent();
    const Node* moved = node.in(0).made_by(LayerType::Transpose);
    std::optional<Linear> linear =
        Linear::of(moved && Linear::of(moved->in(0)) ? with_transpose_hoisted(node.in(0)) : node.in(0));
    if (linear) linear = linear->along_rows(node.in(0).size(-1));
    if (!linear || !linear->is_well_conditioned() || !linear->has_moderate_scale() ||
        (pads_with_zeros(node) && !(linear->shift == 0).all()))
      return graph.absent();
    return fold_into_consumer(node, *pack, *linear);
  });
}

}  // namespace sennet::importer

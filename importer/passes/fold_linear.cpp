#include "passes/layout.h"
#include "passes/linear.h"
#include "passes/passes.h"
#include "passes/patterns.h"
#include "passes/sensitivity.h"
#include "passes/weights.h"

// Scales and shifts by constants merge with each other and with weights. Each such fold rounds at other places than the
// file does, so it leaves delicate values alone, and never adds a large term that must cancel.
namespace sennet::importer {
namespace {

using Eigen::ArrayXd;

/// More weights are not worth a copy in double: beside them the scaling of their input costs nothing.
constexpr int64_t kMostRescaledWeights = 1 << 20;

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

Expr fold_backward(const Node& node, const ErrorGains& gains) {
  Graph& graph = node.out().graph();
  const std::optional<Linear> linear = Linear::of(node.out());
  const Node* before = linear ? linear->x.sole_producer() : nullptr;
  if (!before) return graph.absent();
  if (const Node* pack = constant_pack_of(before)) {
    const std::optional<Linear> by_channel = linear->along_rows(before->in(2).count());
    if (!by_channel || !by_channel->has_moderate_scale()) return graph.absent();
    if (!(by_channel->scale == 1).all() && !may_change_weights(*pack)) return graph.absent();
    return fold_into_producer(*before, *pack, *by_channel);
  }
  const std::optional<Linear> first = Linear::of(linear->x);
  if (!first) return graph.absent();
  const std::optional<Linear> both = linear->after(*first, gains.largest_cancelling_term(node.out()));
  return both ? both->build() : graph.absent();
}

/// Rounded weights have one step for all inputs of a channel. Scales that differ would leave some inputs few steps, and
/// a shift would multiply the rounding error.
bool survives_rounding(const Linear& linear) {
  return linear.shifts_by_at_most(0) && (linear.scale == linear.scale[0]).all();
}

/// `largest_shift` is what the layer may add to its sums and cancel again.
Expr fold_forward(const Node& layer, const Node& pack, double largest_shift) {
  Graph& graph = layer.out().graph();
  const Expr input = layer.in(0);
  if (!input.sole_producer() || !in_range(pack.in(0).count().factor, 1, kMostRescaledWeights)) return graph.absent();
  const Node* moved = input.made_by(LayerType::Transpose);
  std::optional<Linear> linear = Linear::of(moved && Linear::of(moved->in(0)) ? with_transpose_hoisted(input) : input);
  if (linear) linear = linear->along_rows(input.size(-1));
  if (!linear || !linear->has_moderate_scale()) return graph.absent();
  if (!linear->shifts_by_at_most(pads_with_zeros(layer) ? 0 : largest_shift)) return graph.absent();
  if (graph.session.options.weights != WeightFormat::float32 && !survives_rounding(*linear)) return graph.absent();
  return may_change_weights(pack) ? fold_into_consumer(layer, pack, *linear) : graph.absent();
}

}  // namespace

int fold_linear(Graph& graph) {
  const Sensitivity sensitivity(graph);
  const ErrorGains gains(graph);
  return graph.rewrite([&](const Node& node) {
    return sensitivity.is_delicate(node.out()) ? graph.absent() : fold_backward(node, gains);
  });
}

int fold_linear_forward(Graph& graph) {
  const Sensitivity sensitivity(graph);
  const ErrorGains gains(graph);
  return graph.rewrite([&](const Node& node) {
    const Node* pack = constant_pack_of(&node);
    if (!pack || sensitivity.is_delicate(node.out())) return graph.absent();
    const bool may_cancel = !sensitivity.needs_exact_zeros(node.out());
    return fold_forward(node, *pack, may_cancel ? gains.largest_cancelling_term(node.in(0)) : 0);
  });
}

}  // namespace sennet::importer

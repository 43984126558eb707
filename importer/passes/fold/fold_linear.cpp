#include "passes/fold/fold.h"
#include "passes/fold/linear.h"
#include "passes/shared/analyses.h"
#include "passes/shared/patterns.h"
#include "passes/shared/reorder.h"
#include "passes/shared/weights.h"

// Scales and shifts by constants merge with each other and with weights, and then cost a run nothing:
//
//   backward   (W x + b) s + t  =  (s W) x + (b s + t)
//   forward    W (x s + t) + b  =  (W s) x + (b + W t)
//
// Each such fold rounds at other places than the file does, so it leaves delicate values alone, and never adds a large
// term that must cancel. Forward, that term is W t, which is why a true 0 may not stay one.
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
  if (linear.scales()) {
    ArrayXd scale = linear.scale;
    if (const Expr earlier = pack.in(PackInput::kScale)) scale *= to_array(earlier);
    folded.inputs[ProductInput::kWeights] =
        graph.add({LayerType::Pack, {pack.in(PackInput::kWeights), from_array(graph, scale, shape)}, pack.params});
  }
  const ArrayXd bias = to_array(layer.in(ProductInput::kBias)) * linear.scale + linear.shift;
  folded.inputs[ProductInput::kBias] = from_array(graph, bias, shape);
  return graph.add(folded);
}

/// Folds a node that scales and shifts into the weights before it, or merges it with another such node.
Expr fold_backward(const Node& node, Analyses& analyses) {
  Graph& graph = node.out().graph();
  const std::optional<Linear> linear = Linear::of(node.out());
  if (!linear) return graph.absent();
  const Node* before = linear->x.sole_producer();
  if (!before) return graph.absent();

  if (const Node* pack = constant_pack_of(*before)) {
    const std::optional<Linear> by_channel = linear->along_rows(before->in(ProductInput::kBias).count());
    if (!by_channel || !by_channel->has_moderate_scale()) return graph.absent();
    // A mere shift changes only the bias.
    if (by_channel->scales() && !may_change_weights(*pack)) return graph.absent();
    return analyses.is_delicate(node.out()) ? graph.absent() : fold_into_producer(*before, *pack, *by_channel);
  }

  const std::optional<Linear> first = Linear::of(linear->x);
  if (!first || analyses.is_delicate(node.out())) return graph.absent();
  const std::optional<Linear> both = linear->after(*first, analyses.largest_cancelling_term(node.out()));
  return both ? both->build() : graph.absent();
}

/// `linear` has one number for each input channel.
Expr fold_into_consumer(const Node& layer, const Node& pack, const Linear& linear) {
  Graph& graph = linear.x.graph();
  const auto params = pack.as<PackParams>();
  const Shape shape = pack.in(PackInput::kWeights).shape().to_shape();
  const int64_t rows = shape[0];
  const int64_t columns = shape[1];
  const int64_t taps = product(shape, 2);
  const int64_t rows_in_group = rows / params.groups;

  // Each row and column holds the taps from one input channel to one output channel. Rows count the channels of all
  // groups, and columns only those of the row's group.
  ArrayXd weights = to_array(pack.in(PackInput::kWeights));
  ArrayXd weighted_shift = ArrayXd::Zero(layer.in(ProductInput::kBias).count().factor);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      const int64_t column_channel = row / rows_in_group * columns + column;
      const int64_t input = params.inputs_first ? row : column_channel;
      const int64_t output = params.inputs_first ? column_channel : row;
      auto kernel = weights.segment((row * columns + column) * taps, taps);
      weighted_shift[output] += kernel.sum() * linear.shift[input];
      kernel *= linear.scale[input];
    }
  }

  // A backward fold has left its scale in the Pack, and that applies to the shift's share too.
  const Expr output_scale = pack.in(PackInput::kScale);
  if (output_scale) weighted_shift *= to_array(output_scale);
  const Expr packed = graph.add({LayerType::Pack, {from_array(graph, weights, shape), output_scale}, pack.params});
  const ArrayXd bias = to_array(layer.in(ProductInput::kBias)) + weighted_shift;
  return graph.add({layer.type, {linear.x, packed, from_array(graph, bias, {bias.size()})}, layer.params});
}

/// Padding stands for zeros after the shift, which a folded shift would change. So do the gaps that a ConvTranspose
/// leaves between its inputs.
bool pads_with_zeros(const Node& layer) {
  if (layer.type == LayerType::Dense) return false;
  return layer.type == LayerType::ConvTranspose || has_padding(layer.as<ConvParams>().window);
}

/// Rounded weights have one step for all inputs of a channel. Scales that differ would leave some inputs few steps, and
/// a shift would multiply the rounding error.
bool survives_rounding(const Linear& linear) {
  return linear.shifts_by_at_most(0) && (linear.scale == linear.scale[0]).all();
}

/// The scale and shift that make a layer's input, for each of its channels.
std::optional<Linear> linear_of_channels(Expr input) {
  // A model that normalizes its image does so channels-first, in front of the first Conv's transpose.
  const Node* moved = input.made_by(LayerType::Transpose);
  const bool is_behind_transpose = moved && Linear::of(moved->in(kOnlyInput));
  const std::optional<Linear> linear = Linear::of(is_behind_transpose ? with_transpose_hoisted(input) : input);
  if (!linear) return std::nullopt;
  return linear->along_rows(input.size(-1));
}

Expr fold_forward(const Node& layer, const Node& pack, Analyses& analyses) {
  Graph& graph = layer.out().graph();
  const Expr input = layer.in(ProductInput::kValues);
  const int64_t weight_count = pack.in(PackInput::kWeights).count().factor;
  if (!input.sole_producer() || !in_range(weight_count, 1, kMostRescaledWeights)) return graph.absent();

  const std::optional<Linear> linear = linear_of_channels(input);
  if (!linear || !linear->has_moderate_scale() || analyses.is_delicate(layer.out())) return graph.absent();
  // The layer would add the shift to its sums, and cancel it again.
  const bool may_shift = !pads_with_zeros(layer) && !analyses.needs_exact_zeros(layer.out());
  if (!linear->shifts_by_at_most(may_shift ? analyses.largest_cancelling_term(input) : 0)) return graph.absent();
  const ImportOptions& options = graph.session.options;
  const bool rounds = options.weights != WeightFormat::float32 || options.quantize.mode != QuantizeMode::none;
  if (rounds && !survives_rounding(*linear)) return graph.absent();
  return may_change_weights(pack) ? fold_into_consumer(layer, pack, *linear) : graph.absent();
}

}  // namespace

int fold_linear(Graph& graph) {
  Analyses analyses(graph);
  return graph.rewrite([&](const Node& node) { return fold_backward(node, analyses); });
}

int fold_linear_forward(Graph& graph) {
  Analyses analyses(graph);
  return graph.rewrite([&](const Node& node) {
    const Node* pack = constant_pack_of(node);
    return pack ? fold_forward(node, *pack, analyses) : graph.absent();
  });
}

}  // namespace sennet::importer

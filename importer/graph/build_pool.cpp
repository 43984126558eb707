#include "graph/build_pool.h"

// A pool with a window is one Pool layer, and a global one is a Reduce. A norm is either's sum, between two powers.
namespace sennet::importer {
namespace {

/// The outputs are channels-last.
std::vector<Expr> add_pool_layer(Expr image, const PoolParams& params, ChannelOrder channels, int output_count) {
  SENNET_ASSERT(in_range(params.window.rank, 1, kMostSpatialAxes));
  const Expr input = to_layer_order(image, channels, image_rank_under(params.window));
  return image.graph().add({LayerType::Pool, {input}, numbers(params)}, output_count);
}

Expr magnitudes_to_the(double exponent, Expr x) { return power(apply(Op::abs, x), like(x, exponent)); }

/// The flat position at which each channel of each image starts, in a shape that broadcasts over channels-first ones.
Expr plane_starts(Expr image, int rank) {
  Graph& graph = image.graph();
  const Expr plane_size = reduce(ReduceParams::multiply, shape_of(image, kBatchAndChannelAxes), Axes{0}, false);
  const Expr starts = iota(size_of(image, 0) * size_of(image, 1)) * plane_size;
  const Axes ones(rank - kBatchAndChannelAxes, 1);
  return reshape(starts, list(graph, {shape_of(image, 0, kBatchAndChannelAxes), graph.ints(ones)}));
}

}  // namespace

Expr build_pool(Expr image, const PoolParams& params, ChannelOrder channels) {
  const Expr pooled = add_pool_layer(image, params, channels, 1).front();
  return from_layer_order(pooled, channels, image_rank_under(params.window));
}

Expr build_norm_pool(Expr image, const PoolParams& params, double exponent, ChannelOrder channels) {
  SENNET_ASSERT(params.kind == PoolParams::sum);
  const Expr sums = build_pool(magnitudes_to_the(exponent, image), params, channels);
  return power(sums, like(image, 1 / exponent));
}

Expr build_global_pool(Expr image, ReduceParams::Kind kind, ChannelOrder channels) {
  Expr axes = spatial_axes(image);
  if (channels == ChannelOrder::last) axes = axes - 1.0;
  return reduce(kind, image, axes, /*keeps_axes=*/true, /*none_if_empty=*/true);
}

Expr build_global_norm_pool(Expr image, double exponent, ChannelOrder channels) {
  const Expr sums = build_global_pool(magnitudes_to_the(exponent, image), ReduceParams::sum, channels);
  return power(sums, like(image, 1 / exponent));
}

PooledMaxima build_max_pool_with_indices(Expr image, const PoolParams& params) {
  SENNET_ASSERT(params.kind == PoolParams::maximum);
  enum : uint8_t { kMaxima, kIndices, kOutputCount };
  const int rank = image_rank_under(params.window);
  const std::vector<Expr> outputs = add_pool_layer(image, params, ChannelOrder::first, kOutputCount);
  const Expr values = to_channels_first(outputs[kMaxima], rank);
  // The layer's indices count only within one channel of one image.
  const Expr starts = plane_starts(image, rank);
  return {.values = values, .indices = to_channels_first(outputs[kIndices], rank) + starts};
}

}  // namespace sennet::importer

#include "passes/layout/planar_pools.h"

#include "passes/shared/patterns.h"

// A Pool treats all channels alike, so it can take each plane of a channels-first image as an image with one channel,
// and needs neither transpose. Its vector lanes then go along the rows. Each window keeps the order of its taps.
namespace sennet::importer {
namespace {

/// So few channels leave most lanes idle, so planes are quicker even if a transpose must follow.
constexpr int64_t kFewPooledChannels = 4;
/// With more channels, a row must fill the lanes as well as they do: with this many outputs, at up to this stride.
constexpr int64_t kShortestPooledRow = 16;
constexpr int64_t kLongestPlanarStride = 4;

bool has_long_rows(const Node& pool) {
  const Window window = pool.as<PoolParams>().window;
  const int last = static_cast<int>(window.rank) - 1;
  // Outputs whose windows reach the padding are computed one by one.
  const int64_t shortest = kShortestPooledRow * std::max<int64_t>(pool.as<PoolParams>().taps[last] / 2, 1);
  return !pool.out().size(-2).known_below(shortest) && window.axes[last].stride <= kLongestPlanarStride;
}

}  // namespace

Expr pool_by_planes(const Node& transposition, bool meets_another) {
  Graph& graph = transposition.out().graph();
  const Node* pool = sole_producer_of(transposition.in(kOnlyInput), LayerType::Pool);
  if (!pool || pool->outputs.size() > 1) return graph.absent();
  const int rank = pool->out().rank();
  const Node* moved = pool->in(kOnlyInput).made_by(LayerType::Transpose);
  if (!moved || moved->params != moving_axis(rank, 1, rank - 1)) return graph.absent();
  const Expr image = moved->in(kOnlyInput);
  if (transposition.params != inverse(moved->params) || !image.has_rank() || image.size(1) == 1) return graph.absent();
  const bool has_few_channels = image.size(1).known_below(kFewPooledChannels + 1);
  if (!has_few_channels && (meets_another || !has_long_rows(*pool))) return graph.absent();

  Dims planes = Dims{image.size(0) * image.size(1)}.append(image.shape(), 2);
  planes.push_back(1);
  const Expr input = try_reshape(image, planes);
  if (!input) return input;
  return try_reshape(graph.add({pool->type, {input}, pool->params}), transposition.out().shape());
}

}  // namespace sennet::importer

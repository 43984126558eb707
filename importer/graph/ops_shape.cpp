#include <numeric>

#include "graph/ops.h"

// Formulas that move elements and compute nothing, and the permutations that describe such moves. They take care only
// of the types of their lists: the layers' own rules check axes and sizes.
namespace sennet::importer {
namespace {

/// Gives only the leading fields of ReshapeParams, since the rest is for formulas.
Expr reshape_as(ReshapeParams::Mode mode, Expr x, Expr listed, int64_t axis = 0) {
  return x.graph().add({LayerType::Reshape, {x, listed}, {mode, axis}});
}

}  // namespace

Expr reshape(Expr x, Expr shape) { return reshape_as(ReshapeParams::target_zeros, x, to_int64(shape)); }

Expr flatten(Expr x, int64_t axis) { return reshape_as(ReshapeParams::flatten, x, x.graph().absent(), axis); }

Expr squeeze(Expr x, const Axes& axes) {
  return axes.empty() ? x : reshape_as(ReshapeParams::squeeze, x, x.graph().ints(axes));
}

Expr unsqueeze(Expr x, const Axes& axes) {
  return axes.empty() ? x : reshape_as(ReshapeParams::unsqueeze, x, x.graph().ints(axes));
}

Expr raise_rank(Expr x, int rank) { return unsqueeze(x, identity_permutation(rank - x.rank())); }

Expr with_rank(Expr x, int rank) {
  if (x.rank() == rank) return x;
  // A Transpose takes only one rank, and this one moves nothing.
  return transpose(x, identity_permutation(rank));
}

Expr transpose(Expr x, const Axes& permutation) { return x.graph().add({LayerType::Transpose, {x}, permutation}); }

Axes identity_permutation(int rank) {
  Axes axes(std::max(rank, 0));
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Axes inverse(const Axes& permutation) {
  Axes result(permutation.size());
  for (int64_t i = 0; i < std::ssize(permutation); ++i) {
    SENNET_ASSERT(in_range<int64_t>(permutation[i], 0, std::ssize(permutation) - 1));
    result[permutation[i]] = i;
  }
  return result;
}

Axes moving_axis(int rank, int from, int to) {
  Axes axes = identity_permutation(rank);
  // A formula carries on after an error, with ranks and axes that mean nothing.
  if (!in_range(from, 0, rank - 1) || !in_range(to, 0, rank - 1)) return axes;
  axes.erase(axes.begin() + from);
  axes.insert(axes.begin() + to, from);
  return axes;
}

bool keeps_element_order(const Dims& shape, const Axes& permutation) {
  int64_t previous = -1;
  for (const int64_t axis : permutation) {
    if (shape[axis] == 1) continue;
    if (axis <= previous) return false;
    previous = axis;
  }
  return true;
}

Expr slice(Expr x, int64_t axis, const Entry& start, const Entry& end, int64_t step) {
  Graph& graph = x.graph();
  const Expr starts = list(graph, {start});
  const Expr ends = list(graph, {end});
  const Expr axes = graph.ints({axis});
  const Expr steps = step == 1 ? graph.absent() : graph.ints({step});
  return graph.add({LayerType::Slice, {x, starts, ends, axes, steps}});
}

Expr concat(const std::vector<Expr>& parts, int64_t axis) {
  SENNET_ASSERT(!parts.empty());
  return parts.front().graph().add({LayerType::Concat, parts, {axis}});
}

Expr expand(Expr x, Expr shape) { return x.graph().add({LayerType::Expand, {x, to_int64(shape)}}); }

Expr zeros(Expr shape, DataType type) { return expand(shape.graph().scalar(0, type), shape); }

Expr pad(Expr x, Expr before, Expr after, Expr axes, PadMode mode, Expr value) {
  return x.graph().add({LayerType::Pad, {x, before, after, to_int64(axes), value}, numbers(PadParams{mode})});
}

Expr gather(Expr x, Expr indices, int64_t axis) {
  return x.graph().add({LayerType::Gather, {x, to_int64(indices)}, {axis}});
}

Expr iota(Expr count) { return count.graph().add({LayerType::Range, {like(count, 0), count, like(count, 1)}}); }

}  // namespace sennet::importer

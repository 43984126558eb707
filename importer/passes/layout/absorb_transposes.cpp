#include "layers/matrices.h"
#include "passes/layout/layout.h"
#include "passes/shared/patterns.h"
#include "passes/shared/regrouping.h"
#include "platform/assert.h"

// Some layers can read or write a tensor in another order for next to nothing, since they gather its elements anyhow.
// This pass hands them the transposes that did not cancel. They compute the same sums, so it always applies.
namespace sennet::importer {
namespace {

/// A patch of more channels than this is better read channels-last, even at the price of a transpose.
constexpr int64_t kMostPlanarChannels = 4;

/// Where a product needs the contiguous axis of a tensor to be, in the matrix that it sees.
enum class ContiguousAxis : uint8_t {
  last,    ///< The left matrix is read in place, row by row.
  either,  ///< The right one is packed, which is quick along either of its axes.
};

AxisOrder to_axis_order(const Axes& axes) {
  SENNET_ASSERT(axes.size() <= kMaxRank);
  AxisOrder order = {.rank = std::ssize(axes)};
  std::copy(axes.begin(), axes.end(), order.order);
  return order;
}

/// Lets a product read that input through its Transpose, and notes it in `order`. Returns whether it does.
bool read_through(Operation& product, size_t input, AxisOrder& order, ContiguousAxis needed) {
  const Node* moved = product.in(input).made_by(LayerType::Transpose);
  if (!moved || moved->params.size() < 2) return false;
  const Axes permutation = in_axis_order(moved->params, order);
  const int64_t last = std::ssize(permutation) - 1;
  const bool suits = permutation[last] == last || (needed == ContiguousAxis::either && permutation[last - 1] == last);
  if (!suits) return false;
  order = to_axis_order(permutation);
  product.inputs[input] = moved->in(kOnlyInput);
  return true;
}

Expr absorb_into_matmul(const Node& node) {
  Graph& graph = node.out().graph();
  Operation product = node;
  auto params = node.as<MatMulParams>();
  bool has_changed = read_through(product, BinaryInput::kLeft, params.a, ContiguousAxis::last);
  has_changed |= read_through(product, BinaryInput::kRight, params.b, ContiguousAxis::either);
  product.params = numbers(params);
  return has_changed ? graph.add(product) : graph.absent();
}

Expr absorb_into_attention(const Node& node) {
  Graph& graph = node.out().graph();
  Operation attention = node;
  auto params = node.as<AttentionParams>();
  bool has_changed = read_through(attention, AttentionInput::kQueries, params.q, ContiguousAxis::last);
  has_changed |= read_through(attention, AttentionInput::kKeys, params.k, ContiguousAxis::either);
  has_changed |= read_through(attention, AttentionInput::kValues, params.v, ContiguousAxis::either);
  attention.params = numbers(params);
  return has_changed ? graph.add(attention) : graph.absent();
}

/// A network's first Conv can read the few planes of a channels-first image as they are.
Expr absorb_into_conv(const Node& node) {
  Graph& graph = node.out().graph();
  const Expr image = node.in(ProductInput::kValues);
  const Node* moved = sole_producer_of(image, LayerType::Transpose);
  auto params = node.as<ConvParams>();
  if (!moved || params.layout != WeightLayout::panels || params.planar_input) return graph.absent();
  const int rank = node.out().rank();
  if (moved->params != moving_axis(rank, 1, rank - 1) || !image.size(-1).known_below(kMostPlanarChannels + 1)) {
    return graph.absent();
  }
  params.planar_input = true;
  Operation planar = node;
  planar.params = numbers(params);
  planar.inputs[ProductInput::kValues] = moved->in(kOnlyInput);
  return graph.add(planar);
}

Expr written_by_shuffle(const Node& shuffle, const Axes& order) {
  Graph& graph = shuffle.out().graph();
  auto params = shuffle.as<DepthToSpaceParams>();
  if (params.planar_output || order != moving_axis(kImageRank, kImageRank - 1, 1)) return graph.absent();
  params.planar_output = true;
  return graph.add({shuffle.type, shuffle.inputs, numbers(params)});
}

Expr written_by_attention(const Node& attention, const Axes& order) {
  Graph& graph = attention.out().graph();
  auto params = attention.as<AttentionParams>();
  if (params.out.rank != 0 || order.back() != attention.out().rank() - 1) return graph.absent();
  params.out = to_axis_order(inverse(order));
  return graph.add({attention.type, attention.inputs, numbers(params)});
}

/// The axes whose size is not 1.
Axes long_axes(const Dims& shape) {
  Axes axes = identity_permutation(shape.rank());
  std::erase_if(axes, [&](int64_t axis) { return shape[axis] == 1; });
  return axes;
}

/// The same behind a Reshape that only drops or adds axes of size 1, such as a batch of one.
Expr written_by_viewed_attention(const Node& attention, const Node& view, const Axes& order) {
  Graph& graph = view.out().graph();
  const Dims& written = attention.out().shape();
  const Dims& viewed = view.out().shape();
  const Axes written_axes = long_axes(written);
  const Axes viewed_axes = long_axes(viewed);
  const auto is_same_axis = [&](int64_t a, int64_t b) { return written[a] == viewed[b]; };
  if (written.rank() == 0 || !std::ranges::equal(written_axes, viewed_axes, is_same_axis)) return graph.absent();

  Axes own_order = identity_permutation(written.rank());
  std::erase_if(own_order, [&](int64_t axis) { return written[axis] != 1; });
  Dims shape;
  for (const int64_t axis : order) {
    shape.push_back(viewed[axis]);
    const auto place = std::ranges::find(viewed_axes, axis);
    if (place != viewed_axes.end()) own_order.push_back(written_axes[place - viewed_axes.begin()]);
  }
  return try_reshape(written_by_attention(attention, own_order), shape);
}

/// Two transposes with a Reshape between them are one.
Expr merged_across_reshape(const Node& view, const Axes& order) {
  Graph& graph = view.out().graph();
  const Node* attention = sole_producer_of(view.in(ReshapeInput::kValues), LayerType::Attention);
  if (attention && view.out().has_rank()) return written_by_viewed_attention(*attention, view, order);
  const Node* first = sole_producer_of(view.in(ReshapeInput::kValues), LayerType::Transpose);
  if (!first || !view.out().has_rank()) return graph.absent();
  const std::optional<Regrouping> regrouping = Regrouping::of(*first, view.out().shape());
  return regrouping ? regrouping->build(order) : graph.absent();
}

Expr absorb_into_producer(const Node& transposition) {
  const Expr x = transposition.in(kOnlyInput);
  const Axes& order = transposition.params;
  // One that moves no element was kept only so that it could cancel another.
  if (x.has_rank() && keeps_element_order(x.shape(), order)) return try_reshape(x, transposition.out().shape());

  const Node* before = x.sole_producer();
  if (!before) return x.graph().absent();
  switch (before->type) {
    case LayerType::DepthToSpace: return written_by_shuffle(*before, order);
    case LayerType::Attention: return written_by_attention(*before, order);
    case LayerType::Reshape: return merged_across_reshape(*before, order);
    default: return x.graph().absent();
  }
}

Expr absorb_transposes_at(const Node& node) {
  switch (node.type) {
    case LayerType::Transpose: return absorb_into_producer(node);
    case LayerType::MatMul: return absorb_into_matmul(node);
    case LayerType::Attention: return absorb_into_attention(node);
    case LayerType::Conv: return absorb_into_conv(node);
    default: return node.out().graph().absent();
  }
}

}  // namespace

int absorb_transposes(Graph& graph) { return graph.rewrite(absorb_transposes_at); }

}  // namespace sennet::importer

#include "passes/layout.h"
#include "passes/passes.h"

namespace sennet::importer {
namespace {

/// A patch of more channels than this is better read channels-last, even at the price of a transpose.
constexpr int64_t kMostPlanarChannels = 4;

const Node* sole_transpose(Expr value) { return value.sole_producer() ? value.made_by(LayerType::Transpose) : nullptr; }

AxisOrder axis_order(const Axes& axes) {
  AxisOrder order = {static_cast<int64_t>(axes.size())};
  std::copy(axes.begin(), axes.end(), order.order);
  return order;
}

/// Lets a product read that input through its Transpose.
bool read_through(Operation& product, size_t input, AxisOrder& order, bool keeps_last) {
  const Node* moved = product.in(input).made_by(LayerType::Transpose);
  if (!moved || order.rank != 0 || moved->params.size() < 2) return false;
  // One of the matrix's two axes must be contiguous for packing to be quick.
  const auto last = static_cast<int64_t>(moved->params.size()) - 1;
  if (moved->params[last] != last && (keeps_last || moved->params[last - 1] != last)) return false;
  order = axis_order(moved->params);
  product.inputs[input] = moved->in(0);
  return true;
}

Expr absorb_inputs(const Node& node) {
  Operation op = node;
  bool changed = false;
  if (node.type == LayerType::MatMul) {
    auto p = node.as<MatMulParams>();
    changed = read_through(op, 0, p.a, true);
    changed |= read_through(op, 1, p.b, false);
    op.params = numbers(p);
  } else if (node.type == LayerType::Attention) {
    auto p = node.as<AttentionParams>();
    changed = read_through(op, 0, p.q, true);
    changed |= read_through(op, 1, p.k, false);
    changed |= read_through(op, 2, p.v, false);
    op.params = numbers(p);
  } else if (const Node* moved = node.type == LayerType::Conv ? sole_transpose(node.in(0)) : nullptr) {
    auto p = node.as<ConvParams>();
    const int rank = node.out().rank();
    changed = p.layout == WeightLayout::panels && !p.planar_input && moved->params == moving_axis(rank, 1, rank - 1) &&
              node.in(0).size(-1).known_below(kMostPlanarChannels + 1);
    p.planar_input = true;
    op.params = numbers(p);
    op.inputs[0] = moved->in(0);
  }
  return changed ? node.out().graph().add(op) : node.out().graph().absent();
}

Expr absorb_into_producer(const Node& node) {
  Graph& graph = node.out().graph();
  const Expr x = node.in(0);
  if (x.has_rank() && keeps_element_order(x.shape(), node.params)) return try_reshape(x, node.out().shape());
  const Node* before = x.sole_producer();
  if (!before) return graph.absent();
  if (auto p = before->as<DepthToSpaceParams>();
      before->type == LayerType::DepthToSpace && !p.planar_output && node.params == moving_axis(4, 3, 1)) {
    p.planar_output = true;
    return graph.add({before->type, before->inputs, numbers(p)});
  }
  if (auto p = before->as<AttentionParams>();
      before->type == LayerType::Attention && p.out.rank == 0 && node.params.back() == x.rank() - 1) {
    p.out = axis_order(inverse(node.params));
    return graph.add({before->type, before->inputs, numbers(p)});
  }
  // Two transposes with a Reshape between them are one.
  const Node* first = before->type == LayerType::Reshape && x.has_rank() ? sole_transpose(before->in(0)) : nullptr;
  const std::optional<Regrouping> regrouping =
      first ? Regrouping::of(first->in(0), first->params, x.shape()) : std::nullopt;
  return regrouping ? regrouping->build(node.params) : graph.absent();
}

}  // namespace

int absorb_transposes(Graph& graph) {
  return graph.rewrite([](const Node& node) {
    return node.type == LayerType::Transpose ? absorb_into_producer(node) : absorb_inputs(node);
  });
}

}  // namespace sennet::importer

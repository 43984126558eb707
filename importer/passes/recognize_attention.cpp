#include "passes/passes.h"
#include "passes/patterns.h"

// softmax(scale q k + mask) v, with the scale on the product or on its factors.
namespace sennet::importer {
namespace {

/// Strips the scalings that only this reader needs, and multiplies `scale` by them.
Expr unscaled(Expr value, double& scale) {
  while (value.sole_producer()) {
    const std::optional<Affine> step = affine_step(value);
    if (!step || step->shift != 0) break;
    scale *= step->scale;
    value = step->x;
  }
  return value;
}

const Node* sole(Expr value, LayerType type) { return value.sole_producer() ? value.made_by(type) : nullptr; }

Expr attend(Expr scores, Expr mask, Expr values) {
  AttentionParams params = {1};
  const Node* product = sole(unscaled(scores, params.scale), LayerType::MatMul);
  if (!product || product->in(0).rank() < 2 || product->in(1).rank() < 2 || (mask && !mask.has_rank()))
    return values.graph().absent();
  const Expr queries = unscaled(product->in(0), params.scale), keys = unscaled(product->in(1), params.scale);
  return values.graph().add({LayerType::Attention, {queries, keys, values, mask}, numbers(params)});
}

}  // namespace

int recognize_attention(Graph& graph) {
  return graph.rewrite([&](const Node& node) {
    const Node* weights =
        node.type == LayerType::MatMul && node.in(1).rank() >= 2 ? sole(node.in(0), LayerType::Softmax) : nullptr;
    if (!weights) return graph.absent();
    const Expr scores = weights->in(0);
    const auto p = weights->as<SoftmaxParams>();
    if (p.logarithm || scores.rank() < 2 || Prepare::wrapped(p.axis, scores.rank()) != scores.rank() - 1)
      return graph.absent();
    const Node* masking = scores.sole_producer() ? made_by(scores, Op::add) : nullptr;
    if (!masking) return attend(scores, graph.absent(), node.in(1));
    for (size_t i = 0; i < 2; ++i) {
      // A mask that enlarges the scores is more than a mask.
      if (masking->in(i).shape() != scores.shape()) continue;
      if (const Expr found = attend(masking->in(i), masking->in(1 - i), node.in(1))) return found;
    }
    return graph.absent();
  });
}

}  // namespace sennet::importer

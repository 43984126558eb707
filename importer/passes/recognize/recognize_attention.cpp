#include "passes/recognize/recognize.h"
#include "passes/shared/patterns.h"

// softmax(scale q k + mask) v, with the scale on the product or on its factors, becomes one Attention layer, which
// never holds all scores at once. So nothing else may read the scores or their softmax.
//
// The scales become one factor, with a relative error of the same size, so this always applies.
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

/// Absent unless the scores are a scaled product of matrices. There may be no mask.
Expr attend(Expr scores, Expr mask, Expr values) {
  Graph& graph = values.graph();
  AttentionParams params = {.scale = 1};
  const Node* product = sole_producer_of(unscaled(scores, params.scale), LayerType::MatMul);
  if (!product || (mask && !mask.has_rank())) return graph.absent();
  const Expr scaled_queries = product->in(BinaryInput::kLeft);
  const Expr scaled_keys = product->in(BinaryInput::kRight);
  if (scaled_queries.rank() < 2 || scaled_keys.rank() < 2) return graph.absent();

  const Expr queries = unscaled(scaled_queries, params.scale);
  const Expr keys = unscaled(scaled_keys, params.scale);
  return graph.add({LayerType::Attention, {queries, keys, values, mask}, numbers(params)});
}

bool is_softmax_of_rows(const Node& layer) {
  const auto params = layer.as<SoftmaxParams>();
  const int rank = layer.in(kOnlyInput).rank();
  return !params.logarithm && rank >= 2 && Prepare::wrapped(params.axis, rank) == rank - 1;
}

/// Works backwards from the product with the values.
Expr attention_ending_in(const Node& product) {
  Graph& graph = product.out().graph();
  const Expr values = product.in(BinaryInput::kRight);
  const Node* weighting = sole_producer_of(product.in(BinaryInput::kLeft), LayerType::Softmax);
  if (values.rank() < 2 || !weighting || !is_softmax_of_rows(*weighting)) return graph.absent();

  const Expr scores = weighting->in(kOnlyInput);
  const Node* masking = scores.sole_producer() ? made_by(scores, Op::add) : nullptr;
  if (!masking) return attend(scores, graph.absent(), values);
  for (const size_t side : {BinaryInput::kLeft, BinaryInput::kRight}) {
    // A mask that enlarges the scores is more than a mask.
    if (masking->in(side).shape() != scores.shape()) continue;
    if (const Expr found = attend(masking->in(side), opposite_operand(*masking, side), values)) return found;
  }
  return graph.absent();
}

}  // namespace

int recognize_attention(Graph& graph) {
  return graph.rewrite(
      [&](const Node& node) { return node.type == LayerType::MatMul ? attention_ending_in(node) : graph.absent(); });
}

}  // namespace sennet::importer

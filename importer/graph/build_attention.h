#pragma once

#include "graph/ops.h"

// Attention and what surrounds it, for the legalizers and for the pass that finds it spelled out.
namespace sennet::importer {

/// From [batch, tokens, heads x depth] to [batch, tokens, heads, depth], and back.
Expr split_heads(Expr x, Expr heads);
Expr join_heads(Expr x);
inline Expr swap_heads_and_tokens(Expr x) { return transpose(x, {0, 2, 1, 3}); }
/// From [batch, tokens, heads x depth] to [batch, heads, tokens, depth], and back.
inline Expr to_heads_first(Expr x, int64_t heads) {
  return swap_heads_and_tokens(split_heads(x, x.graph().scalar_int(heads)));
}
inline Expr from_heads_first(Expr x) { return join_heads(swap_heads_and_tokens(x)); }

/// The last axis holds pairs: two neighbours if `interleaved`, and else one element from each half.
Expr with_pairs_swapped(Expr x, bool interleaved);
/// Turns the pairs among the first `width` elements of the last axis as complex numbers. The cosines and sines have one
/// element for each pair.
Expr rotated_pairs(Expr x, Expr width, Expr cosines, Expr sines, bool interleaved);

/// What to add to scores so that only those that are `allowed` count.
Expr bias_of(Expr allowed);

/// The order in which the layer reads keys of [..., keys, depth]. A Transpose in its place would draw others towards
/// it, through the Concat with a long past.
AxisOrder order_of_key_rows(int rank);

/// Whether one block of keys would take the Attention layer too long, since it cannot pause inside one.
bool is_too_deep_to_attend(Expr queries, Expr values);

/// The operands of attention as [batch, heads, tokens, depth], where keys and values may have a divisor of the heads.
/// layers/params.h explains the rest, which may be absent.
struct Attending {
  Expr queries;
  Expr keys;
  Expr values;
  Expr mask = queries.graph().absent();
  Expr starts = queries.graph().absent();
  Expr ends = queries.graph().absent();
  /// Without one, 1 over the root of the depth.
  std::optional<double> scale;
  double cap = 0;
  AttentionParams::Blind blind = AttentionParams::nan;
};

/// Gives [batch, heads, queries, depth of the values].
Expr build_attention(const Attending& attending);

/// The matrices that the layer never holds.
struct ScoreStages {
  Expr scaled;
  Expr capped;
  Expr masked;
  Expr weights;
};
ScoreStages build_score_stages(const Attending& attending);

}  // namespace sennet::importer

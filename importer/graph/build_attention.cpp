#include "graph/build_attention.h"

#include <cmath>

namespace sennet::importer {
namespace {

/// The depths of a query and of a value together, at which 16 queries and a block of keys make two full tiles.
constexpr int64_t kDeepestHead = 2048;

/// Repeats each head of keys or values for the heads of `queries` that share it.
Expr shared_by(Expr x, Expr queries) {
  if (x.size(1) == queries.size(1) || x.size(1) == 1) return x;
  const Expr count = size_of(queries, 1);
  const Expr heads = iota(count);
  return gather(x, heads / (count / size_of(x, 1)), 1);
}

void check_heads(const Attending& attending) {
  const Dim wanted = attending.queries.size(1);
  for (const Dim own : {attending.keys.size(1), attending.values.size(1)}) {
    if (!own.known() || !wanted.known() || own == wanted || (own != 0 && wanted.factor % own.factor == 0)) continue;
    attending.queries.graph().fail(
        error(ErrorCode::invalid_model, "{} query heads cannot share {} heads of keys and values", wanted, own));
  }
}

Expr scale_of(const Attending& attending) {
  if (attending.scale) return attending.queries.graph().scalar(*attending.scale);
  return 1.0 / apply(Op::sqrt, to_float(size_of(attending.queries, 3)));
}

/// One element for each of a pair: `first` and `second`.
Expr paired(Expr first, Expr second, bool interleaved) {
  if (!interleaved) return concat({first, second}, -1);
  const Expr pairs = concat({unsqueeze(first, {-1}), unsqueeze(second, {-1})}, -1);
  return reshape(pairs, {shape_of(first, 0, -1), size_of(first, -1) * 2});
}

}  // namespace

Expr split_heads(Expr x, Expr heads) {
  x = with_rank(x, 3);
  return reshape(x, {shape_of(x, 0, 2), heads, size_of(x, 2) / heads});
}

Expr join_heads(Expr x) {
  const Expr heads = size_of(x, 2);
  return reshape(x, {shape_of(x, 0, 2), heads * size_of(x, 3)});
}

Expr with_pairs_swapped(Expr x, bool interleaved) {
  const Expr half = size_of(x, -1) / 2;
  const Expr leading = shape_of(x, 0, -1);
  const Expr pairs = interleaved ? reshape(x, {leading, half, 2}) : reshape(x, {leading, 2, half});
  return reshape(slice(pairs, interleaved ? -1 : -2, -1, -kToTheEnd, -1), shape_of(x));
}

Expr rotated_pairs(Expr x, Expr width, Expr cosines, Expr sines, bool interleaved) {
  const std::vector<Dim>& known = width.value().elements;
  const bool is_whole = known.size() == 1 && known.front() == x.size(-1);
  const Expr turned = is_whole ? x : slice(x, -1, 0, width);
  // The tables are widened, and not the pairs taken apart, since all of a model's layers share the tables.
  const Expr own = turned * paired(cosines, cosines, interleaved);
  const Expr other = with_pairs_swapped(turned, interleaved) * paired(apply(Op::neg, sines), sines, interleaved);
  return is_whole ? own + other : concat({own + other, slice(x, -1, width, kToTheEnd)}, -1);
}

Expr bias_of(Expr allowed) { return where(allowed, allowed.graph().scalar(0), allowed.graph().scalar(-INFINITY)); }

AxisOrder order_of_key_rows(int rank) {
  AxisOrder order = {.rank = rank};
  std::ranges::copy(moving_axis(rank, rank - 1, rank - 2), order.order);
  return order;
}

bool is_too_deep_to_attend(Expr queries, Expr values) {
  const auto known_depth = [](Expr x) { return x.size(-1).known() ? x.size(-1).factor : 0; };
  return known_depth(queries) + known_depth(values) > kDeepestHead;
}

Expr build_attention(const Attending& attending) {
  Expr queries = attending.queries;
  Expr keys = attending.keys;
  Expr values = attending.values;
  check_heads(attending);
  if (is_too_deep_to_attend(queries, values)) {
    const Expr weights = build_score_stages(attending).weights;
    return matmul(weights, shared_by(values, queries));
  }

  AttentionParams params = {
      .scale = 1, .k = order_of_key_rows(4), .in_blocks = true, .cap = attending.cap, .blind = attending.blind};
  const Dim heads = queries.size(1);
  const Dim shared = keys.size(1);
  if (heads.known() && shared.known() && shared == values.size(1) && in_range(shared.factor, 1, heads.factor - 1)) {
    params.group = heads.factor / shared.factor;
  } else {
    keys = shared_by(keys, queries);
    values = shared_by(values, queries);
  }
  const Expr scale = scale_of(attending);
  if (const std::optional<double> known = scale.scalar()) {
    params.scale = *known;
  } else {
    queries = queries * scale;
  }
  return queries.graph().add({LayerType::Attention,
                              {queries, keys, values, attending.mask, attending.starts, attending.ends},
                              numbers(params)});
}

ScoreStages build_score_stages(const Attending& attending) {
  Graph& graph = attending.queries.graph();
  const Expr keys = shared_by(attending.keys, attending.queries);
  const Expr product = matmul(attending.queries, transpose(keys, {0, 1, 3, 2}));
  const Expr scaled = product * scale_of(attending);
  const Expr capped = attending.cap > 0 ? apply(Op::tanh, scaled / attending.cap) * attending.cap : scaled;

  const Expr places = iota(size_of(keys, 2));
  Expr masked = attending.mask ? capped + attending.mask : capped;
  if (attending.starts) masked = masked + bias_of(less_equal(attending.starts, places));
  if (attending.ends) masked = masked + bias_of(less(places, attending.ends));

  Expr weights = softmax(masked, -1);
  SENNET_ASSERT(attending.blind != AttentionParams::zeros_for_nan);
  if (attending.blind == AttentionParams::zeros) {
    const Expr highest = reduce(ReduceParams::maximum, masked, Axes{-1}, true);
    weights = where(equal(highest, graph.scalar(-INFINITY)), graph.scalar(0), weights);
  }
  return {.scaled = scaled, .capped = capped, .masked = masked, .weights = weights};
}

}  // namespace sennet::importer

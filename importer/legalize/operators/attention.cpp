#include <cmath>

#include "legalize/operators.h"

// The operators of transformers. Attention is written out as two products around a softmax, with all its masks summed
// into one bias. That is the form in which exporters spell it too, so one pass turns both into the Attention layer.
namespace sennet::importer {
namespace {

/// The inputs of ONNX's Attention, which has more than the layer.
struct AttentionNode {
  enum : uint8_t { kQueries, kKeys, kValues, kMask, kPastKeys, kPastValues, kKeyCounts };
};

/// From [batch, tokens, heads x depth] to [batch, tokens, heads, depth], with the heads that an attribute counts.
Expr split_heads(Call& call, Expr x, std::string_view attribute) {
  const int64_t heads = call.integer(attribute);
  call.require(in_range(heads, 1, kMaxSize), "{} is {}", attribute, heads);
  x = with_rank(x, 3);
  return reshape(x, {shape_of(x, 0, 2), heads, size_of(x, 2) / static_cast<double>(heads)});
}

Expr join_heads(Expr x) {
  const Expr heads = size_of(x, 2);
  return reshape(x, {shape_of(x, 0, 2), heads * size_of(x, 3)});
}

Expr swap_heads_and_tokens(Expr x) { return transpose(x, {0, 2, 1, 3}); }

/// As [batch, heads, tokens, depth].
Expr heads_first(Call& call, int input, std::string_view attribute, int rank) {
  if (rank == 3) return swap_heads_and_tokens(split_heads(call, call.in(input), attribute));
  const Expr x = with_rank(call.in(input), 4);
  const int64_t heads = call.integer(attribute, 0);
  call.require(heads == 0 || !x.size(1).known() || x.size(1) == heads, "{} is {}, but the shape is {}", attribute,
               heads, x.shape());
  return x;
}

/// Repeats each head of keys or values for the heads of `queries` that share it.
Expr shared_by(Call& call, Expr x, Expr queries) {
  const Dim own = x.size(1);
  const Dim wanted = queries.size(1);
  if (own == wanted || own == 1) return x;
  call.require(!own.known() || !wanted.known() || (own != 0 && wanted.factor % own.factor == 0),
               "{} query heads cannot share {} heads of keys and values", wanted, own);
  const Expr count = size_of(queries, 1);
  const Expr heads = iota(count);
  return gather(x, heads / (count / size_of(x, 1)), 1);
}

/// What to add to scores so that only those that are `allowed` count.
Expr bias_of(Expr allowed) { return where(allowed, allowed.graph().scalar(0), allowed.graph().scalar(-INFINITY)); }

/// The node's own mask, as numbers. Keys beyond its end are masked.
Expr given_mask(Call& call, Expr key_count) {
  Graph& graph = call.graph;
  const Expr given = call.in(AttentionNode::kMask);
  const Expr mask = given.type() == DataType::boolean ? bias_of(given) : given;
  call.require(mask.rank() <= 4, "the mask has {} axes, expected at most 4", mask.rank());
  if (call.opset < 24 || mask.rank() == 0) return to_float(mask);
  const Expr missing = maximum(key_count - size_of(mask, -1), graph.scalar_int(0));
  if (missing.scalar() == 0) return to_float(mask);
  return pad(to_float(mask), graph.ints({0}), list(graph, {missing}), graph.ints({-1}), PadMode::constant,
             graph.scalar(-INFINITY));
}

/// How many keys a query sees on one side of its own position. Negative for all.
int64_t window_size(Call& call, std::string_view attribute) {
  const int64_t size = call.opset >= 25 ? call.integer(attribute, -1) : -1;
  call.require(size >= -1, "{} is {}, expected -1 or more", attribute, size);
  return std::min(size, kMaxSize);
}

struct ScoreBias {
  /// Of all the masks that the node asks for, or absent.
  Expr sum;
  /// With 4 axes, the last of size 1: whether a query sees no key at all. Absent if each sees one.
  Expr is_blind;
};

ScoreBias score_bias(Call& call, Expr queries, Expr all_keys) {
  Graph& graph = call.graph;
  const Expr query_count = size_of(queries, 2);
  const Expr key_count = size_of(all_keys, 2);
  const Expr keys = iota(key_count);
  Expr sum = call.has(AttentionNode::kMask) ? given_mask(call, key_count) : graph.absent();
  const auto allow_only = [&](Expr allowed) { sum = sum ? sum + bias_of(allowed) : bias_of(allowed); };

  // Among the keys, the queries follow the past, or are the last ones before the padding.
  Expr positions = unsqueeze(iota(query_count), {1});
  if (call.has(AttentionNode::kPastKeys)) positions = positions + size_of(call.in(AttentionNode::kPastKeys), 2);
  if (call.has(AttentionNode::kKeyCounts)) {
    const Expr lengths = unsqueeze(with_rank(to_int64(call.in(AttentionNode::kKeyCounts)), 1), {1, 2, 3});
    allow_only(less(keys, lengths));
    positions = positions + (lengths - query_count);
  }
  const int64_t left = window_size(call, "left_window_size");
  const int64_t right = window_size(call, "right_window_size");
  if (left >= 0) allow_only(less_equal(positions - graph.scalar_int(left), keys));
  // The limits on the right come last, since by themselves they leave the first key to every query.
  const bool may_be_blind = static_cast<bool>(sum);
  if (right >= 0) allow_only(less_equal(keys, positions + graph.scalar_int(right)));
  if (call.flag("is_causal")) allow_only(less_equal(keys, positions));
  if (!may_be_blind) return {sum, graph.absent()};

  const Expr with_all_axes = expand(sum, graph.ints({1, 1, 1, 1}));
  const Expr highest = reduce(ReduceParams::maximum, with_rank(with_all_axes, 4), Axes{3}, true);
  const Expr is_blind = equal(highest, graph.scalar(-INFINITY));
  const bool all_see = reduce(ReduceParams::maximum, is_blind, graph.absent(), false).scalar() == 0;
  return {sum, all_see ? graph.absent() : is_blind};
}

Expr score_scale(Call& call, Expr queries) {
  if (call.has_attribute("scale")) return call.graph.scalar(call.real("scale"));
  return 1.0 / apply(Op::sqrt, to_float(size_of(queries, 3)));
}

void attention(Call& call) {
  enum : uint8_t { kResult, kPresentKeys, kPresentValues, kScores };
  const int rank = call.rank(call.in(AttentionNode::kQueries));
  call.require(rank == 3 || rank == 4, "the queries have {} axes, expected 3 or 4", rank);
  call.require(call.has(AttentionNode::kPastKeys) == call.has(AttentionNode::kPastValues),
               "past_key and past_value must be given together");
  call.require(!call.has(AttentionNode::kPastKeys) || !call.has(AttentionNode::kKeyCounts),
               "nonpad_kv_seqlen cannot be given together with past_key");
  call.type("softmax_precision", DataType::float32);  // Every float is computed as float32.

  // All three as [batch, heads, tokens, depth], with the past in front of the new keys and values.
  const Expr queries = heads_first(call, AttentionNode::kQueries, "q_num_heads", rank);
  Expr keys = heads_first(call, AttentionNode::kKeys, "kv_num_heads", rank);
  Expr values = heads_first(call, AttentionNode::kValues, "kv_num_heads", rank);
  if (call.has(AttentionNode::kPastKeys)) {
    keys = concat({call.in(AttentionNode::kPastKeys), keys}, 2);
    values = concat({call.in(AttentionNode::kPastValues), values}, 2);
  }
  call.out(kPresentKeys, keys);
  call.out_as(kPresentValues, values, call.declared(AttentionNode::kValues));
  keys = shared_by(call, keys, queries);
  values = shared_by(call, values, queries);

  const auto [bias, is_blind] = score_bias(call, queries, keys);
  const Expr scale = score_scale(call, queries);
  const double cap = call.real("softcap", 0);
  const Expr scores = matmul(queries, transpose(keys, {0, 1, 3, 2})) * scale;
  const Expr capped = cap > 0 ? apply(Op::tanh, scores / cap) * cap : scores;
  const Expr masked = bias ? capped + bias : capped;
  const Expr weights = softmax(masked, -1);

  // A query that sees no key gives zeros. Replacing its NaNs afterwards leaves the products to be one layer.
  const Expr zero = call.graph.scalar(0);
  Expr y = matmul(weights, values);
  if (rank == 3) y = swap_heads_and_tokens(y);
  if (is_blind) y = where(rank == 3 ? swap_heads_and_tokens(is_blind) : is_blind, zero, y);
  call.out(kResult, rank == 3 ? join_heads(y) : y);

  // The last output shows the scores at one of their stages.
  const Expr stages[] = {scores, capped, masked, is_blind ? where(is_blind, zero, weights) : weights};
  const int64_t stage = call.integer("qk_matmul_output_mode", 0);
  if (call.require(in_range(stage, 0, 3), "qk_matmul_output_mode is {}, expected 0 to 3", stage)) {
    call.out(kScores, stages[stage]);
  }
}

/// Turns pairs of a head's elements, as complex numbers, by the angles of their token's position.
void rotary_embedding(Call& call) {
  enum : uint8_t { kValues, kCosines, kSines, kPositions };
  const int rank = call.rank(call.in(kValues));
  call.require(rank == 3 || rank == 4, "the input has {} axes, expected 3 or 4", rank);
  const Expr x =
      rank == 3 ? split_heads(call, call.in(kValues), "num_heads") : heads_first(call, kValues, "num_heads", rank);
  const int64_t given = call.integer("rotary_embedding_dim", 0);
  const Dim depth = x.size(3);
  const Dim rotated = given == 0 ? depth : given;
  call.require(!rotated.known() || (rotated.factor % 2 == 0 && in_range(rotated.factor, 0, kMaxSize) &&
                                    !depth.known_below(rotated.factor)),
               "cannot rotate {} of a head's {} elements in pairs", rotated, depth);
  const Expr width = given == 0 ? size_of(x, 3) : call.graph.scalar_int(given);
  const Expr half = width / 2;

  const auto table = [&](int input) {
    const Expr rows =
        with_rank(call.has(kPositions) ? gather(call.in(input), call.in(kPositions), 0) : call.in(input), 3);
    const Expr sizes = shape_of(rows, 0, 2);
    return unsqueeze(reshape(rows, {sizes, half}), {rank == 3 ? 2 : 1});
  };
  const Expr cosine = table(kCosines);
  const Expr sine = table(kSines);

  // A pair is two neighbours, or one element from each half.
  const bool interleaved = call.flag("interleaved");
  const Expr a = interleaved ? slice(x, 3, 0, width, 2) : slice(x, 3, 0, half);
  const Expr b = interleaved ? slice(x, 3, 1, width, 2) : slice(x, 3, half, width);
  const Expr a_sine = a * sine;
  const Expr b_sine = b * sine;
  const Expr real = a * cosine - b_sine;
  const Expr imaginary = a_sine + b * cosine;

  Expr y = concat({real, imaginary}, 3);
  if (interleaved) {
    const Expr pairs = concat({unsqueeze(real, {4}), unsqueeze(imaginary, {4})}, 4);
    y = reshape(pairs, {shape_of(x, 0, 3), width});
  }
  if (rotated != depth) y = concat({y, slice(x, 3, width, kToTheEnd)}, 3);
  call.out(rank == 3 ? join_heads(y) : y);
}

constexpr OperatorDef kOperators[] = {
    {"Attention", 23, attention,
     "As onnx 1.24 defines it. The softmax runs in float32, whatever `softmax_precision` says."},
    {"RotaryEmbedding", 23, rotary_embedding},
};

}  // namespace

std::span<const OperatorDef> attention_operators() { return kOperators; }

}  // namespace sennet::importer

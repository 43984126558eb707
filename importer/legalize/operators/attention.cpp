#include <cmath>

#include "legalize/formulas/heads.h"
#include "legalize/operators.h"

// ONNX's operators for transformers. Causality, windows and lengths all become the range of keys that a query sees, so
// the layer skips the others and no matrix of them exists.
namespace sennet::importer {
namespace {

/// The inputs of ONNX's Attention, which has more than the layer.
struct AttentionNode {
  enum : uint8_t { kQueries, kKeys, kValues, kMask, kPastKeys, kPastValues, kKeyCounts };
};

/// As [batch, heads, tokens, depth].
Expr heads_first(Call& call, int input, std::string_view attribute, int rank) {
  if (rank == 3) return to_heads_first(call.in(input), head_count(call, attribute));
  const Expr x = with_rank(call.in(input), 4);
  const int64_t heads = call.integer(attribute, 0);
  call.require(heads == 0 || !x.size(1).known() || x.size(1) == heads, "{} is {}, but the shape is {}", attribute,
               heads, x.shape());
  return x;
}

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

void read_key_ranges(Call& call, Attending& attending) {
  Graph& graph = call.graph;
  const auto end_at = [&](Expr end) { attending.ends = attending.ends ? minimum(attending.ends, end) : end; };

  // Among the keys, the queries follow the past, or are the last ones before the padding.
  const Expr query_count = size_of(attending.queries, 2);
  Expr positions = unsqueeze(iota(query_count), {1});
  if (call.has(AttentionNode::kPastKeys)) positions = positions + size_of(call.in(AttentionNode::kPastKeys), 2);
  if (call.has(AttentionNode::kKeyCounts)) {
    const Expr lengths = unsqueeze(with_rank(to_int64(call.in(AttentionNode::kKeyCounts)), 1), {1, 2, 3});
    end_at(lengths);
    positions = positions + (lengths - query_count);
  }
  const int64_t left = window_size(call, "left_window_size");
  const int64_t right = window_size(call, "right_window_size");
  if (left >= 0) attending.starts = positions - graph.scalar_int(left);
  if (right >= 0) end_at(positions + graph.scalar_int(right + 1));
  if (call.flag("is_causal")) end_at(positions + 1);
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

  Attending attending = {
      .queries = heads_first(call, AttentionNode::kQueries, "q_num_heads", rank),
      .keys = heads_first(call, AttentionNode::kKeys, "kv_num_heads", rank),
      .values = heads_first(call, AttentionNode::kValues, "kv_num_heads", rank),
      .cap = std::max(0.0, call.real("softcap", 0)),
      .blind = AttentionParams::zeros,
  };
  if (call.has(AttentionNode::kPastKeys)) {
    attending.keys = concat({call.in(AttentionNode::kPastKeys), attending.keys}, 2);
    attending.values = concat({call.in(AttentionNode::kPastValues), attending.values}, 2);
  }
  call.out(kPresentKeys, attending.keys);
  call.out_as(kPresentValues, attending.values, call.declared(AttentionNode::kValues));
  if (call.has(AttentionNode::kMask)) attending.mask = given_mask(call, size_of(attending.keys, 2));
  if (call.has_attribute("scale")) attending.scale = call.real("scale");
  read_key_ranges(call, attending);
  const Expr y = build_attention(attending);
  call.out(kResult, rank == 3 ? from_heads_first(y) : y);

  // The last output shows the scores at one of their stages.
  const int64_t stage = call.integer("qk_matmul_output_mode", 0);
  call.require(in_range(stage, 0, 3), "qk_matmul_output_mode is {}, expected 0 to 3", stage);
  if (call.failed() || !call.wants(kScores)) return;
  const ScoreStages scores = build_score_stages(attending);
  const Expr stages[] = {scores.scaled, scores.capped, scores.masked, scores.weights};
  call.out(kScores, stages[stage]);
}

/// Turns pairs of a head's elements, as complex numbers, by the angles of their token's position.
void rotary_embedding(Call& call) {
  enum : uint8_t { kValues, kCosines, kSines, kPositions };
  const int rank = call.rank(call.in(kValues));
  call.require(rank == 3 || rank == 4, "the input has {} axes, expected 3 or 4", rank);
  const Expr x = rank == 3 ? split_heads(call.in(kValues), call.graph.scalar_int(head_count(call, "num_heads")))
                           : heads_first(call, kValues, "num_heads", rank);
  const Expr width = rotated_width(call, x, call.integer("rotary_embedding_dim", 0));
  const auto table = [&](int input) {
    return call.has(kPositions) ? gather(call.in(input), call.in(kPositions), 0) : call.in(input);
  };
  const Angles angles = {table(kCosines), table(kSines)};
  const Expr y = rotated_heads(x, rank == 3 ? 2 : 1, width, angles, call.flag("interleaved"));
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

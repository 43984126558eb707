#include "legalize/formulas/heads.h"
#include "legalize/formulas/positions.h"
#include "legalize/operators.h"

// ONNX Runtime's GroupQueryAttention, which most published language models use. Its past is a buffer that each row of
// the batch fills to a length of its own. New keys and values are written behind that length, the buffer grows if it
// must, and each query sees the range of it that its position allows.
namespace sennet::importer {
namespace {

struct GroupQueryNode {
  enum : uint8_t {
    kQueries,
    kKeys,
    kValues,
    kPastKeys,
    kPastValues,
    kLastPositions,
    kTotal,
    kCosines,
    kSines,
    kPositions,
    kScoreBias,
    kSinks,
    kKeyScales,
    kValueScales,
    kQueryNorm,
    kKeyNorm,
    kQueryCounts,
  };
};

void refuse_other_caches(Call& call) {
  refuse_input(call, GroupQueryNode::kSinks, "head_sink");
  refuse_input(call, GroupQueryNode::kKeyScales, "k_scale");
  refuse_input(call, GroupQueryNode::kValueScales, "v_scale");
  refuse_input(call, GroupQueryNode::kQueryCounts, "query_seqlens");
  for (const char* name : {"kv_cache_bit_width", "qk_output", "sliding_window_cache"}) refuse_nonzero(call, name);
  for (const char* name : {"k_quant_type", "v_quant_type"}) {
    if (call.text(name, "NONE") != "NONE") call.refuse("a {} other than NONE is not supported", name);
  }
  // Its default is -1.
  if (call.integer("smooth_softmax", 0) > 0) call.refuse("smooth_softmax is not supported");
}

/// As [batch, tokens, heads, depth]. Without keys and values, the queries hold all three.
Attending new_heads(Call& call) {
  Graph& graph = call.graph;
  const int64_t heads = head_count(call, "num_heads");
  const int64_t shared = head_count(call, "kv_num_heads");
  const Expr first = call.in(GroupQueryNode::kQueries);
  call.require(call.has(GroupQueryNode::kKeys) == call.has(GroupQueryNode::kValues),
               "key and value must be given together");
  if (call.has(GroupQueryNode::kKeys)) {
    return {.queries = split_heads(first, graph.scalar_int(heads)),
            .keys = split_heads(call.in(GroupQueryNode::kKeys), graph.scalar_int(shared)),
            .values = split_heads(call.in(GroupQueryNode::kValues), graph.scalar_int(shared))};
  }
  const Expr all = split_heads(first, graph.scalar_int(heads + 2 * shared));
  return {.queries = slice(all, 2, 0, heads),
          .keys = slice(all, 2, heads, heads + shared),
          .values = slice(all, 2, heads + shared, kToTheEnd)};
}

Expr normalized_head(Call& call, Expr x, int input, std::string_view attribute) {
  const double epsilon = call.real(attribute, call.real("qk_norm_epsilon", 1e-6));
  return call.has(input) ? normalize(x, NormalizeParams::root_mean_square, -1, -1, epsilon) * call.in(input) : x;
}

/// `places` is [batch, tokens]: where each new token lies in the buffer.
void rotate_new_heads(Call& call, Attending& heads, Expr places, Expr is_first_prompt) {
  const bool interleaved = call.flag("rotary_interleaved");
  const Expr given = to_int64(call.optional(GroupQueryNode::kPositions));
  if (!call.flag("do_rotary")) return;
  Expr positions = places;
  if (given) {
    const Expr first = slice(slice(with_rank(given, 2), 0, 0, 1), 1, 0, 1);
    positions = where(is_first_prompt, first + places, given);
  }
  const Expr cosines = with_rank(call.in(GroupQueryNode::kCosines), 2);
  const Angles angles = {gather(cosines, positions, 0), gather(call.in(GroupQueryNode::kSines), positions, 0)};
  const Expr width = size_of(cosines, 1) * 2;
  heads.queries = rotated_heads(heads.queries, 2, width, angles, interleaved);
  heads.keys = rotated_heads(heads.keys, 2, width, angles, interleaved);
}

/// With zeros behind the end of that axis, if it is shorter than `length`.
Expr grown_to(Expr x, int64_t axis, Expr length) {
  Graph& graph = x.graph();
  const Expr missing = maximum(length - size_of(x, axis), graph.scalar_int(0));
  return pad(x, graph.ints({0}), list(graph, {missing}), graph.ints({axis}), PadMode::constant, graph.absent());
}

/// The buffer [batch, heads, room, depth] with `added` [batch, heads, tokens, depth] at those places.
Expr appended(Expr past, Expr added, Expr places, Expr total) {
  const Expr buffer = grown_to(with_rank(past, 4), 2, total);
  const Expr indices = expand(unsqueeze(places, {1}), shape_of(added, 0, 3));
  const Expr rows = flat_index(FlatIndexParams::elements, shape_of(buffer, 0, 3), indices, 2);
  return scatter(buffer, rows, added, 3, ScatterParams::replace);
}

/// Whether import knows that each row of the past is full, so that the new tokens go behind its end.
bool continues_past(Expr past, Expr queries, Expr lengths, Expr total) {
  if (past.rank() != 4) return false;
  const Dim end = past.size(2) + queries.size(1);
  const auto is_all_end = [&](Expr x) {
    const std::vector<Dim>& known = x.value().elements;
    return !known.empty() && std::ranges::count(known, end) == std::ssize(known);
  };
  return is_all_end(lengths) && is_all_end(total);
}

void group_query_attention(Call& call) {
  enum : uint8_t { kResult, kPresentKeys, kPresentValues };
  Graph& graph = call.graph;
  refuse_other_caches(call);
  call.require(call.has(GroupQueryNode::kPastKeys) == call.has(GroupQueryNode::kPastValues),
               "past_key and past_value must be given together");
  Attending attending = new_heads(call);
  attending.queries = normalized_head(call, attending.queries, GroupQueryNode::kQueryNorm, "q_norm_epsilon");
  attending.keys = normalized_head(call, attending.keys, GroupQueryNode::kKeyNorm, "k_norm_epsilon");

  // The new tokens are the last of each row. A first prompt may be padded on the right, and is then longer than its
  // row.
  const Expr count = size_of(attending.queries, 1);
  const Expr total = reshape(to_int64(call.in(GroupQueryNode::kTotal)), graph.ints({}));
  const Expr last = to_int64(call.in(GroupQueryNode::kLastPositions));
  const Expr lengths = reshape(last, {size_of(attending.queries, 0), 1}) + 1;
  const Expr places = maximum(lengths - count, graph.scalar_int(0)) + iota(count);
  rotate_new_heads(call, attending, places, equal(count, total));
  const bool is_full = continues_past(call.optional(GroupQueryNode::kPastKeys), attending.queries, lengths, total);

  for (Expr* heads : {&attending.queries, &attending.keys, &attending.values}) *heads = swap_heads_and_tokens(*heads);
  if (is_full) {
    attending.keys = concat({call.in(GroupQueryNode::kPastKeys), attending.keys}, 2);
    attending.values = concat({call.in(GroupQueryNode::kPastValues), attending.values}, 2);
  } else if (call.has(GroupQueryNode::kPastKeys)) {
    attending.keys = appended(call.in(GroupQueryNode::kPastKeys), attending.keys, places, total);
    attending.values = appended(call.in(GroupQueryNode::kPastValues), attending.values, places, total);
  }
  call.out(kPresentKeys, attending.keys);
  call.out(kPresentValues, attending.values);

  const bool is_causal = call.flag("causal", true);
  attending.ends = unsqueeze(is_causal ? minimum(places + 1, lengths) : lengths, {1, 3});
  const int64_t window = call.integer("local_window_size", -1);
  call.require(window == -1 || (window > 0 && is_causal), "local_window_size is {}, expected -1{}", window,
               is_causal ? " or a positive size" : " without causal");
  if (window > 0) attending.starts = attending.ends - graph.scalar_int(window);
  if (const Expr bias = call.optional(GroupQueryNode::kScoreBias)) {
    const Expr room = size_of(attending.keys, 2);
    attending.mask = slice(grown_to(with_rank(bias, 4), 3, room), 3, 0, room);
  }
  attending.scale = nonzero_scale(call);
  attending.cap = std::max(0.0, call.real("softcap", 0));
  call.out(kResult, from_heads_first(build_attention(attending)));
}

constexpr OperatorDef kOperators[] = {
    {"GroupQueryAttention", 0, group_query_attention,
     "Without a quantized or sliding cache, `head_sink`, `smooth_softmax`, `query_seqlens` or `qk_output`. Beyond a "
     "row's length, the present keeps what the past held.",
     kMicrosoft},
};

}  // namespace

std::span<const OperatorDef> group_query_operators() { return kOperators; }

}  // namespace sennet::importer

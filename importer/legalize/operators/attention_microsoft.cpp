#include "legalize/formulas/heads.h"
#include "legalize/formulas/quantization.h"
#include "legalize/operators.h"

// The attention that ONNX Runtime's optimizers write for encoders and older decoders. Its padding masks add a finite
// number to the scores, so they stay masks: a query that sees only padding then attends to all of it, as it does there.
namespace sennet::importer {
namespace {

/// What is added to the scores, as [batch, 1, 1 or queries, keys].
Expr padding_bias(Call& call, Expr given, const Attending& attending, double filter) {
  Graph& graph = call.graph;
  const int rank = call.rank(given);
  if (rank == 4) call.refuse("a mask with 4 axes is not supported");
  call.require(in_range(rank, 1, 4), "the mask has {} axes, expected 1 to 3", rank);
  const auto bias = [&](Expr allowed) { return where(allowed, graph.scalar(0), graph.scalar(filter)); };
  if (rank > 1) return bias(unsqueeze(less(like(given, 0), given), rank == 2 ? Axes{1, 2} : Axes{1}));

  // Each row's end. Only a list of exactly two for each row goes on with their starts.
  const Expr batch = size_of(attending.queries, 0);
  const Expr bounds = to_int64(given);
  const Expr rows = iota(batch);
  const Expr has_starts = equal(size_of(bounds, 0), batch * 2);
  const Expr ends = gather(bounds, rows, 0);
  const Expr seconds = gather(bounds, where(has_starts, rows + batch, rows), 0);
  const Expr starts = where(has_starts, seconds, graph.scalar_int(0));
  const Expr places = iota(size_of(attending.keys, 2));
  const Expr has_begun = less_equal(unsqueeze(starts, {1, 2, 3}), places);
  return bias(has_begun & less(places, unsqueeze(ends, {1, 2, 3})));
}

/// With the attributes that the operators here share. The three tensors may be absent.
Expr attend_with_masks(Call& call, Attending attending, Expr padding, Expr bias, Expr past_keys) {
  const double filter = call.real("mask_filter_value", -10000);
  attending.scale = nonzero_scale(call);
  if (padding) attending.mask = padding_bias(call, padding, attending, filter);
  if (bias) attending.mask = attending.mask ? attending.mask + bias : bias;
  if (call.flag("unidirectional")) {
    const Expr count = size_of(attending.queries, 2);
    const Expr counted = unsqueeze(iota(count), {1}) + 1;
    const Expr ends = past_keys ? counted + size_of(past_keys, 2) : counted;
    // The last query sees all keys, even where more are new than there are queries.
    attending.ends = where(equal(counted, count), size_of(attending.keys, 2), ends);
  }
  return from_heads_first(build_attention(attending));
}

/// The columns that the queries take, and the keys too. `widths` is empty if all three parts are equal.
Expr query_width(Call& call, Expr projected, const std::vector<int64_t>& widths) {
  const Dim columns = projected.size(-1);
  if (widths.empty()) {
    call.require(!columns.known() || columns.factor % 3 == 0, "the weights have {} columns, expected 3 equal parts",
                 columns);
    return size_of(projected, -1) / 3;
  }
  const auto is_size = [](int64_t width) { return in_range(width, 1, kMaxSize); };
  const bool is_valid = widths.size() == 3 && std::ranges::all_of(widths, is_size) && widths.front() == widths[1];
  call.require(is_valid && (!columns.known() || columns == 2 * widths.front() + widths.back()),
               "qkv_hidden_sizes must be 3 sizes that add up to the weights' {} columns, the first two equal", columns);
  return call.graph.scalar_int(widths.front());
}

/// What follows the projection in Attention and QAttention.
Expr attend_to_projection(Call& call, Expr projected, Expr width, Expr padding, Expr bias, Expr past) {
  constexpr int kPresent = 1;
  Graph& graph = call.graph;
  refuse_nonzero(call, "do_rotary");
  refuse_nonzero(call, "past_present_share_buffer");
  const int64_t heads = head_count(call, "num_heads");
  Attending attending = {
      .queries = to_heads_first(slice(projected, -1, 0, width), heads),
      .keys = to_heads_first(slice(projected, -1, width, width * 2), heads),
      .values = to_heads_first(slice(projected, -1, width * 2, kToTheEnd), heads),
  };

  // One tensor holds the keys and the values of the past.
  Expr past_keys = graph.absent();
  if (past) {
    past_keys = squeeze(slice(with_rank(past, 5), 0, 0, 1), {0});
    attending.keys = concat({past_keys, attending.keys}, 2);
    attending.values = concat({squeeze(slice(with_rank(past, 5), 0, 1, kToTheEnd), {0}), attending.values}, 2);
  }
  if (call.wants(kPresent)) {
    call.out(kPresent, concat({unsqueeze(attending.keys, {0}), unsqueeze(attending.values, {0})}, 0));
  }
  return attend_with_masks(call, attending, padding, bias, past_keys);
}

void projecting_attention(Call& call) {
  enum : uint8_t { kTokens, kWeights, kBias, kPadding, kPast, kScoreBias, kPastLength };
  refuse_input(call, kPastLength, "past_sequence_length");
  call.attribute("rotary_embedding_dim");  // It counts only with do_rotary.
  const Expr weights = with_rank(call.in(kWeights), 2);
  const Expr projected = dense(with_rank(call.in(kTokens), 3), weights, /*inputs_first=*/true, call.optional(kBias));
  const Expr width = query_width(call, projected, call.ints("qkv_hidden_sizes"));
  call.out(attend_to_projection(call, projected, width, call.optional(kPadding), call.optional(kScoreBias),
                                call.optional(kPast)));
}

/// Only its projection has 8 bits.
void quantized_attention(Call& call) {
  enum : uint8_t { kTokens, kWeights, kBias, kTokenScale, kWeightScale, kPadding, kTokenZero, kWeightZero, kPast };
  const Expr levels = with_rank(bytes_at(call, kWeights), 2);
  const Quantization of_tokens = {single_number(call, kTokenScale),
                                  zero_point(call, kTokenZero, call.declared(kTokens))};
  const Quantization of_weights = {along_axis(call, call.in(kWeightScale), levels, 1),
                                   zero_point(call, kWeightZero, call.declared(kWeights))};
  call.require(of_tokens.zero.rank() <= 0, "input_zero_point has shape {}, expected one number",
               of_tokens.zero.shape());
  const Expr tokens = dequantize(with_rank(bytes_at(call, kTokens), 3), of_tokens);
  const Expr projected = dense(tokens, dequantize(levels, of_weights), /*inputs_first=*/true, call.in(kBias));
  const Expr width = query_width(call, projected, {});
  call.out(
      attend_to_projection(call, projected, width, call.optional(kPadding), call.graph.absent(), call.optional(kPast)));
}

struct MultiHeadNode {
  enum : uint8_t {
    kQueries,
    kKeys,
    kValues,
    kBias,
    kPadding,
    kScoreBias,
    kPastKeys,
    kPastValues,
    kPastLength,
    kIndirection
  };
};

/// The queries, keys and values of MultiHeadAttention, from whichever way they are packed, with their bias.
Attending multi_head_operands(Call& call) {
  const int64_t heads = head_count(call, "num_heads");
  const auto unpacked = [](Expr packed, int64_t part) {
    return join_heads(gather(packed, packed.graph().scalar_int(part), 3));
  };
  Expr queries = call.in(MultiHeadNode::kQueries);
  Expr keys = call.optional(MultiHeadNode::kKeys);
  Expr values = call.optional(MultiHeadNode::kValues);
  if (call.rank(queries) == 5) {
    call.require(!keys && !values, "packed queries hold the keys and values, which must be left out");
    keys = unpacked(queries, 1);
    values = unpacked(queries, 2);
    queries = unpacked(queries, 0);
  } else if (call.rank(keys) == 5) {
    call.require(!values, "packed keys hold the values, which must be left out");
    values = unpacked(keys, 1);
    keys = unpacked(keys, 0);
  }
  call.require(keys && values, "the keys or the values are missing");

  // Keys and values that have their heads already come from an earlier run, which has added their bias.
  const bool has_heads = keys.rank() == 4;
  if (const Expr bias = call.optional(MultiHeadNode::kBias)) {
    const Expr width = size_of(queries, -1);
    queries = queries + slice(bias, 0, 0, width);
    if (!has_heads) keys = keys + slice(bias, 0, width, width * 2);
    if (!has_heads) values = values + slice(bias, 0, width * 2, kToTheEnd);
  }
  return {.queries = to_heads_first(queries, heads),
          .keys = has_heads ? keys : to_heads_first(keys, heads),
          .values = has_heads ? with_rank(values, 4) : to_heads_first(values, heads)};
}

void multi_head_attention(Call& call) {
  enum : uint8_t { kResult, kPresentKeys, kPresentValues, kScores };
  refuse_input(call, MultiHeadNode::kPastLength, "past_sequence_length");
  refuse_input(call, MultiHeadNode::kIndirection, "cache_indirection");
  if (call.wants(kScores)) call.refuse("the output qk is not supported");
  const Expr past_keys = call.optional(MultiHeadNode::kPastKeys);
  call.require(static_cast<bool>(past_keys) == call.has(MultiHeadNode::kPastValues),
               "past_key and past_value must be given together");

  Attending attending = multi_head_operands(call);
  if (past_keys) {
    attending.keys = concat({past_keys, attending.keys}, 2);
    attending.values = concat({call.in(MultiHeadNode::kPastValues), attending.values}, 2);
  }
  call.out(kPresentKeys, attending.keys);
  call.out(kPresentValues, attending.values);
  call.out(kResult, attend_with_masks(call, attending, call.optional(MultiHeadNode::kPadding),
                                      call.optional(MultiHeadNode::kScoreBias), past_keys));
}

void rotary_embedding_from_tables(Call& call) {
  enum : uint8_t { kValues, kPositions, kCosines, kSines };
  Graph& graph = call.graph;
  call.flag("is_packed_batching");  // It only lifts a check of the length against the tables.
  if (call.real("scale", 1) != 1) call.refuse("a scale other than 1 is not supported");
  const int rank = call.rank(call.in(kValues));
  call.require(rank == 3 || rank == 4, "the input has {} axes, expected 3 or 4", rank);
  const Expr cosines = with_rank(call.in(kCosines), 2);
  const Expr sines = with_rank(call.in(kSines), 2);

  // Where all of a head is rotated, the tables say how deep it is.
  const int64_t given = call.integer("rotary_embedding_dim", 0);
  Expr x = call.in(kValues);
  if (rank == 3 && given == 0) x = split_heads(x, size_of(x, 2) / (size_of(cosines, 1) * 2));
  if (rank == 3 && given != 0) x = split_heads(x, graph.scalar_int(head_count(call, "num_heads")));
  call.attribute("num_heads");

  // A single number is the position of the first token.
  Expr positions = to_int64(call.in(kPositions));
  if (call.rank(positions) < 2) {
    positions = reshape(positions, {1, 1}) + iota(size_of(x, rank == 3 ? 1 : 2));
  }
  const Angles angles = {gather(cosines, positions, 0), gather(sines, positions, 0)};
  const Expr y = rotated_heads(x, rank == 3 ? 2 : 1, rotated_width(call, x, given), angles, call.flag("interleaved"));
  call.out(rank == 3 ? join_heads(y) : y);
}

constexpr OperatorDef kOperators[] = {
    {"Attention", 0, projecting_attention, "Without `do_rotary`, a shared past buffer or a mask with 4 axes.",
     kMicrosoft},
    {"MultiHeadAttention", 0, multi_head_attention, "Without a shared past buffer, `cache_indirection` or `qk`.",
     kMicrosoft},
    {"QAttention", 0, quantized_attention, "Without `do_rotary`, a shared past buffer or a mask with 4 axes.",
     kMicrosoft},
    {"RotaryEmbedding", 0, rotary_embedding_from_tables, "Without `scale`.", kMicrosoft},
};

}  // namespace

std::span<const OperatorDef> attention_microsoft_operators() { return kOperators; }

}  // namespace sennet::importer

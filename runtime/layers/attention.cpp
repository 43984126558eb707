#include "layers/attention.h"

// Attention is softmax(scale queries keys + mask) values, and never holds the whole matrix of scores. This file has
// what its two orders of arithmetic share.
namespace sennet::runtime {
namespace {

bool check_attention(const Layer& layer) {
  const auto params = layer.as<AttentionParams>();
  const bool has_ranges = layer.has_input(AttentionInput::kStarts) || layer.has_input(AttentionInput::kEnds);
  const bool is_plain = !has_ranges && params.group == 0 && params.cap == 0 && params.blind == AttentionParams::nan;
  return check_axis_order(params.q, true) && check_axis_order(params.k, false) && check_axis_order(params.v, false) &&
         check_axis_order(params.out, true) && in_range(params.group, 0, kMaxSize) && params.cap >= 0 &&
         up_to(params.blind, AttentionParams::zeros_for_nan) && (params.in_blocks || is_plain);
}

void infer_attention(Infer& infer) {
  const auto params = infer.layer.as<AttentionParams>();
  const Dims queries = infer_ordered_input(infer, AttentionInput::kQueries, params.q, 2);
  Dims keys = infer_ordered_input(infer, AttentionInput::kKeys, params.k, 2);
  Dims values = infer_ordered_input(infer, AttentionInput::kValues, params.v, 2);
  if (params.group > 1) {
    if (!infer.require(keys.rank() > 2 && values.rank() > 2, "keys and values in groups need an axis of heads")) return;
    keys[keys.rank() - 3] = keys[keys.rank() - 3] * params.group;
    values[values.rank() - 3] = values[values.rank() - 3] * params.group;
  }
  infer.same(keys[keys.rank() - 2], queries.back(), "the keys' depth");
  const Dim key_count = infer.same(values[values.rank() - 2], keys.back(), "the number of values");
  const Dims batch = infer.broadcast(infer.broadcast(stack_axes(queries), stack_axes(keys)), stack_axes(values));

  // The rest broadcasts against the scores, as in a sum. It never adds keys, and in the older order nothing at all.
  Dims result = Dims(batch).append({queries[queries.rank() - 2], 1});
  for (const int input : {AttentionInput::kMask, AttentionInput::kStarts, AttentionInput::kEnds}) {
    if (!infer.layer.has_input(input)) continue;
    const Dim columns = input == AttentionInput::kMask ? key_count : 1;
    result.back() = columns;
    const Dims wider = infer.broadcast(result, infer.in(input));
    infer.same(wider.back(), columns, "the columns of a mask or of a range of keys");
    if (!params.in_blocks) infer.same(wider, result, "the masked scores");
    result = wider;
  }
  result.back() = values.back();
  const AxisOrder& order = params.out;
  if (!infer.require(order.rank == 0 || order.rank == result.rank(), "the result's order has the wrong rank")) return;
  Dims stored = result;
  for (int i = 0; i < order.rank; ++i) stored[order.order[i]] = result[i];
  infer.set(0, stored);
}

void prepare_attention(Prepare& prepare) {
  if (prepare.layer.as<AttentionParams>().in_blocks) {
    prepare_attention_in_blocks(prepare);
  } else {
    prepare_attention_in_rows(prepare);
  }
}

void needs_of_attention(Needs& needs) {
  const auto params = needs.layer.as<AttentionParams>();
  needs.add_gemm();
  needs.add(Kernel::reduce);
  needs.add({Op::mul_add});
  if (!params.in_blocks) {
    needs.add({Op::affine, Op::exp_difference, Op::div});
    return;
  }
  needs.add(Kernel::thin_product);
  needs.add(Kernel::weigh);
  needs.add({Op::add});
  if (params.cap > 0) needs.add({Op::scaled_tanh});
}

/// With one matrix for each group of heads.
Shape grouped(Shape batch, int64_t group) {
  if (group > 1) batch[batch.rank() - 1] /= group;
  return batch;
}

}  // namespace

Shape attention_batch(const Prepare& prepare) {
  return stack_axes(in_axis_order(prepare.out(), prepare.layer.as<AttentionParams>().out), prepare.out().rank());
}

Matrices attention_side_input(const Prepare& prepare, int input) {
  return {prepare.layer.has_input(input) ? prepare.input(input) : Operand{}, {}, attention_batch(prepare)};
}

AttentionOperands::AttentionOperands(const Prepare& prepare, int64_t heads_in_group)
    : out(prepare.output(), prepare.layer.as<AttentionParams>().out, attention_batch(prepare)),
      queries(prepare.input(AttentionInput::kQueries), prepare.layer.as<AttentionParams>().q, out.batch),
      mask(attention_side_input(prepare, AttentionInput::kMask)),
      group(heads_in_group),
      keys(prepare.input(AttentionInput::kKeys), prepare.layer.as<AttentionParams>().k, grouped(out.batch, group)),
      values(prepare.input(AttentionInput::kValues), prepare.layer.as<AttentionParams>().v, keys.batch),
      has_mask(prepare.layer.has_input(AttentionInput::kMask)) {}

const LayerDef kAttentionLayer = {
    .inputs = {kFloat, kFloat, kFloat, if_given(kFloat), if_given(kInt64), if_given(kInt64)},
    .outputs = {kFloat},
    .check = check_attention,
    .infer = infer_attention,
    .prepare = prepare_attention,
    .needs = needs_of_attention,
};

}  // namespace sennet::runtime

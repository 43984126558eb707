#include "layers/attention_bundle.h"

// A bundle's way over the keys. Each block that it sees takes three steps: scores, weights, and the sum of values.
namespace sennet::runtime {
namespace {

using kernels::kKeyBlock;
using kernels::kPanel;

/// Exporters hide a key with -infinity or with the lowest float. Under a mask this low, its weight is exactly 0 for a
/// query that has seen a score above half of it, as long as scores themselves stay far from such sizes.
constexpr float kHidingMask = -1e30f;

}  // namespace

const float* Bundle::mask_of(int64_t head, int64_t key) const {
  return tile.in(AttentionInput::kMask) + operands.mask.offset(matrix + head, row, key);
}

bool Bundle::is_hidden(int64_t key, int64_t keys) const {
  const Steps steps = operands.mask.steps;
  const auto hides = [](float mask) { return mask <= kHidingMask; };
  if (!operands.has_mask || steps.column == 0 || !hides(mask_of(0, key)[(rows - 1) * steps.row])) return false;
  if (*std::min_element(state.maxima, state.maxima + count()) < kHidingMask / 2) return false;
  for (int64_t head = 0; head < heads; ++head) {
    float highest[kKeyBlock];
    tile.kernels->reduce({.op = kernels::Reduction::max,
                          .lines = keys,
                          .length = steps.row == 0 ? 1 : rows,
                          .x = mask_of(head, key),
                          .down_columns = true,
                          .stride = steps.row,
                          .out = highest});
    if (!std::all_of(highest, highest + keys, hides)) return false;
  }
  return true;
}

void Bundle::add_mask(int64_t key, int64_t keys, float scale) const {
  const Steps steps = operands.mask.steps;
  const Mapper::Rows scores = block(layer.scores);
  // The weights are not written yet, so their room can hold the mask in the layout of the scores.
  const Mapper::Rows staged = block(layer.weights);
  kernels::Source addend = staged;
  if (layer.lanes && heads == 1 && steps.row == 0) {
    addend = {.data = mask_of(0, key), .row_stride = steps.column, .splat = true};
  } else {
    for (int64_t head = 0; head < heads; ++head) {
      const float* mask = mask_of(head, key);
      if (layer.lanes) {
        copy_floats(tile, keys, rows, mask, {steps.column, steps.row}, staged.data + head * rows, staged.stride);
      } else {
        copy_floats(tile, rows, keys, mask, steps, staged.data + head * rows * staged.stride, staged.stride);
      }
    }
  }
  mapper(keys)(scores, Op::mul_add, scores, {.data = &scale, .splat = true}, addend);
}

void Bundle::write_scores(const float* first_key, int64_t keys) const {
  const Mapper::Rows scores = block(layer.scores);
  const int64_t depth = operands.queries.columns;
  if (!layer.lanes) {
    kernels::ThinProduct call = operands.keys.thin_product(first_key, depth, keys);
    call.rows = count();
    call.a = queries();
    call.a_row_step = depth;
    call.out = scores.data;
    call.out_stride = scores.stride;
    tile.kernels->thin_product(call);
    return;
  }
  tile.kernels->gemm({.rows = keys,
                      .columns = count(),
                      .depth = depth,
                      .a = first_key,
                      .row_step = operands.keys.steps.column,
                      .offsets = layer.key_offsets,
                      .weights = queries(),
                      .panel_stride = depth * kPanel,
                      .out = scores.data,
                      .out_stride = scores.stride});
}

void Bundle::write_weights(int64_t key, int64_t keys) const {
  float scale = layer.scale;
  if (layer.cap > 0) {
    mapper(keys).unary(block(layer.scores), Op::scaled_tanh, block(layer.scores), layer.cap, scale / layer.cap);
    scale = 1;
  }
  if (operands.has_mask) {
    add_mask(key, keys, scale);
    scale = 1;
  }
  float starts[kMostBundleQueries];
  float ends[kMostBundleQueries];
  const bool is_ragged = key < state.last_start || key + kKeyBlock > state.first_end;
  for (int64_t i = 0; is_ragged && i < std::max(layer.lanes, count()); ++i) {
    starts[i] = static_cast<float>(state.starts[i] - key);
    ends[i] = static_cast<float>(std::min(state.ends[i] - key, keys));
  }
  tile.kernels->weigh({.queries = count(),
                       .keys = keys,
                       .lanes = layer.lanes,
                       .scores = tile.local(layer.scores),
                       .scale = scale,
                       .starts = is_ragged ? starts : nullptr,
                       .ends = is_ragged ? ends : nullptr,
                       .weights = tile.local(layer.weights),
                       .maxima = state.maxima,
                       .sums = state.sums,
                       .results = results(),
                       .depth = state.has_results ? operands.values.columns : 0});
}

void Bundle::add_values_in_rows(const float* first_value, int64_t keys) const {
  const int64_t depth = operands.values.columns;
  // The scores have become weights, so their room can hold the block's sums.
  const Mapper::Rows sums = block(layer.scores);
  for (int64_t column = 0; column < depth; column += kKeyBlock) {
    const int64_t width = std::min<int64_t>(kKeyBlock, depth - column);
    const Mapper::Rows totals = {results() + column, depth};
    const Mapper::Rows out = state.has_results ? sums : totals;
    kernels::ThinProduct call =
        operands.values.thin_product(first_value + column * operands.values.steps.column, keys, width);
    call.rows = count();
    call.a = tile.local(layer.weights);
    call.a_row_step = kKeyBlock;
    call.out = out.data;
    call.out_stride = out.stride;
    tile.kernels->thin_product(call);
    if (state.has_results) mapper(width)(totals, Op::add, sums, totals);
  }
}

void Bundle::add_values(const float* first_value, int64_t keys) const {
  if (!layer.lanes) {
    add_values_in_rows(first_value, keys);
    return;
  }
  tile.kernels->gemm({.rows = operands.values.columns,
                      .columns = count(),
                      .depth = keys,
                      .a = first_value,
                      .row_step = operands.values.steps.column,
                      .offsets = layer.value_offsets,
                      .weights = tile.local(layer.weights),
                      .panel_stride = kKeyBlock * kPanel,
                      .finish = {.residual = state.has_results ? results() : nullptr, .residual_stride = layer.lanes},
                      .out = results(),
                      .out_stride = layer.lanes});
}

void Bundle::take_keys(int64_t begin, int64_t end) const {
  const int64_t shared = matrix / operands.group;
  const int64_t key_start = operands.keys.offset(shared);
  const int64_t value_start = operands.values.offset(shared);
  end = std::min<int64_t>(end, state.last_end);
  for (int64_t key = std::max<int64_t>(begin, state.first_start / kKeyBlock * kKeyBlock); key < end; key += kKeyBlock) {
    const int64_t keys = std::min<int64_t>(kKeyBlock, end - key);
    if (is_hidden(key, keys)) continue;
    write_scores(tile.in(AttentionInput::kKeys) + key_start + key * operands.keys.steps.column, keys);
    write_weights(key, keys);
    add_values(tile.in(AttentionInput::kValues) + value_start + key * operands.values.steps.row, keys);
    state.has_results = true;
  }
}

}  // namespace sennet::runtime

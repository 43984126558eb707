#include "layers/attention_bundle.h"

#include <limits>

// Which bundle a tile takes, and how a bundle begins and ends: it copies its queries in, and its results out.
namespace sennet::runtime {

using kernels::kPanel;

void Bundle::copy_queries(int64_t head) const {
  const Steps steps = operands.queries.steps;
  const int64_t depth = operands.queries.columns;
  const float* from = tile.in(AttentionInput::kQueries) + operands.queries.offset(matrix + head, row);
  if (!layer.lanes) {
    copy_floats(tile, rows, depth, from, steps, queries() + head * rows * depth, depth);
    return;
  }
  for (int64_t done = 0; done < rows;) {
    const int64_t lane = head * rows + done;
    const int64_t run = std::min(rows - done, kPanel - lane % kPanel);
    float* to = queries() + lane / kPanel * kPanel * depth + lane % kPanel;
    copy_floats(tile, depth, run, from + done * steps.row, {steps.column, steps.row}, to, kPanel);
    done += run;
  }
}

void Bundle::read_bounds(int input, const Matrices& given, int32_t* bounds) const {
  for (int64_t head = 0; head < heads; ++head) {
    const int64_t* from = tile.in<int64_t>(input) + given.offset(matrix + head, row);
    for (int64_t i = 0; i < rows; ++i) {
      const int64_t bound = std::clamp<int64_t>(from[i * given.steps.row], 0, layer.keys.count);
      bounds[head * rows + i] = static_cast<int32_t>(bound);
    }
  }
}

void Bundle::begin() const {
  for (int64_t head = 0; head < heads && operands.queries.columns > 0; ++head) copy_queries(head);
  const auto key_count = static_cast<int32_t>(layer.keys.count);
  std::fill_n(state.maxima, kMostBundleQueries, -std::numeric_limits<float>::infinity());
  std::fill_n(state.sums, kMostBundleQueries, 0.0f);
  std::fill_n(state.starts, kMostBundleQueries, 0);
  std::fill_n(state.ends, kMostBundleQueries, key_count);
  state.first_start = state.last_start = 0;
  state.first_end = state.last_end = key_count;
  state.has_results = false;
  if (layer.has_starts) {
    read_bounds(AttentionInput::kStarts, layer.starts, state.starts);
    state.first_start = *std::min_element(state.starts, state.starts + count());
    state.last_start = *std::max_element(state.starts, state.starts + count());
  }
  if (layer.has_ends) {
    read_bounds(AttentionInput::kEnds, layer.ends, state.ends);
    state.first_end = *std::min_element(state.ends, state.ends + count());
    state.last_end = *std::max_element(state.ends, state.ends + count());
  }
}

bool Bundle::gives_zeros(float sum) const {
  if (layer.blind == AttentionParams::zeros_for_nan) return !(sum > 0);
  return layer.keys.count == 0 || (sum == 0 && layer.blind == AttentionParams::zeros);
}

void Bundle::finish() const {
  const int64_t depth = operands.values.columns;
  const Mapper::Rows sums = {results(), layer.lanes ? layer.lanes : depth};
  if (!state.has_results) std::fill_n(sums.data, std::max(layer.lanes, count()) * depth, 0.0f);
  float factors[kMostBundleQueries];
  for (int64_t i = 0; i < count(); ++i) {
    factors[i] = state.sums[i] > 0 ? 1 / state.sums[i] : std::numeric_limits<float>::quiet_NaN();
  }
  // Adding 0 drops the sign of a zero, which keys without weight could have changed.
  const float zero = 0;
  const kernels::Source factor = {.data = factors, .row_stride = layer.lanes ? 0 : 1, .splat = !layer.lanes};
  mapper(depth)(sums, Op::mul_add, sums, factor, {.data = &zero, .splat = true});

  const Steps steps = layer.lanes ? Steps{1, layer.lanes} : Steps{depth, 1};
  for (int64_t head = 0; head < heads; ++head) {
    float* out = tile.out() + operands.out.offset(matrix + head, row);
    copy_floats(tile, rows, depth, sums.data + head * rows * steps.row, steps, out, operands.out.steps.row);
    for (int64_t i = 0; i < rows; ++i) {
      if (gives_zeros(state.sums[head * rows + i])) std::fill_n(out + i * operands.out.steps.row, depth, 0.0f);
    }
  }
}

void BlockAttention::operator()(const Tile& tile, int64_t index) const {
  const int64_t part = tile.round % keys.tiles;
  const int64_t place = waves.begin(tile.round / keys.tiles) + index;
  if (place >= waves.count) return;
  // Neighbours share their keys. But where tiles may skip theirs, the last queries of all heads come first: a budget
  // that has learned its pace from skipped tiles must not meet full ones later in the round.
  const bool may_skip = keys.tiles > 1 && (has_ends || operands.mask.steps.row != 0);
  const int64_t all_head_tiles = waves.count / rows.tiles;
  const int64_t row_tile = may_skip ? rows.tiles - 1 - place / all_head_tiles : place % rows.tiles;
  const int64_t of_heads = may_skip ? place % all_head_tiles : place / rows.tiles;
  const int64_t head_tile = of_heads % heads.tiles;
  const int64_t shared = of_heads / heads.tiles;
  const Bundle bundle = {
      .layer = *this,
      .operands = operands,
      .tile = tile,
      .state =
          keys.tiles == 1 ? *tile.local<BundleState>(state) : *tile.scratch<BundleState>(state + index * state_bytes),
      .matrix = shared * operands.group + heads.begin(head_tile),
      .heads = heads.length(head_tile),
      .row = rows.begin(row_tile),
      .rows = rows.length(row_tile),
  };
  if (part == 0) bundle.begin();
  bundle.take_keys(keys.begin(part), keys.end(part));
  if (part == keys.tiles - 1) bundle.finish();
}

}  // namespace sennet::runtime

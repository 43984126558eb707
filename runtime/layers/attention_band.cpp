#include <limits>

#include "layers/attention_blocks.h"
#include "layers/program.h"

// One band of an Attention layer on its way over the keys. attention_blocks.h has the idea.
namespace sennet::runtime {
namespace {

using kernels::kKeyBlock;
using kernels::kPanel;

/// Exporters hide a key with -infinity or with the lowest float. Under a mask this low, its weight is exactly 0 for a
/// query that has seen a score above half of it, as long as scores themselves stay far from such sizes.
constexpr float kHidingMask = -1e30f;

/// Query i of a band is row i % rows of head i / rows.
struct Band {
  const BlockAttention& layer;
  const AttentionOperands& operands;
  const Tile& tile;
  BandState& state;
  /// Of the first head.
  int64_t matrix;
  int64_t heads;
  int64_t row;
  int64_t rows;

  int64_t count() const { return heads * rows; }
  float* queries() const { return reinterpret_cast<float*>(&state + 1); }
  float* results() const { return queries() + layer.results; }
  /// Over an array of `length` floats for each query.
  Mapper mapper(int64_t length) const {
    return layer.lanes ? Mapper{*tile.kernels, length, count()} : Mapper{*tile.kernels, count(), length};
  }
  Mapper::Rows block(size_t local) const { return {tile.local(local), layer.lanes ? layer.lanes : kKeyBlock}; }

  void copy_queries(int64_t head) const {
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

  void read_bounds(int input, const Matrices& given, int32_t* bounds) const {
    for (int64_t head = 0; head < heads; ++head) {
      const int64_t* from = tile.in<int64_t>(input) + given.offset(matrix + head, row);
      for (int64_t i = 0; i < rows; ++i) {
        const int64_t bound = std::clamp<int64_t>(from[i * given.steps.row], 0, layer.keys.count);
        bounds[head * rows + i] = static_cast<int32_t>(bound);
      }
    }
  }

  void begin() const {
    for (int64_t head = 0; head < heads && operands.queries.columns > 0; ++head) copy_queries(head);
    const auto key_count = static_cast<int32_t>(layer.keys.count);
    std::fill_n(state.maxima, kMostBandQueries, -std::numeric_limits<float>::infinity());
    std::fill_n(state.sums, kMostBandQueries, 0.0f);
    std::fill_n(state.starts, kMostBandQueries, 0);
    std::fill_n(state.ends, kMostBandQueries, key_count);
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

  const float* mask_of(int64_t head, int64_t key) const {
    return tile.in(AttentionInput::kMask) + operands.mask.offset(matrix + head, row, key);
  }

  /// Whether the mask leaves every weight of the block at 0, as a causal one does above its diagonal.
  bool is_hidden(int64_t key, int64_t keys) const {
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

  /// scores = scale x scores + mask
  void add_mask(int64_t key, int64_t keys, float scale) const {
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

  void write_scores(const float* first_key, int64_t keys) const {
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

  void write_weights(int64_t key, int64_t keys) const {
    float scale = layer.scale;
    if (layer.cap > 0) {
      mapper(keys).unary(block(layer.scores), Op::scaled_tanh, block(layer.scores), layer.cap, scale / layer.cap);
      scale = 1;
    }
    if (operands.has_mask) {
      add_mask(key, keys, scale);
      scale = 1;
    }
    float starts[kMostBandQueries];
    float ends[kMostBandQueries];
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

  void add_values(const float* first_value, int64_t keys) const {
    const int64_t depth = operands.values.columns;
    if (!layer.lanes) {
      kernels::ThinProduct call = operands.values.thin_product(first_value, keys, depth);
      call.rows = count();
      call.a = tile.local(layer.weights);
      call.a_row_step = kKeyBlock;
      call.resumes = state.has_results;
      call.out = results();
      call.out_stride = depth;
      tile.kernels->thin_product(call);
      return;
    }
    tile.kernels->gemm({.rows = depth,
                        .columns = count(),
                        .depth = keys,
                        .a = first_value,
                        .row_step = operands.values.steps.column,
                        .offsets = layer.value_offsets,
                        .weights = tile.local(layer.weights),
                        .panel_stride = kKeyBlock * kPanel,
                        .resumes = state.has_results,
                        .out = results(),
                        .out_stride = layer.lanes});
  }

  void take_keys(int64_t begin, int64_t end) const {
    const int64_t shared = matrix / operands.group;
    const int64_t key_start = operands.keys.offset(shared);
    const int64_t value_start = operands.values.offset(shared);
    end = std::min<int64_t>(end, state.last_end);
    for (int64_t key = std::max<int64_t>(begin, state.first_start / kKeyBlock * kKeyBlock); key < end;
         key += kKeyBlock) {
      const int64_t keys = std::min<int64_t>(kKeyBlock, end - key);
      if (is_hidden(key, keys)) continue;
      write_scores(tile.in(AttentionInput::kKeys) + key_start + key * operands.keys.steps.column, keys);
      write_weights(key, keys);
      add_values(tile.in(AttentionInput::kValues) + value_start + key * operands.values.steps.row, keys);
      state.has_results = true;
    }
  }

  bool gives_zeros(float sum) const {
    if (layer.blind == AttentionParams::zeros_for_nan) return !(sum > 0);
    return layer.keys.count == 0 || (sum == 0 && layer.blind == AttentionParams::zeros);
  }

  void finish() const {
    const int64_t depth = operands.values.columns;
    const Mapper::Rows sums = {results(), layer.lanes ? layer.lanes : depth};
    if (!state.has_results) std::fill_n(sums.data, std::max(layer.lanes, count()) * depth, 0.0f);
    float factors[kMostBandQueries];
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
};

}  // namespace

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
  const Band band = {
      .layer = *this,
      .operands = operands,
      .tile = tile,
      .state = keys.tiles == 1 ? *tile.local<BandState>(state) : *tile.scratch<BandState>(state + index * state_bytes),
      .matrix = shared * operands.group + heads.begin(head_tile),
      .heads = heads.length(head_tile),
      .row = rows.begin(row_tile),
      .rows = rows.length(row_tile),
  };
  if (part == 0) band.begin();
  band.take_keys(keys.begin(part), keys.end(part));
  if (part == keys.tiles - 1) band.finish();
}

}  // namespace sennet::runtime

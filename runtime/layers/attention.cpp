#include "core/tuning.h"
#include "layers/line_tiles.h"
#include "layers/matrices.h"
#include "layers/product.h"

// Attention is softmax(scale queries keys + mask) values. A tile takes some queries of one head through all three
// steps, so their scores stay in its thread's scratch and the whole matrix of scores never exists. Each row of scores
// is complete before its softmax, so the cut into tiles changes no bit.
namespace sennet::runtime {
namespace {

using kernels::kPanel;

/// The work on one score beside its two products: scale, mask and softmax.
constexpr int64_t kScoreWork = 64;
/// What a row costs however short it is, counted in scores.
constexpr int64_t kRowOverheadScores = 16;

bool check_attention(const Layer& layer) {
  const auto params = layer.as<AttentionParams>();
  return check_axis_order(params.q, true) && check_axis_order(params.k, false) && check_axis_order(params.v, false) &&
         check_axis_order(params.out, true);
}

void infer_attention(Infer& infer) {
  const auto params = infer.layer.as<AttentionParams>();
  const Dims queries = infer_ordered_input(infer, AttentionInput::kQueries, params.q, 2);
  const Dims keys = infer_ordered_input(infer, AttentionInput::kKeys, params.k, 2);
  const Dims values = infer_ordered_input(infer, AttentionInput::kValues, params.v, 2);
  infer.same(keys[keys.rank() - 2], queries.back(), "the keys' depth");
  const Dim query_count = queries[queries.rank() - 2];
  const Dim key_count = infer.same(values[values.rank() - 2], keys.back(), "the number of values");
  const Dims batch = infer.broadcast(infer.broadcast(stack_axes(queries), stack_axes(keys)), stack_axes(values));

  // The mask may broadcast to the scores, but not enlarge them.
  if (infer.layer.has_input(AttentionInput::kMask)) {
    const Dims scores = Dims(batch).append({query_count, key_count});
    infer.same(infer.broadcast(scores, infer.in(AttentionInput::kMask)), scores, "the masked scores");
  }

  const Dims result = Dims(batch).append({query_count, values.back()});
  const AxisOrder& order = params.out;
  if (!infer.require(order.rank == 0 || order.rank == result.rank(), "the result's order has the wrong rank")) return;
  Dims stored = result;
  for (int i = 0; i < order.rank; ++i) stored[order.order[i]] = result[i];
  infer.set(0, stored);
}

struct AttentionTiles {
  Matrices queries;
  /// [depth, keys], so that both products take their right side as it stands.
  Matrices keys;
  Matrices values;
  Matrices mask;
  Matrices out;
  float scale;
  bool has_mask;

  Split rows = {};
  /// In the thread's scratch.
  size_t packed_keys = 0;
  size_t packed_values = 0;
  size_t score_rows = 0;

  void scale_and_mask(const Tile& tile, int64_t matrix, int64_t row, int64_t count, Mapper::Rows scores) const {
    const int64_t key_count = keys.columns;
    if (has_mask && key_count > 0) {
      const kernels::Source factor = {.data = &scale, .splat = true};
      const kernels::Source addend = {
          .data = tile.in(AttentionInput::kMask) + mask.offset(matrix, row),
          .row_stride = mask.steps.row,
          .splat = mask.steps.column == 0,
      };
      Mapper{*tile.kernels, count, key_count}(scores, Op::mul_add, scores, factor, addend);
    } else if (scale != 1) {
      Mapper{*tile.kernels, 1, count * key_count}.unary(scores, Op::affine, scores, scale);
    }
  }

  void operator()(const Tile& tile, int64_t index) const {
    const int64_t matrix = index / rows.tiles;
    const int64_t row = rows.begin(index % rows.tiles);
    const int64_t count = rows.length(index % rows.tiles);
    const int64_t key_count = keys.columns;

    // All tiles of a head need the same panels.
    if (!tile.still_holds(matrix)) {
      const float* first_key = tile.in(AttentionInput::kKeys) + keys.offset(matrix);
      const float* first_value = tile.in(AttentionInput::kValues) + values.offset(matrix);
      keys.pack(tile, first_key, keys.rows, key_count, tile.local(packed_keys));
      values.pack(tile, first_value, key_count, values.columns, tile.local(packed_values));
    }

    const Mapper::Rows scores = {tile.local(score_rows), key_count};
    tile.kernels->gemm({
        .rows = count,
        .columns = key_count,
        .depth = queries.columns,
        .a = tile.in(AttentionInput::kQueries) + queries.offset(matrix, row),
        .row_step = queries.steps.row,
        .weights = tile.local(packed_keys),
        .panel_stride = keys.rows * kPanel,
        .out = scores.data,
        .out_stride = scores.stride,
    });
    scale_and_mask(tile, matrix, row, count, scores);
    const LineBlock lines = {
        .kernels = *tile.kernels, .down_columns = false, .lines = count, .length = key_count, .stride = scores.stride};
    softmax_lines(lines, scores.data, scores.data);
    tile.kernels->gemm({
        .rows = count,
        .columns = values.columns,
        .depth = key_count,
        .a = scores.data,
        .row_step = scores.stride,
        .weights = tile.local(packed_values),
        .panel_stride = key_count * kPanel,
        .out = tile.out() + out.offset(matrix, row),
        .out_stride = out.steps.row,
    });
  }
};

void prepare_attention(Prepare& prepare) {
  const auto params = prepare.layer.as<AttentionParams>();
  const Shape batch = stack_axes(in_axis_order(prepare.out(), params.out), prepare.out().rank());
  const bool has_mask = prepare.layer.has_input(AttentionInput::kMask);
  AttentionTiles body = {
      .queries = Matrices(prepare.input(AttentionInput::kQueries), params.q, batch),
      .keys = Matrices(prepare.input(AttentionInput::kKeys), params.k, batch),
      .values = Matrices(prepare.input(AttentionInput::kValues), params.v, batch),
      .mask = Matrices(has_mask ? prepare.input(AttentionInput::kMask) : Operand{}, {}, batch),
      .out = Matrices(prepare.output(), params.out, batch),
      .scale = static_cast<float>(params.scale),
      .has_mask = has_mask,
  };
  const int64_t query_count = body.queries.rows;
  const int64_t key_count = body.keys.columns;
  const int64_t both_depths = body.queries.columns + body.values.columns;
  prepare.multiply_adds = capped_product({batch.count(), query_count, key_count, both_depths});

  const int64_t row_work = capped_product({key_count + kRowOverheadScores, both_depths + kScoreWork});
  const int64_t most_rows = std::min(TileWork::kMost / row_work, tuning::kMostAttentionQueries);
  body.rows = Split::at_most(query_count, most_rows, kProductRowStep);
  body.packed_keys = prepare.local(round_up(key_count, kPanel) * body.keys.rows);
  body.packed_values = prepare.local(round_up(body.values.columns, kPanel) * key_count);
  body.score_rows = prepare.local(body.rows.size * key_count);
  prepare.phase(batch.count() * body.rows.tiles, body.rows.size * row_work, body);
}

void needs_of_attention(Needs& needs) {
  needs.add_gemm();
  needs.add(Kernel::reduce);
  needs.add({Op::mul_add, Op::affine, Op::exp_difference, Op::div});
}

}  // namespace

const LayerDef kAttentionLayer = {
    .inputs = {kFloat, kFloat, kFloat, if_given(kFloat)},
    .outputs = {kFloat},
    .check = check_attention,
    .infer = infer_attention,
    .prepare = prepare_attention,
    .needs = needs_of_attention,
};

}  // namespace sennet::runtime

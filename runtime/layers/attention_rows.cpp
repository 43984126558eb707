#include <limits>

#include "layers/attention.h"
#include "layers/line_tiles.h"
#include "layers/product.h"

// Attention as the first release computed it: each row of scores is complete before its softmax. A tile takes some
// queries of one head through all steps. Where that would take too long, the scores of a few such tiles wait in the
// layer's scratch, and each step takes a round for each chunk of keys. Sums resume, so no cut changes a bit.
namespace sennet::runtime {
namespace {

using kernels::kPanel;

/// The work on one score beside its two products: scale, mask and softmax.
constexpr int64_t kRowScoreWork = 64;
/// What a row costs however short it is, counted in scores.
constexpr int64_t kRowOverheadScores = 16;
/// Queries in a tile. It bounds their scores, which are written once and then read several times.
constexpr int64_t kMostRowQueries = 96;
/// The same where keys come in chunks, each of which is packed anew for them.
constexpr int64_t kMostChunkQueries = 48;
/// Tiles whose scores wait at a time: enough for a few threads.
constexpr int64_t kWaitingTiles = 4;
/// Those of kernels::Reduce.
constexpr int64_t kRowSumLanes = 16;

/// Some queries of one head, and some of its keys.
struct RowsPart {
  const Tile& tile;
  int64_t matrix;
  int64_t row;
  int64_t rows;
  int64_t key;
  int64_t keys;
  /// From that key on.
  Mapper::Rows scores;

  Mapper mapper() const { return {*tile.kernels, rows, keys}; }
  LineBlock lines() const {
    return {.kernels = *tile.kernels, .down_columns = false, .lines = rows, .length = keys, .stride = scores.stride};
  }
};

struct RowsAttention {
  AttentionOperands operands;
  float scale;
  Split rows = {};
  /// In the thread's scratch.
  size_t packed_keys = 0;
  size_t packed_values = 0;

  void reserve_panels(Prepare& prepare, int64_t keys) {
    packed_keys = prepare.local(round_up(keys, kPanel) * operands.keys.rows);
    packed_values = prepare.local(round_up(operands.values.columns, kPanel) * keys);
  }

  void pack_keys(const RowsPart& part) const {
    const Matrices& keys = operands.keys;
    const float* first = part.tile.in(AttentionInput::kKeys) + keys.offset(part.matrix, 0, part.key);
    keys.pack(part.tile, first, keys.rows, part.keys, part.tile.local(packed_keys));
  }

  void pack_values(const RowsPart& part) const {
    const Matrices& values = operands.values;
    const float* first = part.tile.in(AttentionInput::kValues) + values.offset(part.matrix, part.key);
    values.pack(part.tile, first, part.keys, values.columns, part.tile.local(packed_values));
  }

  void write_scores(const RowsPart& part) const {
    const Tile& tile = part.tile;
    const Matrices& queries = operands.queries;
    tile.kernels->gemm({
        .rows = part.rows,
        .columns = part.keys,
        .depth = queries.columns,
        .a = tile.in(AttentionInput::kQueries) + queries.offset(part.matrix, part.row),
        .row_step = queries.steps.row,
        .weights = tile.local(packed_keys),
        .panel_stride = queries.columns * kPanel,
        .out = part.scores.data,
        .out_stride = part.scores.stride,
    });
    if (operands.has_mask && part.keys > 0) {
      const kernels::Source addend = {
          .data = tile.in(AttentionInput::kMask) + operands.mask.offset(part.matrix, part.row, part.key),
          .row_stride = operands.mask.steps.row,
          .splat = operands.mask.steps.column == 0,
      };
      part.mapper()(part.scores, Op::mul_add, part.scores, {.data = &scale, .splat = true}, addend);
    } else if (scale != 1) {
      part.mapper().unary(part.scores, Op::affine, part.scores, scale);
    }
  }

  void add_values(const RowsPart& part) const {
    part.tile.kernels->gemm({
        .rows = part.rows,
        .columns = operands.values.columns,
        .depth = part.keys,
        .a = part.scores.data,
        .row_step = part.scores.stride,
        .weights = part.tile.local(packed_values),
        .panel_stride = part.keys * kPanel,
        .resumes = part.key > 0,
        .out = part.tile.out() + operands.out.offset(part.matrix, part.row),
        .out_stride = operands.out.steps.row,
    });
  }
};

struct WholeRows : RowsAttention {
  /// In the thread's scratch.
  size_t scores = 0;

  void operator()(const Tile& tile, int64_t index) const {
    const RowsPart part = {.tile = tile,
                           .matrix = index / rows.tiles,
                           .row = rows.begin(index % rows.tiles),
                           .rows = rows.length(index % rows.tiles),
                           .key = 0,
                           .keys = operands.keys.columns,
                           .scores = {tile.local(scores), operands.keys.columns}};
    // All tiles of a head need the same panels.
    if (!tile.still_holds(part.matrix)) {
      pack_keys(part);
      pack_values(part);
    }
    write_scores(part);
    softmax_lines(part.lines(), part.scores.data, part.scores.data);
    add_values(part);
  }
};

/// What a tile knows of its rows, from the chunks so far.
struct RowTotals {
  float maxima[kMostChunkQueries];
  float sums[kMostChunkQueries][kRowSumLanes];

  void take_maxima(const RowsPart& part) {
    float of_chunk[kMostChunkQueries];
    part.lines().reduce(kernels::Reduction::max, part.scores.data, of_chunk);
    // A NaN that gets lost here returns through the sum.
    for (int64_t i = 0; i < part.rows; ++i) maxima[i] = part.key == 0 ? of_chunk[i] : std::max(maxima[i], of_chunk[i]);
  }

  void take_powers(const RowsPart& part) {
    part.mapper()(part.scores, Op::exp_difference, part.scores, part.lines().spread(maxima));
    if (part.key == 0) std::memset(sums, 0, sizeof sums);
    for (int64_t i = 0; i < part.rows; ++i) {
      const float* powers = part.scores.data + i * part.scores.stride;
      for (int64_t j = 0; j < part.keys; ++j) sums[i][j & (kRowSumLanes - 1)] += powers[j];
    }
  }

  void divide(const RowsPart& part) const {
    float totals[kMostChunkQueries];
    const LineBlock lanes = {.kernels = *part.tile.kernels,
                             .down_columns = false,
                             .lines = part.rows,
                             .length = kRowSumLanes,
                             .stride = kRowSumLanes};
    lanes.reduce(kernels::Reduction::sum, sums[0], totals);
    part.mapper()(part.scores, Op::div, part.scores, part.lines().spread(totals));
  }
};

struct ChunkedRows : RowsAttention {
  enum Step : uint8_t { kScores, kPowers, kValues, kSteps };

  Split keys = {};
  /// The tiles of WholeRows, in the batches that run together.
  Split waves = {};
  /// In the layer's scratch, for each tile of a wave.
  size_t scores = 0;
  size_t totals = 0;

  void operator()(const Tile& tile, int64_t index) const {
    const int64_t chunk = tile.round % keys.tiles;
    const int64_t step = tile.round / keys.tiles % kSteps;
    const int64_t place = waves.begin(tile.round / keys.tiles / kSteps) + index;
    if (place >= waves.count) return;
    float* own_scores = tile.scratch(scores) + index * rows.size * keys.count;
    const RowsPart part = {.tile = tile,
                           .matrix = place / rows.tiles,
                           .row = rows.begin(place % rows.tiles),
                           .rows = rows.length(place % rows.tiles),
                           .key = keys.begin(chunk),
                           .keys = keys.length(chunk),
                           .scores = {own_scores + keys.begin(chunk), keys.count}};
    RowTotals& own_totals = tile.scratch<RowTotals>(totals)[index];
    if (step == kScores) {
      if (!tile.still_holds(part.matrix)) pack_keys(part);
      write_scores(part);
      own_totals.take_maxima(part);
    } else if (step == kPowers) {
      own_totals.take_powers(part);
    } else {
      if (!tile.still_holds(part.matrix)) pack_values(part);
      own_totals.divide(part);
      add_values(part);
    }
  }
};

void prepare_chunked_rows(Prepare& prepare, ChunkedRows body) {
  const AttentionOperands& operands = body.operands;
  body.rows = Split::at_most(operands.queries.rows, kMostChunkQueries, kProductRowStep);
  const int64_t depth = std::max(operands.queries.columns, operands.values.columns);
  const int64_t key_work = body.rows.size * (depth + kRowScoreWork) + depth * kElementWork;
  body.keys = Split::at_most(operands.keys.columns, TileWork::kMost / key_work, kRowSumLanes);
  body.waves = Split::at_most(operands.matrix_count() * body.rows.tiles, kWaitingTiles);
  body.reserve_panels(prepare, body.keys.size);
  body.scores = prepare.scratch(capped_product({body.waves.size, body.rows.size, body.keys.count}));
  body.totals = prepare.scratch<RowTotals>(body.waves.size);
  prepare.phase(body.waves.size, capped_product({body.keys.size, key_work}), body,
                capped_product({body.waves.tiles, ChunkedRows::kSteps, body.keys.tiles}));
}

}  // namespace

void prepare_attention_in_rows(Prepare& prepare) {
  const auto scale = static_cast<float>(prepare.layer.as<AttentionParams>().scale);
  WholeRows body = {{.operands = AttentionOperands(prepare, 1), .scale = scale}};
  const AttentionOperands& operands = body.operands;
  const int64_t query_count = operands.queries.rows;
  const int64_t key_count = operands.keys.columns;
  prepare.multiply_adds = capped_product({operands.matrix_count(), query_count, key_count, operands.both_depths()});

  const int64_t row_work = capped_product({key_count + kRowOverheadScores, operands.both_depths() + kRowScoreWork});
  const int64_t packing_work = capped_product({key_count, operands.both_depths(), kElementWork});
  body.rows = Split::at_most(query_count, std::min(TileWork::kMost / row_work, kMostRowQueries), kProductRowStep);
  const int64_t work = body.rows.size * row_work;
  if (key_count > kRowSumLanes && work + packing_work > 2 * TileWork::kMost) {
    prepare_chunked_rows(prepare, {body});
    return;
  }
  body.reserve_panels(prepare, key_count);
  body.scores = prepare.local(body.rows.size * key_count);
  prepare.phase(operands.matrix_count() * body.rows.tiles, work + packing_work / body.rows.tiles, body);
}

}  // namespace sennet::runtime

#include "layers/attention_blocks.h"

#include "core/tuning.h"

// Cuts an Attention layer into bundles, and their keys into rounds. No choice here changes a bit.
namespace sennet::runtime {
namespace {

using kernels::kKeyBlock;
using kernels::kPanel;

/// The work on one score beside its two products: its mask and its exponential.
constexpr int64_t kBlockScoreWork = 24;
/// What a bundle costs beside its blocks, counted in keys: it copies its queries in, and its results out.
constexpr int64_t kBundleOverheadKeys = 16;
/// Queries up to which a bundle leaves the lanes to the keys. Beyond, the turning of keys costs more than idle lanes
/// do.
constexpr int64_t kMostThinQueries = 8;
/// Bundles in a wave. Their states take 400 KB at a depth of 64, and 2, 3, 4 or 6 threads share them evenly.
constexpr int64_t kBundlesInWave = 12;

/// The work of one block of a bundle. It is beyond a tile's, so that heads of depth 512 still fill two panels.
constexpr int64_t kMostBlockWork = TileWork::kMost * 9 / 4;

/// One head of keys and values that is broadcast makes a group too.
int64_t heads_in_group(const Prepare& prepare) {
  const int64_t group = prepare.layer.as<AttentionParams>().group;
  if (group > 1) return group;
  const AttentionOperands plain(prepare, 1);
  const int last = plain.out.batch.rank() - 1;
  const bool is_shared = last >= 0 && plain.keys.strides[last] == 0 && plain.values.strides[last] == 0;
  return is_shared ? plain.out.batch[last] : 1;
}

/// Null for adjacent elements, and after a failure.
const int32_t* offsets_of_steps(Prepare& prepare, int64_t count, int64_t step) {
  if (count <= 1 || step == 1) return nullptr;
  if (capped_product({count, step}) > INT32_MAX) {
    prepare.refuse("its keys or values lie too far apart");
    return nullptr;
  }
  int32_t* offsets = prepare.table<int32_t>(count);
  for (int64_t i = 0; offsets && i < count; ++i) offsets[i] = static_cast<int32_t>(i * step);
  return offsets;
}

void cut_into_bundles(Prepare& prepare, BlockAttention& body, int64_t most_queries) {
  const AttentionOperands& operands = body.operands;
  body.rows = Split::at_most(operands.out.rows, most_queries, kPanel);
  body.heads = Split::at_most(operands.group, most_queries / body.rows.size);
  const int64_t queries = body.heads.size * body.rows.size;
  if (queries <= kMostThinQueries && operands.keys.suits_thin_product() && operands.values.suits_thin_product()) return;

  body.lanes = round_up(queries, kPanel);
  const int64_t block = std::min<int64_t>(operands.values.rows, kKeyBlock);
  body.key_offsets = offsets_of_steps(prepare, operands.keys.rows, operands.keys.steps.row);
  body.value_offsets = offsets_of_steps(prepare, block, operands.values.steps.row);
}

}  // namespace

void prepare_attention_in_blocks(Prepare& prepare) {
  const auto params = prepare.layer.as<AttentionParams>();
  BlockAttention body = {
      .operands = AttentionOperands(prepare, heads_in_group(prepare)),
      .starts = attention_side_input(prepare, AttentionInput::kStarts),
      .ends = attention_side_input(prepare, AttentionInput::kEnds),
      .has_starts = prepare.layer.has_input(AttentionInput::kStarts),
      .has_ends = prepare.layer.has_input(AttentionInput::kEnds),
      .scale = static_cast<float>(params.scale),
      .cap = static_cast<float>(params.cap),
      .blind = params.blind,
  };
  const AttentionOperands& operands = body.operands;
  const int64_t query_count = operands.out.rows;
  const int64_t key_count = operands.keys.columns;
  prepare.multiply_adds = capped_product({operands.matrix_count(), query_count, key_count, operands.both_depths()});

  // Deep heads get narrower bundles, so that the layer can still pause often enough.
  const int64_t score_work = operands.both_depths() + kBlockScoreWork;
  const int64_t fitting = kMostBlockWork / (kKeyBlock * score_work) / kPanel * kPanel;
  const int64_t most_queries = std::clamp<int64_t>(fitting, kPanel, kMostBundleQueries);
  cut_into_bundles(prepare, body, most_queries);

  // Unlike a bundle, this never shrinks as the layer grows, so reserving for the largest shapes covers the others.
  const int64_t room = std::min(capped_product({operands.group, query_count}), most_queries);
  const int64_t lanes = round_up(room, kPanel);
  const int64_t paid_queries = room <= kMostThinQueries ? tuning::kRowsToHideWeights : lanes;
  const int64_t round_keys = divide_up(TileWork::kMost, paid_queries * score_work * kKeyBlock) * kKeyBlock;
  body.keys = key_count == 0 ? Split{.size = 0, .tiles = 1} : Split::at_most(key_count, round_keys, kKeyBlock);
  const int64_t bundles = operands.keys.batch.count() * body.heads.tiles * body.rows.tiles;
  body.waves = Split::at_most(bundles, body.keys.tiles == 1 ? bundles : kBundlesInWave);

  body.results = lanes * operands.queries.columns;
  const int64_t state_bytes = int64_t{sizeof(BundleState)} + lanes * operands.both_depths() * int64_t{sizeof(float)};
  body.state_bytes = static_cast<size_t>(state_bytes);
  body.scores = prepare.local(lanes * kKeyBlock);
  body.weights = prepare.local(lanes * kKeyBlock);
  body.state = prepare.local<std::byte>(state_bytes);
  if (body.keys.tiles > 1) body.state = prepare.scratch<std::byte>(std::min(bundles, kBundlesInWave) * state_bytes);

  const int64_t bundle_queries = body.lanes == 0 ? tuning::kRowsToHideWeights : body.lanes;
  const int64_t work = capped_product({bundle_queries, body.keys.size + kBundleOverheadKeys, score_work});
  prepare.phase(body.waves.size, work, body, capped_product({body.waves.tiles, body.keys.tiles}));
}

}  // namespace sennet::runtime

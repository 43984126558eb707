#include <new>

#include "layers/item_tiles.h"
#include "layers/sorting.h"

// RankRows orders the rows of a matrix as a dictionary orders words. Only the data tells how far two rows agree, so the
// sort goes on in rounds until it is done.
namespace sennet::runtime {
namespace {

/// Of filling an entry, of a step of the sort, and of writing a result.
constexpr int64_t kRankingStepWork = 2 * kScalarWork;
/// A step among rows of several keys takes branches, and reads the matrix at random.
constexpr int64_t kWideRankingStepWork = 4 * kScalarWork;

struct RowRanking {
  int64_t rows;
  int64_t width;
  bool holds_floats;
  int64_t steps_per_round;
  size_t progress_offset;
  size_t entries_offset;

  struct Progress {
    MergeSort sort;
    int64_t filled = 0;
    int64_t written = 0;
  };

  /// True once all results are written.
  bool operator()(const Tile& tile) const {
    const SortKeys keys = {tile.in<void>(kOnlyInput), holds_floats};
    SortEntry* entries = tile.scratch<SortEntry>(entries_offset);
    Progress* progress = tile.scratch<Progress>(progress_offset);
    if (tile.round == 0) new (progress) Progress{MergeSort(entries, rows)};
    auto& [sort, filled, written] = *progress;

    const int64_t filled_end = std::min(filled + steps_per_round, rows);
    for (int64_t row = filled; row < filled_end; ++row) entries[row] = {width > 0 ? keys[row * width] : 0, row};
    const int64_t steps = steps_per_round - (filled_end - filled);
    filled = filled_end;

    if (!sort.done()) {
      if (width > 1) {
        sort.advance_rows(steps, keys, width);
      } else {
        sort.advance(steps);
      }
      return false;
    }

    const int64_t written_end = std::min(written + steps, rows);
    for (int64_t rank = written; rank < written_end; ++rank) tile.out<int64_t>()[rank] = sort.sorted()[rank].index;
    written = written_end;
    return written == rows;
  }
};

void infer_rank_rows(Infer& infer) {
  const Dims matrix = infer.in(kOnlyInput, 2, 2);
  infer.set(0, {matrix[0]});
}

void prepare_rank_rows(Prepare& prepare) {
  const Operand& matrix = prepare.input(kOnlyInput);
  const int64_t rows = matrix.shape[0];
  const int64_t width = matrix.shape[1];
  const int64_t step_work = width > 1 ? kWideRankingStepWork : kRankingStepWork;
  const int64_t fewest_steps = rows * (sort_levels(rows) + 2);
  const int64_t steps_per_round = std::min(fewest_steps + width, TileWork::kMost / 2 / step_work);
  const RowRanking body = {.rows = rows,
                           .width = width,
                           .holds_floats = matrix.type == DataType::float32,
                           .steps_per_round = steps_per_round,
                           .progress_offset = prepare.scratch<RowRanking::Progress>(1),
                           .entries_offset = prepare.scratch<SortEntry>(2 * rows)};
  phase_until_done(prepare, steps_per_round * step_work, divide_up(fewest_steps, steps_per_round), body);
}

}  // namespace

const LayerDef kRankRowsLayer = {
    .inputs = {kFloatOrInt64},
    .outputs = {kInt64},
    .infer = infer_rank_rows,
    .prepare = prepare_rank_rows,
};

}  // namespace sennet::runtime

#include <new>

#include "layers/item_tiles.h"
#include "layers/sorting.h"

// RankRows orders the rows of a matrix as a dictionary orders words. Single numbers take a radix sort, and longer rows
// a merge sort. Only the data tells how many digits there are, or how far two rows agree, so both go on in rounds until
// they are done.
namespace sennet::runtime {
namespace {

/// Of filling an entry, or of writing a result.
constexpr int64_t kRankedEntryWork = 2 * kScalarWork;
/// A step of the merge sort takes branches, and reads the matrix at random.
constexpr int64_t kRowMergingWork = 6 * kScalarWork;

/// Merges ever longer runs of entries that stand for rows, and hold their first keys. Ties keep their order.
class RowMerger {
 public:
  /// `entries` has room for twice `count`, and may be filled later.
  RowMerger(SortEntry* entries, int64_t count) : from_(entries), to_(entries + count), count_(count) { begin_pair(); }

  /// Each step of the window moves an entry, or finds that two keys tie. Returns the sorted entries, or null so far.
  const SortEntry* run(WorkWindow& window, const SortKeys& keys, int64_t width) {
    // The steps of earlier rounds are still part of the stage, which has no known length.
    window.take(steps_, kRowMergingWork);
    for (; run_ < count_ && !window.is_passed(); ++steps_) {
      window.take(1, kRowMergingWork);
      step(keys, width);
    }
    return run_ < count_ ? nullptr : from_;
  }

 private:
  void begin_pair() {
    left_ = merged_;
    left_end_ = std::min(left_ + run_, count_);
    right_ = left_end_;
    right_end_ = std::min(right_ + run_, count_);
  }

  void step(const SortKeys& keys, int64_t width) {
    const auto next_key = [&](const SortEntry& row) {
      return tied_keys_ == 0 ? row.key : keys[row.index * width + tied_keys_];
    };
    bool takes_right = left_ == left_end_;
    if (left_ < left_end_ && right_ < right_end_) {
      const int64_t left_key = next_key(from_[left_]);
      const int64_t right_key = next_key(from_[right_]);
      if (left_key == right_key && ++tied_keys_ < width) return;
      takes_right = right_key < left_key;
      tied_keys_ = 0;
    }
    to_[merged_++] = from_[takes_right ? right_++ : left_++];

    if (merged_ == count_) {
      std::swap(from_, to_);
      run_ *= 2;
      merged_ = 0;
    }
    if (merged_ == 0 || merged_ == right_end_) begin_pair();
  }

  SortEntry* from_;
  SortEntry* to_;
  int64_t count_;
  int64_t steps_ = 0;
  /// The length of the sorted runs in `from_`.
  int64_t run_ = 1;
  /// What is left of the two runs that are being merged, and where their next entry goes.
  int64_t left_ = 0;
  int64_t left_end_ = 0;
  int64_t right_ = 0;
  int64_t right_end_ = 0;
  int64_t merged_ = 0;
  /// The keys in which the first rows of the two runs are known to tie.
  int64_t tied_keys_ = 0;
};

struct RowRanking {
  int64_t rows;
  int64_t width;
  bool holds_floats;
  int64_t round_work;
  size_t sorter_offset;
  size_t entries_offset;

  bool operator()(const Tile& tile) const {
    WorkWindow window(tile.round * round_work, (tile.round + 1) * round_work);
    const SortKeys keys = {tile.in<void>(kOnlyInput), holds_floats};
    SortEntry* entries = tile.scratch<SortEntry>(entries_offset);
    const StepRange filled = window.take(rows, kRankedEntryWork);
    for (int64_t row = filled.begin; row < filled.end; ++row) entries[row] = {width > 0 ? keys[row * width] : 0, row};

    const SortEntry* sorted = nullptr;
    if (width == 1) {
      sorted = tile.scratch<RadixSort>(sorter_offset)->run(window, entries, rows);
    } else {
      RowMerger* merger = tile.scratch<RowMerger>(sorter_offset);
      if (tile.round == 0) new (merger) RowMerger(entries, rows);
      sorted = merger->run(window, keys, width);
    }
    if (window.is_passed()) return false;

    const StepRange ranks = window.take(rows, kRankedEntryWork);
    for (int64_t rank = ranks.begin; rank < ranks.end; ++rank) tile.out<int64_t>()[rank] = sorted[rank].index;
    return ranks.end == rows;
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
  // A guess: integers seldom have more digits than floats, and most rows differ in their first keys.
  const int64_t sorting_work =
      width == 1 ? RadixSort::most_work(rows, true) : (rows * sort_levels(rows) + width) * kRowMergingWork;
  const Split rounds = Split::at_most(2 * rows * kRankedEntryWork + sorting_work, TileWork::kMost / 2);
  const RowRanking body = {.rows = rows,
                           .width = width,
                           .holds_floats = matrix.type == DataType::float32,
                           .round_work = rounds.size,
                           .sorter_offset = width == 1 ? prepare.scratch<RadixSort>(1) : prepare.scratch<RowMerger>(1),
                           .entries_offset = prepare.scratch<SortEntry>(2 * rows)};
  phase_until_done(prepare, rounds.size, rounds.tiles, body);
}

}  // namespace

const LayerDef kRankRowsLayer = {
    .inputs = {kFloatOrInt64},
    .outputs = {kInt64},
    .infer = infer_rank_rows,
    .prepare = prepare_rank_rows,
};

}  // namespace sennet::runtime

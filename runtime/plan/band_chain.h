#pragma once

#include "layers/rows.h"
#include "plan/bands.h"

// A chain while it is being planned: which rows of which roots its layers use, and how far each layer must have come by
// the end of a band. The last layer sets the pace, and each of the others does just what later ones ask of it.
namespace sennet::runtime {

/// The rows [first, end).
struct RowRange {
  int64_t first = 0;
  int64_t end = 0;

  int64_t count() const { return end - first; }
};

class ChainDraft {
 public:
  // A longer chain is cut. These keep a draft to about 12 KB.
  static constexpr size_t kMostStages = 32;
  static constexpr size_t kMostRoots = 64;
  static constexpr size_t kMostUses = 160;

  static constexpr int kWhole = -1;

  /// A root that the chain cuts into rows, or that a layer could write.
  struct Root {
    ValueId id = kAbsent;
    bool is_written = false;
    /// All its uses cut it into the same rows, each of which is one stretch of memory.
    bool has_plain_rows = false;
    int64_t height = 0;
    /// Of one image.
    int64_t bytes = 0;
  };

  /// An input or the output of a stage.
  struct Use {
    ValueId value = kAbsent;
    /// The axis that counts its rows.
    int axis = kWhole;
    /// The stage's rule says which rows are read. Otherwise they are those of the output.
    bool follows_rule = false;
    /// Axis 0 counts the chain's images.
    bool has_images = false;
    /// Null for what stays whole and is never written.
    Root* root = nullptr;
  };

  struct Stage {
    uint32_t layer = 0;
    /// Its output takes the place of an input.
    bool overwrites = false;
    RowRule rule;
    /// Of the output.
    int64_t height = 0;
    /// The inputs, and then the output.
    std::span<const Use> uses;
  };

  /// For each stage, the rows of its output that are done.
  struct Progress {
    int64_t rows[kMostStages] = {};
  };

  ChainDraft(const BandSources& sources, Pool& pool) : sources_(sources), pool_(pool) {}
  ChainDraft(const ChainDraft&) = delete;
  ChainDraft& operator=(const ChainDraft&) = delete;

  void clear();
  /// Appends the next layer that has work. After false, the draft must be cleared.
  bool add(uint32_t layer);

  std::span<const Stage> stages() const { return {stages_, stage_count_}; }
  std::span<const Root> roots() const { return {roots_, root_count_}; }
  int64_t images() const { return images_; }
  /// Of the last stage.
  int64_t height() const { return stages().back().height; }
  /// Of the tensors that stay whole.
  int64_t weight_bytes() const { return weight_bytes_; }
  /// Whether nothing outside the chain needs it.
  bool is_inner(const Root& root) const;

  /// At the end of band `band`, where the last stage does `band_rows` in each. Bands before 0 let the earlier stages
  /// get ahead at the same pace, since doing that at once would need larger windows.
  Progress progress_after(int64_t band, int64_t band_rows) const;
  /// What a stage uses of a tensor that is cut into rows, to compute these of its output.
  RowRange rows_used(const Stage& stage, const Use& use, RowRange output) const;
  /// The rows of a root that must be in memory while the stages go from `before` to `after`.
  RowRange live_rows(const Root& root, const Progress& before, const Progress& after) const;

 private:
  const Shape& shape_of(const Use& use) const { return sources_.frame.operands[use.value].shape; }
  Use cut_tensor(const Layer& layer, const Stage& stage, size_t tensor) const;
  bool enter_root(Use& use, bool writes);

  const BandSources& sources_;
  Pool& pool_;
  int64_t images_ = 0;
  int64_t weight_bytes_ = 0;
  size_t stage_count_ = 0;
  size_t root_count_ = 0;
  size_t use_count_ = 0;
  Stage stages_[kMostStages];
  Root roots_[kMostRoots];
  Use uses_[kMostUses];
};

class StripList;

/// Enters a chain in `result` whose last stage does `band_rows` rows in each band. The list that it returns is yet to
/// be filled, and keeps the references. It lies in the pool, or is null if there is no memory.
StripList* add_chain(const BandSources& sources, const ChainDraft& draft, int64_t band_rows, PlanResources resources,
                     Bands& result);
/// Prepares the strips that the allowance covers, and sets `is_full` after the last.
Status go_on_filling(StripList& list, bool& is_full);

}  // namespace sennet::runtime

#include "plan/band_tasks.h"

// Lists a chain's strips. One walk over the bands finds how many rows each window must hold, and a second places the
// rows in them.
namespace sennet::runtime {
namespace {

using Root = ChainDraft::Root;
using Stage = ChainDraft::Stage;
using Progress = ChainDraft::Progress;

/// The work of listing one strip.
constexpr int64_t kStripWork = 256 * kScalarWork;

}  // namespace

class StripList {
 public:
  StripList(const BandSources& sources, const ChainDraft& draft, int64_t band_rows, PlanResources resources,
            Chain& chain, Bands& result)
      : sources_(sources),
        draft_(draft),
        resources_(resources),
        chain_(chain),
        result_(result),
        end_(&chain.strips),
        band_rows_(band_rows),
        bands_(divide_up(draft.height(), band_rows)) {}

  Status go_on(bool& is_full) {
    const int64_t stages = std::ssize(draft_.stages());
    for (; !is_full && !resources_.allowance.is_spent(); resources_.allowance.spend(stages / 2)) {
      if (walk_ == Walk::back) {
        if (first_band_ > -bands_ && has_begun(draft_.progress_after(first_band_ - 1, band_rows_))) {
          --first_band_;
          continue;
        }
        if (!resources_.work.spend((bands_ - first_band_) * stages * kStripWork)) return resources_.work.failure();
        start_walk(Walk::widen);
      }
      const Progress after = draft_.progress_after(next_band_++, band_rows_);
      if (walk_ == Walk::widen) {
        widen_windows(before_, after);
      } else if (Status status = add_band(before_, after); !status) {
        return status;
      }
      before_ = after;
      if (next_band_ < bands_) continue;
      is_full = walk_ == Walk::list;
      start_walk(Walk::list);
    }
    return {};
  }

 private:
  /// The first goes back from band 0, to where the earliest stage begins.
  enum class Walk { back, widen, list };

  struct Window {
    /// 0 for a root that stays whole.
    int64_t capacity = 0;
    /// The row at its start, and where the rows end that are in it.
    RowRange rows;
    SharedTask* slides = nullptr;
  };

  void start_walk(Walk walk) {
    walk_ = walk;
    next_band_ = first_band_;
    before_ = {};
  }
  static bool has_begun(const Progress& progress) {
    return std::any_of(std::begin(progress.rows), std::end(progress.rows), [](int64_t rows) { return rows > 0; });
  }
  Window& window_of(const Root& root) { return windows_[&root - draft_.roots().data()]; }

  void widen_windows(const Progress& before, const Progress& after) {
    for (const Root& root : draft_.roots()) {
      if (!draft_.is_inner(root)) continue;
      int64_t& capacity = window_of(root).capacity;
      capacity = std::max(capacity, draft_.live_rows(root, before, after).count());
      result_.window_bytes[root.id] = static_cast<uint64_t>(capacity * (root.bytes / root.height));
    }
  }

  Status add_band(const Progress& before, const Progress& after) {
    for (const Root& root : draft_.roots()) {
      Window& window = window_of(root);
      if (window.capacity == 0) continue;
      const RowRange live = draft_.live_rows(root, before, after);
      if (live.end - window.rows.first > window.capacity) {
        if (Status status = add_slide(root, {live.first, window.rows.end}); !status) return status;
        window.rows.first = live.first;
      }
      window.rows.end = live.end;
    }
    for (size_t stage = 0; stage < draft_.stages().size(); ++stage) {
      const RowRange output = {before.rows[stage], after.rows[stage]};
      if (output.count() == 0) continue;
      if (Status status = add_strip(stage, output); !status) return status;
    }
    return {};
  }

  /// Null if there is no memory.
  SharedTask* find_or_add(SharedTask*& list, const StripKey& key) {
    for (SharedTask* known = list; known; known = known->next) {
      if (known->key == key) return known;
    }
    SharedTask* added = resources_.pool.array<SharedTask>(1);
    if (!added) return nullptr;
    added->key = key;
    added->next = std::exchange(list, added);
    return added;
  }

  Status add_slide(const Root& root, RowRange kept) {
    if (kept.count() <= 0) return {};
    Window& window = window_of(root);
    const int64_t rows_by = kept.first - window.rows.first;
    SharedTask* shared = find_or_add(window.slides, {.in_rows = rows_by, .out_rows = kept.count()});
    StripRows* rows = resources_.pool.array<StripRows>(1);
    if (!shared || !rows) return resources_.heap.failure();
    *rows = {.value = root.id, .first = static_cast<int32_t>(kept.first), .count = static_cast<int32_t>(kept.count())};

    if (!shared->is_prepared()) {
      if (Status status = prepare_slide(root.bytes / root.height, resources_, *shared); !status) return status;
    }
    const uint32_t writer = sources_.aliases.values[root.id].lifetime.first;
    return append({.layer = writer, .slides_by = static_cast<int32_t>(rows_by), .tensors = {rows, 1}}, *shared);
  }

  Status add_strip(size_t index, RowRange output) {
    const Stage& stage = draft_.stages()[index];
    StripRows* tensors = resources_.pool.array<StripRows>(stage.uses.size());
    if (!tensors) return resources_.heap.failure();
    for (size_t i = 0; i < stage.uses.size(); ++i) tensors[i] = place_rows(stage, stage.uses[i], output);

    // Only a strip at an edge of the image has padding there.
    StripKey key = {.in_rows = tensors[0].count, .out_rows = output.count()};
    if (const ChainDraft::Use& input = stage.uses.front(); input.follows_rule) {
      const RowRule& rule = stage.rule;
      const int64_t height = sources_.frame.operands[input.value].shape[input.axis];
      key.before = std::max<int64_t>(rule.before - output.first / rule.scale * rule.stride, 0);
      key.after = tensors[0].first + tensors[0].count == height ? rule.after : 0;
    }
    SharedTask* shared = find_or_add(tasks_[index], key);
    if (!shared) return resources_.heap.failure();
    if (!shared->is_prepared()) {
      if (Status status = prepare_strip(sources_, stage, tensors, resources_, *shared); !status) return status;
    }
    return append({.layer = stage.layer, .tensors = {tensors, stage.uses.size()}}, *shared);
  }

  StripRows place_rows(const Stage& stage, const ChainDraft::Use& use, RowRange output) {
    StripRows rows = {.value = use.value};
    if (use.axis == ChainDraft::kWhole && !use.has_images) return rows;
    const Operand& tensor = sources_.frame.operands[use.value];
    const Shape strides = strides_of(tensor);
    if (use.has_images) rows.image_bytes = strides[0] * element_size(tensor.type);
    if (use.axis == ChainDraft::kWhole) return rows;

    const RowRange used = draft_.rows_used(stage, use, output);
    const Window& window = window_of(*use.root);
    rows.first = static_cast<int32_t>(used.first);
    rows.count = static_cast<int32_t>(used.count());
    rows.offset = (used.first - window.rows.first) * strides[use.axis] * element_size(tensor.type);
    if (window.capacity > 0) rows.image_bytes = 0;
    return rows;
  }

  Status append(Strip strip, const SharedTask& shared) {
    const Task& task = shared.task;
    if (!task.phases) return {};
    strip.task = &task;
    strip.output = &shared.output;
    Strip* listed = resources_.pool.array<Strip>(1);
    if (!listed) return resources_.heap.failure();
    *listed = strip;
    *std::exchange(end_, &listed->next) = listed;

    const auto add = [&](int64_t& sum, int64_t each) {
      sum = capped_product({sum + capped_product({each, chain_.images})});
    };
    Task& total = result_.layers[strip.layer].total;
    total.scratch_bytes = std::max(total.scratch_bytes, task.scratch_bytes);
    total.local_bytes = std::max(total.local_bytes, task.local_bytes);
    add(total.multiply_adds, task.multiply_adds);
    add(total.cost, task.cost);
    add(chain_.work, task.work());
    return {};
  }

  const BandSources& sources_;
  const ChainDraft& draft_;
  PlanResources resources_;
  Chain& chain_;
  Bands& result_;
  const Strip** end_;
  const int64_t band_rows_;
  const int64_t bands_;

  Walk walk_ = Walk::back;
  int64_t first_band_ = 0;
  int64_t next_band_ = 0;
  Progress before_;
  Window windows_[ChainDraft::kMostRoots];
  SharedTask* tasks_[ChainDraft::kMostStages] = {};
};

StripList* add_chain(const BandSources& sources, const ChainDraft& draft, int64_t band_rows, PlanResources resources,
                     Bands& result) {
  if (!result.layers) {
    result.layers = resources.pool.array<Bands::OfLayer>(sources.asset.layers().size() + 1);
    result.window_bytes = resources.pool.array<uint64_t>(sources.asset.values().size());
  }
  Chain* chain = resources.pool.array<Chain>(1);
  void* list = resources.pool.take(sizeof(StripList));
  if (!result.layers || !result.window_bytes || !chain || !list) return nullptr;

  *chain = {.layers = {draft.stages().front().layer, draft.stages().back().layer}, .images = draft.images()};
  for (uint32_t layer = chain->layers.first; layer <= chain->layers.last; ++layer) result.layers[layer].chain = chain;
  return new (list) StripList(sources, draft, band_rows, resources, *chain, result);
}

Status go_on_filling(StripList& list, bool& is_full) { return list.go_on(is_full); }

}  // namespace sennet::runtime

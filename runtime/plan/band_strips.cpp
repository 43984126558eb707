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

class StripList {
 public:
  StripList(const BandSources& sources, const ChainDraft& draft, PlanResources resources, Chain& chain, Bands& result)
      : sources_(sources), draft_(draft), resources_(resources), chain_(chain), result_(result), end_(&chain.strips) {}

  Status fill(int64_t band_rows) {
    const int64_t bands = divide_up(draft_.height(), band_rows);
    int64_t first_band = 0;
    while (first_band > -bands && has_begun(draft_.progress_after(first_band - 1, band_rows))) --first_band;
    const int64_t most_strips = (bands - first_band) * std::ssize(draft_.stages());
    if (!resources_.work.spend(most_strips * kStripWork)) return resources_.work.failure();

    for (const bool lists : {false, true}) {
      Progress before;
      for (int64_t band = first_band; band < bands; ++band) {
        const Progress after = draft_.progress_after(band, band_rows);
        if (!lists) {
          widen_windows(before, after);
        } else if (Status status = add_band(before, after); !status) {
          return status;
        }
        before = after;
      }
    }
    return {};
  }

 private:
  struct Window {
    /// 0 for a root that stays whole.
    int64_t capacity = 0;
    /// The row at its start, and where the rows end that are in it.
    RowRange rows;
    SharedTask* slides = nullptr;
  };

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
  Window windows_[ChainDraft::kMostRoots];
  SharedTask* tasks_[ChainDraft::kMostStages] = {};
};

}  // namespace

Status add_chain(const BandSources& sources, const ChainDraft& draft, int64_t band_rows, PlanResources resources,
                 Bands& result) {
  if (!result.layers) {
    result.layers = resources.pool.array<Bands::OfLayer>(sources.asset.layers().size() + 1);
    result.window_bytes = resources.pool.array<uint64_t>(sources.asset.values().size());
  }
  Chain* chain = resources.pool.array<Chain>(1);
  if (!result.layers || !result.window_bytes || !chain) return resources.heap.failure();

  *chain = {.layers = {draft.stages().front().layer, draft.stages().back().layer}, .images = draft.images()};
  for (uint32_t layer = chain->layers.first; layer <= chain->layers.last; ++layer) result.layers[layer].chain = chain;
  return StripList(sources, draft, resources, *chain, result).fill(band_rows);
}

}  // namespace sennet::runtime

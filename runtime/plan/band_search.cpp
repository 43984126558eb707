#include <bit>

#include "plan/band_chain.h"

// Chooses the chains, and the height of their bands. A chain starts at a layer with a large output, and grows while a
// large tensor of its own is still needed and its shortest band still fits. The band is then as tall as the cache
// allows.
namespace sennet::runtime {
namespace {

/// In one image. It bounds the list of strips, however tall the image is.
constexpr int64_t kMostBands = 2048;
/// The work of trying a chain, for each of its layers.
constexpr int64_t kDraftWork = 256 * kScalarWork;
/// The same in units of an Allowance.
constexpr int64_t kDraftUnits = 4;

bool has_work(const BandSources& sources, uint32_t layer) {
  return sources.shapes.layers[layer].mode != Mode::skip && !sources.aliases.is_needless[layer];
}

bool could_start_chain(const BandSources& sources, uint32_t index) {
  if (sources.shapes.layers[index].mode != Mode::planned || !has_work(sources, index)) return false;
  const Layer layer = sources.asset.layer(index);
  if (!definition(layer.type).rows || !layer.has_output(0)) return false;
  const Shape& shape = sources.frame.operands[layer.outputs.front()].shape;
  if (shape.rank() == 0 || shape[0] == 0) return false;
  const uint64_t bytes = sources.frame.bytes_of(sources.aliases.values[layer.outputs.front()].root);
  return bytes / static_cast<uint64_t>(shape[0]) >= static_cast<uint64_t>(sources.sizes.large_bytes);
}

}  // namespace

class BandSearch {
 public:
  BandSearch(const BandSources& sources, PlanResources resources)
      : sources_(sources), resources_(resources), draft_(sources_, resources.pool) {}

  /// Tries a chain from the next layer, or goes on with its strips. The search stays there until those are listed.
  Status go_on(Bands& result) {
    const uint32_t first = result.next_layer;
    if (strips_) {
      bool is_full = false;
      const Status status = go_on_filling(*strips_, is_full);
      if (!is_full) return status;
      strips_ = nullptr;
      result.next_layer = draft_.stages().back().layer + 1;
      return status;
    }

    const uint32_t last = choose_last_layer(first);
    resources_.allowance.spend(std::ssize(draft_.stages()) * kDraftUnits);
    if (resources_.work.is_passed()) return sources_.asset.blame(first, resources_.work.failure());
    draft_.clear();
    for (uint32_t layer = first; layer <= last && last != first; ++layer) {
      [[maybe_unused]] const bool joins = !has_work(sources_, layer) || draft_.add(layer);
      SENNET_ASSERT(joins);
    }
    // A first layer whose result goes to memory anyway is better off whole.
    if (last == first || !draft_.is_inner(*draft_.stages().front().uses.back().root)) {
      ++result.next_layer;
      return {};
    }
    strips_ = add_chain(sources_, draft_, choose_band_rows(), resources_, result);
    return strips_ ? Status() : resources_.heap.failure();
  }

 private:
  /// Bytes of one image, in the large tensors that the draft writes.
  struct LargeTensors {
    int64_t inner = 0;
    int64_t needed_later = 0;
    int64_t largest = 0;
  };

  LargeTensors count_large_tensors() const {
    LargeTensors large;
    for (const ChainDraft::Root& root : draft_.roots()) {
      if (!root.is_written || root.bytes < sources_.sizes.large_bytes) continue;
      (draft_.is_inner(root) ? large.inner : large.needed_later) += root.bytes;
      large.largest = std::max(large.largest, root.bytes);
    }
    return large;
  }

  /// Gives `first` if no chain should start there.
  uint32_t choose_last_layer(uint32_t first) {
    // Of the chains that keep a large tensor to themselves: the one that keeps most, and the one that leaves least.
    uint32_t longest = first;
    uint32_t narrowest = first;
    int64_t most_inner = 0;
    int64_t least_left = INT64_MAX;
    draft_.clear();
    for (uint32_t layer = first; layer < sources_.shapes.scope.end_layer; ++layer) {
      if (!has_work(sources_, layer)) continue;
      if (draft_.stages().size() == ChainDraft::kMostStages) return narrowest;
      if (!draft_.add(layer) || !resources_.work.spend(std::ssize(draft_.stages()) * kDraftWork)) break;

      const LargeTensors large = count_large_tensors();
      const int64_t rows = fewest_band_rows();
      const int64_t most_bytes = std::max(sources_.sizes.most_band_bytes, large.largest / tuning::kLeastBandSaving);
      // Another chain may take over, so this one ends where it hands over least.
      if (2 * rows > draft_.height() || band_bytes(rows) > most_bytes) return narrowest;
      if (large.inner > most_inner) {
        most_inner = large.inner;
        longest = layer;
        if (large.needed_later <= least_left) narrowest = layer;
        least_left = std::min(least_left, large.needed_later);
      }
      if (large.needed_later == 0) break;
    }
    return longest;
  }

  /// Bands of a multiple of this many rows give each stage the same number of whole steps.
  int64_t band_step() const {
    int64_t step = 1;
    for (const ChainDraft::Stage& stage : draft_.stages()) {
      step = std::max(step, divide_up(stage.rule.step * stage.rule.scale * draft_.height(), stage.height));
    }
    const RowRule& last = draft_.stages().back().rule;
    return round_up(step, last.step * last.scale);
  }

  int64_t fewest_band_rows() const {
    int64_t rows = divide_up(draft_.height(), kMostBands);
    for (const ChainDraft::Stage& stage : draft_.stages()) {
      const Shape& shape = sources_.frame.operands[stage.uses.back().value].shape;
      const int64_t channels = shape[stage.rule.out_axis == 1 ? shape.rank() - 1 : 1];
      const int64_t pixels = shape.count() / shape[0] / channels;
      rows = std::max(rows, divide_up(sources_.sizes.fewest_pixels * stage.rule.step * draft_.height(), pixels));
    }
    return round_up(rows, band_step());
  }

  /// All that a band in the middle of the image reads and writes.
  int64_t band_bytes(int64_t rows) const {
    const int64_t band = (draft_.height() / rows - 1) / 2;
    const ChainDraft::Progress before = draft_.progress_after(band - 1, rows);
    const ChainDraft::Progress after = draft_.progress_after(band, rows);
    int64_t bytes = draft_.weight_bytes();
    for (const ChainDraft::Root& root : draft_.roots()) {
      if (root.height > 0) bytes += draft_.live_rows(root, before, after).count() * (root.bytes / root.height);
    }
    return bytes;
  }

  int64_t choose_band_rows() const {
    const int64_t step = band_step();
    int64_t rows = fewest_band_rows();
    // A search by halves, for the most that fit.
    for (int64_t more = std::bit_floor(static_cast<uint64_t>(draft_.height() / step)); more > 0; more /= 2) {
      const int64_t taller = rows + more * step;
      if (2 * taller <= draft_.height() && band_bytes(taller) <= sources_.sizes.band_bytes) rows = taller;
    }
    return Split::at_most(draft_.height(), rows, step).size;
  }

  const BandSources sources_;
  PlanResources resources_;
  ChainDraft draft_;
  /// Of the draft, while they are being listed.
  StripList* strips_ = nullptr;
};

namespace {

Status go_on_searching(const BandSources& sources, PlanResources resources, Bands& result) {
  const uint32_t end = sources.shapes.scope.end_layer;
  while (result.next_layer < end && !could_start_chain(sources, result.next_layer)) ++result.next_layer;
  if (result.next_layer == end) return {};
  if (!result.search) {
    void* memory = resources.pool.take(sizeof(BandSearch));
    if (!memory) return resources.heap.failure();
    result.search = new (memory) BandSearch(sources, resources);
  }
  return result.search->go_on(result);
}

}  // namespace

constinit const BandPlanner sennet_part_planner_bands = {.go_on = go_on_searching};

}  // namespace sennet::runtime

#pragma once

#include "layers/prepare.h"

// Tiles for work that must be done in order: that on one line to sort, one matrix or one signal, here called an item.
// Small items share a tile. A large one is spread over rounds, so that a run can pause inside it. The code of an item
// is written once for both, as stages of equal steps, and a WorkWindow tells it which steps are this tile's.
namespace sennet::runtime {

/// The steps [begin, end) of a stage.
struct StepRange {
  int64_t begin;
  int64_t end;

  int64_t count() const { return end - begin; }
  bool empty() const { return begin == end; }
};

/// The part of an item's work that one tile does. A step belongs to the window in which it starts.
class WorkWindow {
 public:
  WorkWindow(int64_t begin, int64_t end) : begin_(begin), end_(end) {}

  /// Moves on past the item's next stage, and returns those of its `count` steps that are this tile's.
  StepRange take(int64_t count, int64_t step_work) {
    const int64_t work = count * step_work;
    const StepRange steps = begin_ <= 0 && end_ >= work ? StepRange{0, count} : part_of(count, step_work);
    begin_ -= work;
    end_ -= work;
    return steps;
  }
  /// Whether no later stage has a step for this tile.
  bool is_passed() const { return end_ <= 0; }

 private:
  StepRange part_of(int64_t count, int64_t step_work) const;

  /// Both count from the start of the next stage.
  int64_t begin_;
  int64_t end_;
};

class ItemTiles {
 public:
  /// `item_work` must be at least that of all stages of an item. Each item has `item_bytes` of memory to itself, which
  /// keep their contents from its first step to its last.
  ItemTiles(Prepare& prepare, int64_t items, int64_t item_work, int64_t item_bytes = 0);

  /// Adds a phase that calls body(tile, item, window, memory) until each item is done.
  template <class Body>
  void phase(Prepare& prepare, const Body& body) const {
    const auto run_tile = [self = *this, body](const Tile& tile, int64_t index) {
      const Share share = self.share_of(tile, index);
      for (int64_t item = share.items.begin; item < share.items.end; ++item) {
        body(tile, item, share.window, share.memory);
      }
    };
    prepare.phase(tiles_, tile_work_, run_tile, rounds_);
  }

 private:
  struct Share {
    StepRange items;
    WorkWindow window;
    std::byte* memory;
  };

  Share share_of(const Tile& tile, int64_t index) const;

  /// Of one item's work. With several windows, the tiles of a round each take another item.
  Split windows_;
  /// Into those that share a tile, or else into those that share their rounds.
  Split items_;
  int64_t item_bytes_;
  size_t memory_offset_;
  int64_t tiles_;
  int64_t tile_work_;
  int64_t rounds_ = 1;
};

/// For work whose amount only the data decides. Gives a layer its only phase, which has one tile and calls body(tile)
/// round after round until that returns true. A call does about `work`, and keeps its place in scratch. The plan pays
/// for `planned_rounds`, and a run for any more.
template <class Body>
void phase_until_done(Prepare& prepare, int64_t work, int64_t planned_rounds, const Body& body) {
  SENNET_ASSERT(!prepare.first_phase && planned_rounds > 0);
  Phase** phase = prepare.table<Phase*>(1);
  if (!phase) return;
  const auto run_round = [=](const Tile& tile, int64_t) {
    if (tile.round >= planned_rounds && !tile.spend(work)) return;
    (*phase)->rounds = tile.round + (body(tile) ? 1 : 2);
  };
  prepare.phase(1, work, run_round, planned_rounds);
  *phase = prepare.first_phase;
}

}  // namespace sennet::runtime

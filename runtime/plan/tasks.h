#pragma once

#include "plan/bands.h"

// The list that a run walks. Each layer that is left prepares its phases, now that its shapes and pitches are settled,
// and their work is added up: for progress, for the work limit, and to tell whether threads are worth waking.
namespace sennet::runtime {

/// What a run does at a layer.
struct Step {
  Mode mode = Mode::skip;
  /// The first layer from here on that is not skipped.
  uint32_t next_active = 0;
  /// For Mode::planned. A layer in a chain has the total of its strips here.
  Task task;
  /// Of all steps before it, each counted once.
  int64_t work_before = 0;
};

struct Tasks {
  /// One for each layer, and one for the end.
  PlanTable<Step> steps;
  /// Whether a run repays waking other threads.
  bool is_worth_threads = false;

  bool allocate(Pool& pool, const Asset& asset) { return steps.allocate(pool, asset.layers().size() + 1); }
};

/// The frame must hold the pitches and parts that `aliases` has chosen.
Status prepare_tasks(const Asset& asset, const Blocks& blocks, const Frame& frame, const Shapes& shapes,
                     const Aliases& aliases, const Bands& bands, PlanResources resources, Tasks& result);

/// In multiply-adds, as much as two of the smallest tiles. A phase of less does not outweigh handing it over.
inline constexpr int64_t kLeastSharedPhase = 1 << 18;

inline bool is_worth_sharing(const Phase& phase) {
  return phase.tiles > 1 && phase.work >= kLeastSharedPhase / phase.tiles;
}

}  // namespace sennet::runtime

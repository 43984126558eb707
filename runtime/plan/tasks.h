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
  /// Of the delegated layers before it, for progress while their sizes are unknown.
  int64_t delegated_weights_before = 0;
};

struct Tasks {
  /// Of the layers that have their steps.
  struct Tally {
    uint32_t next_layer = 0;
    /// Where the branch or loop ends that a run may or may not enter.
    uint32_t uncertain_until = 0;
    int64_t work = 0;
    int64_t planned_weights = 0;
    int64_t delegated_weights = 0;
    /// Of the layers that every run comes to.
    int64_t certain_cost = 0;
    bool has_shared_work = false;
    bool has_loop = false;
  };

  Tally tally;
  /// One for each layer, and one for the end.
  PlanTable<Step> steps;
  /// A guess at the work that each weight of a delegated layer will take.
  int64_t work_per_delegated_weight = 0;
  /// Whether a run repays waking other threads.
  bool is_worth_threads = false;

  bool allocate(Pool& pool, const Asset& asset) { return steps.allocate(pool, asset.layers().size() + 1); }
};

/// Of the tally's next layer. The frame must hold the pitches and parts that `aliases` has chosen.
Status prepare_next_task(const Asset& asset, const Blocks& blocks, const Frame& frame, const Shapes& shapes,
                         const Aliases& aliases, const Bands& bands, PlanResources resources, Tasks& result);
/// Call it once all layers have their steps.
void finish_tasks(const Scope& scope, Tasks& result);

/// In multiply-adds, as much as two of the smallest tiles. A phase of less does not outweigh handing it over.
inline constexpr int64_t kLeastSharedPhase = 1 << 18;

inline bool is_worth_sharing(const Phase& phase) {
  return phase.tiles > 1 && phase.work >= kLeastSharedPhase / phase.tiles;
}

}  // namespace sennet::runtime

#include "plan/tasks.h"

namespace sennet::runtime {
namespace {

/// In multiply-adds. Waking a thread takes some microseconds, which a shorter run does not win back.
constexpr int64_t kLeastSharedRun = 5 << 20;

/// Leaves room for the next addition.
int64_t capped_sum(int64_t total, int64_t work) { return std::min(total + work, INT64_MAX / 2); }

bool has_phase_to_share(const Task& task) {
  for (const Phase* phase = task.phases; phase; phase = phase->next) {
    if (is_worth_sharing(*phase)) return true;
  }
  return false;
}

void link_active_steps(PlanTable<Step>& steps) {
  const auto end = static_cast<uint32_t>(steps.size() - 1);
  steps[end].next_active = end;
  for (uint32_t index = end; index-- > 0;) {
    steps[index].next_active = steps[index].mode == Mode::skip ? steps[index + 1].next_active : index;
  }
}

}  // namespace

Status prepare_tasks(const Asset& asset, const Blocks& blocks, const Frame& frame, const Shapes& shapes,
                     const Aliases& aliases, const Bands& bands, PlanResources resources, Tasks& result) {
  int64_t total_work = 0;
  // Of the layers that every run comes to.
  int64_t certain_cost = 0;
  // Where the branch or loop ends that a run may or may not enter.
  uint32_t uncertain_until = 0;
  bool has_shared_work = false;
  bool has_loop = false;

  for (uint32_t index = 0; index < layer_count(asset); ++index) {
    Step& step = result.steps[index];
    step = {.mode = aliases.is_needless[index] ? Mode::skip : shapes.layers[index].mode, .work_before = total_work};
    if (type_of_layer(asset, index) == LayerType::Loop) has_loop = true;
    if (step.mode == Mode::control) uncertain_until = std::max(uncertain_until, blocks.layers[index].partner);
    // For the sake of progress, a layer of unknown size counts as the smallest tile.
    if (step.mode == Mode::dynamic) total_work += tile_work(0);
    if (step.mode != Mode::planned) continue;

    if (const Chain* chain = bands.chain_at(index)) {
      step.task = bands.layers[index].total;
      step.mode = index == chain->layers.first && chain->strips ? Mode::banded : Mode::skip;
      has_shared_work = true;
      if (step.mode == Mode::banded) total_work = capped_sum(total_work, chain->work);
    } else {
      const Status status =
          prepare_task(asset.layer(index), frame, resources.pool, resources.heap, resources.work, step.task);
      if (!status) return asset.blame(index, status);
      if (!step.task.phases) step.mode = Mode::skip;
      has_shared_work = has_shared_work || has_phase_to_share(step.task);
      total_work = capped_sum(total_work, step.task.work());
    }

    // A run that is sure to pass the limit is refused now, before it has an arena.
    if (index >= uncertain_until) certain_cost = capped_sum(certain_cost, step.task.cost);
    if (certain_cost > resources.work.limit()) return asset.blame(index, resources.work.failure());
  }

  result.steps[layer_count(asset)].work_before = total_work;
  // A loop's length is not known, so it may be long enough.
  result.is_worth_threads = has_shared_work && (total_work >= kLeastSharedRun || has_loop);
  link_active_steps(result.steps);
  return {};
}

}  // namespace sennet::runtime

#include "plan/tasks.h"

namespace sennet::runtime {
namespace {

/// In multiply-adds. Waking a thread takes some microseconds, which a shorter run does not win back.
constexpr int64_t kLeastSharedRun = 5 << 20;

// What follows a size that depends on data is guessed to take this many times the rows of the planned layers through
// each weight, as the frames of speech do to its sounds, and at least so many. Progress never falls, so too many do
// less harm than too few.
constexpr int64_t kGuessedRowsPerPlannedRow = 8;
constexpr int64_t kFewestGuessedRows = 512;
/// Bytes of a layer's tables that take one unit of an Allowance to fill.
constexpr size_t kTableBytesPerUnit = 1024;

/// Leaves room for the next addition.
int64_t capped_sum(int64_t total, int64_t work) { return std::min(total + work, INT64_MAX / 2); }

bool has_phase_to_share(const Task& task) {
  for (const Phase* phase = task.phases; phase; phase = phase->next) {
    if (is_worth_sharing(*phase)) return true;
  }
  return false;
}

/// At least 1. Input 0 is left out, since a constant there is a table to look up.
int64_t count_weights(const Asset& asset, uint32_t index, const Frame& frame) {
  const std::span<const ValueId> inputs = asset.layer(index).inputs;
  int64_t weights = 1;
  for (size_t i = 1; i < inputs.size(); ++i) {
    if (inputs[i] == kAbsent || asset.values()[inputs[i]].kind != ValueRecord::constant) continue;
    weights = capped_sum(weights, frame.operands[inputs[i]].shape.count());
  }
  return weights;
}

}  // namespace

Status prepare_next_task(const Asset& asset, const Blocks& blocks, const Frame& frame, const Shapes& shapes,
                         const Aliases& aliases, const Bands& bands, PlanResources resources, Tasks& result) {
  Tasks::Tally& tally = result.tally;
  const uint32_t index = tally.next_layer++;
  Step& step = result.steps[index];
  step = {.mode = aliases.is_needless[index] ? Mode::skip : shapes.layers[index].mode,
          .work_before = tally.work,
          .delegated_weights_before = tally.delegated_weights};
  if (type_of_layer(asset, index) == LayerType::Loop) tally.has_loop = true;
  if (step.mode == Mode::control) tally.uncertain_until = std::max(tally.uncertain_until, blocks.layers[index].partner);
  // For the sake of progress, a layer of unknown size counts as the smallest tile.
  if (step.mode == Mode::dynamic) tally.work += tile_work(0);
  if (shapes.has_dynamic_values && (step.mode == Mode::delegated || step.mode == Mode::planned)) {
    int64_t& weights = step.mode == Mode::planned ? tally.planned_weights : tally.delegated_weights;
    weights = capped_sum(weights, count_weights(asset, index, frame));
  }
  if (step.mode != Mode::planned) return {};

  resources.allowance.spend(1);
  if (const Chain* chain = bands.chain_at(index)) {
    step.task = bands.layers[index].total;
    step.mode = index == chain->layers.first && chain->strips ? Mode::banded : Mode::skip;
    tally.has_shared_work = true;
    if (step.mode == Mode::banded) tally.work = capped_sum(tally.work, chain->work);
  } else {
    const size_t pool_bytes = resources.pool.used();
    const Status status =
        prepare_task(asset.layer(index), frame, resources.pool, resources.heap, resources.work, step.task);
    if (!status) return asset.blame(index, status);
    resources.allowance.spend(static_cast<int64_t>((resources.pool.used() - pool_bytes) / kTableBytesPerUnit));
    if (!step.task.phases) step.mode = Mode::skip;
    tally.has_shared_work = tally.has_shared_work || has_phase_to_share(step.task);
    tally.work = capped_sum(tally.work, step.task.work());
  }

  // A run that is sure to pass the limit is refused now, before it has an arena.
  if (index >= tally.uncertain_until) tally.certain_cost = capped_sum(tally.certain_cost, step.task.cost);
  if (tally.certain_cost > resources.work.limit()) return asset.blame(index, resources.work.failure());
  return {};
}

void finish_tasks(const Scope& scope, Tasks& result) {
  const Tasks::Tally& tally = result.tally;
  PlanTable<Step>& steps = result.steps;
  steps[scope.end_layer] = {
      .next_active = scope.end_layer, .work_before = tally.work, .delegated_weights_before = tally.delegated_weights};
  for (uint32_t index = scope.end_layer; index-- > scope.first_layer;) {
    steps[index].next_active = steps[index].mode == Mode::skip ? steps[index + 1].next_active : index;
  }
  const int64_t planned_rows = tally.work / std::max<int64_t>(tally.planned_weights, 1);
  result.work_per_delegated_weight =
      std::max(capped_product({planned_rows, kGuessedRowsPerPlannedRow}), kFewestGuessedRows);
  // A loop's length is not known, so it may be long enough.
  result.is_worth_threads = tally.has_shared_work && (tally.work >= kLeastSharedRun || tally.has_loop);
}

}  // namespace sennet::runtime

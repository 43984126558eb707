#include "run/executor.h"

// What a plan has to leave to the run: which way a branch or a loop goes, and layers whose shapes depend on data. Those
// are planned a stage at a time, or else prepared each time that the cursor reaches them (plan/stages.h).
namespace sennet::runtime {
namespace {

// RunState::loop_place has a digit for each loop that the run is in. The base is odd, so that it has an inverse modulo
// 2^64, and leaving a loop takes its digit off without a trace.
constexpr uint64_t kLoopBase = 0x9e3779b97f4a7c15;
constexpr uint64_t kLoopBaseInverse = 0xf1de83e19937733d;
static_assert(kLoopBase * kLoopBaseInverse == 1);

/// The planner checks this too, but only of inputs whose shapes it knows.
Status check_single_numbers(const Layer& marker, const Frame& frame) {
  for (const ValueId input : marker.inputs) {
    if (input == kAbsent || frame.operands[input].shape.count() == 1) continue;
    return error(ErrorCode::invalid_input, "found an input of shape {}, expected a single number",
                 frame.operands[input].shape);
  }
  return {};
}

/// A condition that is absent holds.
bool condition_holds(const Layer& marker, size_t input, const Frame& frame) {
  return !marker.has_input(input) || *static_cast<const uint8_t*>(frame.pointers[marker.inputs[input]]) != 0;
}

bool has_trips_left(const Layer& loop, int64_t iteration, const Frame& frame) {
  if (!loop.has_input(LoopInput::kTrips)) return true;
  return iteration < *static_cast<const int64_t*>(frame.pointers[loop.inputs[LoopInput::kTrips]]);
}

}  // namespace

bool Executor::enters_loop(const Layer& loop, bool is_first) {
  const Frame& frame = plan_.frame;
  int64_t& iteration = *static_cast<int64_t*>(frame.pointers[loop.outputs.front()]);
  iteration = is_first ? 0 : plus<int64_t>(iteration, 1);
  const bool enters = condition_holds(loop, LoopInput::kCondition, frame) && has_trips_left(loop, iteration, frame);

  if (is_first) state.loop_place *= kLoopBase;
  if (enters) {
    ++state.loop_place;
  } else {
    state.loop_place = (state.loop_place - static_cast<uint64_t>(iteration)) * kLoopBaseInverse;
  }
  return enters;
}

Status Executor::follow_marker() {
  clear_values(layer_);
  // An EndLoop asks its Loop's question again.
  const bool ends_loop = type_of_layer(plan_.asset, layer_) == LayerType::EndLoop;
  const uint32_t opener = ends_loop ? plan_.blocks().layers[layer_].partner : layer_;
  const Layer marker = plan_.asset.layer(opener);
  if (Status status = check_single_numbers(marker, plan_.frame); !status) return status;

  // A run comes to an Else only at the end of the first branch, so it never enters there.
  bool enters = false;
  if (marker.type == LayerType::If) {
    enters = condition_holds(marker, kOnlyInput, plan_.frame);
  } else if (marker.type == LayerType::Loop) {
    enters = enters_loop(marker, !ends_loop);
    if (enters && ++state.loop_iterations > options_.max_loop_iterations) {
      return error(ErrorCode::limit_exceeded, "the run is past the max_loop_iterations limit of {}",
                   options_.max_loop_iterations);
    }
  }
  const uint32_t goes_past = enters ? opener : plan_.blocks().layers[opener].partner;
  go_to(goes_past + 1);
  return {};
}

Status Executor::plan_stage(Pacer* pacer) {
  Stages& stages = *plan_.stages();
  if (pacer && pacer->allow(1, kBookkeepingWork, 1, true) == 0) return {};
  while (layer_ >= stages.planned_until()) {
    const int64_t units = pacer ? pacer->allow_planning() : Allowance::kUnlimited;
    if (units == 0) return {};
    plan_.allowance.set(units);
    if (Status status = stages.part.go_on_planning(stages, layer_); !status) return status;
    if (pacer) pacer->charge_planning();
  }
  if (pacer) pacer->charge(kBookkeepingWork);
  return {};
}

Status Executor::begin_dynamic_layer() {
  Stages& stages = *plan_.stages();
  if (Status status = stages.part.prepare_alone(stages, layer_); !status) return status;
  clear_values(layer_);
  const Evaluator& evaluator = stages.evaluator();
  begin_task(evaluator.task(), evaluator.scratch(), evaluator.locals());
  return {};
}

}  // namespace sennet::runtime

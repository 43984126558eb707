#include "run/executor.h"

// The cursor's way through layers and tiles. executor_dynamic.cpp has the layers that only a run can decide.
namespace sennet::runtime {
namespace {

/// Rounding must not make a run look done.
constexpr float kAlmostDone = 0.9999f;

}  // namespace

Executor::Executor(Plan& plan, const KernelChoice& choice, const WorkerOptions& options)
    : plan_(plan), options_(options), tile_{.kernels = choice.kernels, .extension = choice.extension, .run = &state} {
  state.seed = options.seed;
  state.work = &plan.work;
}

void Executor::rewind() {
  go_to(0);
  strip_ = nullptr;
  phase_ = nullptr;
  layer_work_ = 0;
  fraction_ = 0;
  state.loop_iterations = 0;
  state.loop_place = 0;
  plan_.work.refill();
  if (Stages* stages = plan_.stages()) stages->part.rewind(*stages);
}

float Executor::fraction_done() {
  if (done()) return 1;
  const PlanTable<Step>& steps = plan_.tasks().steps;
  const Step& end = steps[plan_.layer_count()];
  const auto work_before = [&](uint32_t layer) {
    const int64_t staged = plan_.stages() ? plan_.stages()->work_before(layer) : 0;
    return static_cast<float>(steps[layer].work_before) + static_cast<float>(staged);
  };
  // A dynamic layer may do more than the plan has guessed.
  const float work = std::min(work_before(layer_) + static_cast<float>(layer_work_), work_before(layer_ + 1));
  const uint32_t unplanned = std::max(layer_, plan_.stages() ? plan_.stages()->planned_until() : 0);
  const int64_t weights = end.delegated_weights_before - steps[unplanned].delegated_weights_before;
  const float guess = static_cast<float>(weights) * static_cast<float>(plan_.tasks().work_per_delegated_weight);
  const float fraction = work / (work_before(plan_.layer_count()) + guess + 1);
  fraction_ = std::max(fraction_, std::min(fraction, kAlmostDone));
  return fraction_;
}

void Executor::go_to(uint32_t layer) { layer_ = plan_.tasks().steps[layer].next_active; }

void Executor::clear_values(uint32_t layer) {
  const Clearing& clearing = plan_.clearing();
  const auto clear = [&](ValueId value) { std::memset(plan_.frame.pointers[value], 0, plan_.bytes_of(value)); };
  const Clearing::OfLayer& wanted = clearing.layers[layer];
  for (ValueId value = wanted.first_cleared; value != kAbsent; value = clearing.values[value].next_cleared) {
    clear(value);
  }
  if (wanted.clears_its_room) clear(plan_.asset.layer(layer).outputs.front());
}

Status Executor::begin_planned_layer() {
  const Task& task = arrangement_->tasks().steps[layer_].task;
  if (!plan_.work.spend(task.cost)) return plan_.work.failure();
  clear_values(layer_);
  begin_task(task, arrangement_->scratch_of(layer_), arrangement_->locals());
  return {};
}

Status Executor::begin_strip() {
  if (!strip_) {
    strip_ = arrangement_->bands().chain_at(layer_)->strips;
    image_ = 0;
  }
  if (!plan_.work.spend(strip_->task->cost)) return plan_.work.failure();
  for (size_t i = 0; i < strip_->tensors.size(); ++i) strip_pointers_[i + 1] = strip_->address(plan_.frame, i, image_);
  begin_task(*strip_->task, arrangement_->scratch_of(strip_->layer), arrangement_->locals());
  return {};
}

bool Executor::pass_strip() {
  const Chain& chain = *arrangement_->bands().chain_at(layer_);
  strip_ = strip_->next;
  if (!strip_ && ++image_ < chain.images) strip_ = chain.strips;
  return strip_ != nullptr;
}

void Executor::begin_task(const Task& task, std::byte* scratch, const Locals& locals) {
  phase_ = task.phases;
  next_tile_ = 0;
  locals_ = &locals;
  tile_.pointers = strip_ ? strip_pointers_ : plan_.frame.pointers;
  tile_.inputs = task.inputs;
  tile_.outputs = task.outputs;
  tile_.layer_scratch = scratch;
  tile_.header = locals.of(0);
  tile_.round = 0;
  if constexpr (SENNET_ASSERTS_ENABLED) write_guard_.watch(*arrangement_, layer_, strip_, image_);
}

void Executor::pass_tiles(int64_t count) {
  next_tile_ += count;
  SENNET_ASSERT(count > 0 && next_tile_ <= phase_->tiles);
  if (next_tile_ < phase_->tiles) return;
  next_tile_ = 0;
  ++tile_.round;
  if (tile_.round < phase_->rounds) return;
  tile_.round = 0;
  phase_ = phase_->next;
}

bool Executor::run_phases(Pacer* pacer, Sharing& sharing) {
  const bool may_share =
      sharing.threads() > 1 && (plan_.tasks().is_worth_threads || arrangement_->tasks().is_worth_threads);
  while (phase_) {
    const Phase& phase = *phase_;
    const int threads = may_share && is_worth_sharing(phase) ? sharing.threads() : 1;
    const bool starts_round = next_tile_ == 0;
    int64_t count = phase.tiles - next_tile_;
    if (pacer) {
      count = pacer->allow(count, phase.work, threads, starts_round);
      if (count == 0) return false;
    }

    // A new serial tells tiles that what their thread's scratch holds is out of date.
    if (starts_round) ++tile_.phase_serial;
    if (threads > 1 && count > 1) {
      sharing.run(phase, tile_, *locals_, next_tile_, next_tile_ + count);
    } else {
      phase.run(phase.closure, tile_, next_tile_, next_tile_ + count);
    }
    if (state.fault.load(std::memory_order_relaxed)) return false;

    if (pacer) {
      const int64_t work = capped_product({count, phase.work});
      pacer->charge(work);
      layer_work_ = capped_product({layer_work_ + work});
    }
    pass_tiles(count);
  }
  return true;
}

Status Executor::advance(Pacer* pacer) {
  Sharing sharing(plan_.tasks().is_worth_threads || plan_.stages() ? options_.jobs : nullptr);
  const Profiler& profiler = options_.profiler;
  while (!done()) {
    uint32_t index = layer_;
    Mode mode = plan_.tasks().steps[index].mode;
    SENNET_ASSERT(mode != Mode::skip);
    arrangement_ = &plan_;
    if (mode == Mode::delegated) {
      const Stages& stage = *plan_.stages();
      if (index >= stage.planned_until()) {
        if (Status status = plan_stage(pacer); !status || index >= stage.planned_until()) return status;
      }
      arrangement_ = &stage;
      mode = stage.tasks().steps[index].mode;
      if (mode == Mode::skip) {
        go_to(index + 1);
        continue;
      }
    }
    if (mode == Mode::fails) return {ErrorCode::invalid_input, plan_.shapes().layers[index].failure};

    // Begin the layer, unless the cursor has rested inside it.
    if (!phase_ && (mode == Mode::planned || mode == Mode::banded)) {
      const Status status = mode == Mode::planned ? begin_planned_layer() : begin_strip();
      if (!status) return plan_.asset.blame(index, status);
    } else if (!phase_) {
      if (pacer && pacer->allow(1, kBookkeepingWork, 1, true) == 0) return {};
      if (!plan_.work.spend(kBookkeepingWork)) return plan_.asset.blame(index, plan_.work.failure());
      const Status status = mode == Mode::control ? follow_marker() : begin_dynamic_layer();
      if (!status) return plan_.asset.blame(index, status);
      if (pacer) pacer->charge(kBookkeepingWork);
      // A marker has no tiles, and has moved the cursor itself.
      if (mode == Mode::control) continue;
    }

    if (strip_) index = strip_->layer;
    if (profiler.begin) profiler.begin(profiler.user, static_cast<int>(index));
    const bool finished = run_phases(pacer, sharing);
    if (profiler.end) profiler.end(profiler.user, static_cast<int>(index));
    if (!finished) {
      if (!state.fault) return {};
      return plan_.asset.blame(index, take_fault(state, plan_.asset.layer(index).type));
    }
    SENNET_ASSERT(write_guard_.find_stray_write(*arrangement_) == nullptr);
    if (strip_ && pass_strip()) continue;
    go_to(layer_ + 1);
    layer_work_ = 0;
  }
  return {};
}

}  // namespace sennet::runtime

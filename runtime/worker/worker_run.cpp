#include "platform/clock.h"
#include "platform/float_mode.h"
#include "worker/worker_state.h"

// A Worker's runs, whole or in steps, and what it tells of itself. A whole run is one step without a budget, so both
// take the same path: prepare if a shape has changed, start, advance, finish. Arithmetic, the planner's included, is
// done in Sennet's own floating-point mode, whatever the host has set.
namespace sennet {

using namespace runtime;

namespace {

/// Goes up whenever a release changes the bits that some layer gives.
constexpr uint32_t kArithmeticRevision = 2;

/// What start() spends on new shapes, of an Allowance: all that a small model needs, and a fraction of a millisecond.
constexpr int64_t kUnitsAtStart = 384;

}  // namespace

Status Worker::State::check_idle(const State* state) {
  if (!state) return {ErrorCode::invalid_argument, "the worker is empty"};
  if (state->running) return {ErrorCode::invalid_argument, "a run is under way: finish it with step(), or cancel() it"};
  return {};
}

Status Worker::State::prepare(int64_t units) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (carried.is_state(static_cast<int>(i))) continue;
    const PortRecord& port = plan.asset.inputs()[i];
    if (!inputs[i].is_set) return error(ErrorCode::invalid_input, "input '{}' is not set", plan.asset.text(port.name));
    plan.frame.operands[port.value].shape = inputs[i].shape;
    plan.frame.pointers[port.value] = const_cast<void*>(inputs[i].data);
  }
  return follow_planner(make_plan(false, units));
}

Status Worker::State::follow_planner(const Status& status) {
  // The state keeps its rows until the new shapes have proved good.
  if (!status) carried.keep_all_rows();
  if (!status || !plan.is_made()) return status;
  carried.take_planned_shapes();
  prepared = true;
  bindings_changed = true;
  results = Results::shapes;
  return {};
}

Status Worker::State::make_plan(bool reserving, int64_t units) {
  results = Results::none;
  // A new plan has every output in the arena.
  for (BoundOutput& output : outputs) output = {.memory = output.memory, .bytes = output.bytes};
  if (Status status = carried.make_room_for_inputs(); !status) return status;
  const platform::ScopedFloatMode float_mode;
  return plan.make(reserving, units);
}

Status Worker::State::start(int64_t units) {
  SENNET_ASSERT(!running);
  if (const GrowthRecord* growth = growing.record()) {
    const Shape& tokens = inputs[growth->token_input].shape;
    const int64_t added = growth->token_axis < tokens.rank() ? tokens[growth->token_axis] : 0;
    if (Status status = growing.check_room(added); !status) return status;
  }
  if (!prepared) {
    if (Status status = prepare(units); !status) return status;
  }
  if (prepared) executor.rewind();
  results = Results::shapes;
  state_was_edited = false;
  for (BoundOutput& output : outputs) {
    output.holds_result = false;
    output.lost_result = false;
  }
  if (bindings_changed || !prepared) {
    if (Status status = check_bound_outputs_are_apart(); !status) return status;
    if (prepared) place_bound_outputs();
    bindings_changed = false;
  }
  running = true;
  return {};
}

Status Worker::State::go_on_preparing(Pacer* pacer) {
  while (!prepared) {
    const int64_t units = pacer ? pacer->allow_planning() : Allowance::kUnlimited;
    if (units == 0) return {};
    if (Status status = follow_planner(plan.go_on(units)); !status) return status;
    if (pacer) pacer->charge_planning();
  }
  executor.rewind();
  place_bound_outputs();
  bindings_changed = false;
  return {};
}

Status Worker::State::finish() {
  // Even if the run now fails, output() tells how much room was needed.
  results = Results::elements;
  if (Status status = check_bound_outputs_fit(); !status) return status;
  if (plan.shapes().has_dynamic_values) {
    if (Status status = check_bound_outputs_are_apart(); !status) return status;
  }
  // The state changes only after all else that can fail.
  if (Status status = carried.commit(); !status) return status;
  deliver_outputs();
  ++executor.state.completed_runs;
  return {};
}

Status Worker::State::abandon(const Status& error) {
  running = false;
  results = Results::none;
  return error;
}

Status Worker::State::advance(Pacer* pacer) {
  SENNET_ASSERT(running);
  const platform::ScopedFloatMode float_mode;
  if (!prepared) {
    if (Status status = go_on_preparing(pacer); !status) return abandon(status);
    if (!prepared) return {};
  }
  if (Status status = executor.advance(pacer); !status) return abandon(status);
  running = !executor.done();
  if (running) return {};
  return finish();
}

Status Worker::prepare() {
  if (Status status = State::check_idle(state_); !status) return status;
  State& self = *state_;
  if (!self.prepared) return self.prepare(Allowance::kUnlimited);
  // The plan stands, and outputs that have no result show their shapes again.
  if (self.results == State::Results::none) self.results = State::Results::shapes;
  for (State::BoundOutput& output : self.outputs) {
    if (output.lost_result) self.results = State::Results::shapes;
    output.lost_result = false;
  }
  return {};
}

Status Worker::start() {
  if (Status status = State::check_idle(state_); !status) return status;
  return state_->start(kUnitsAtStart);
}

Status Worker::run() {
  if (Status status = State::check_idle(state_); !status) return status;
  if (Status status = state_->start(Allowance::kUnlimited); !status) return status;
  return state_->advance(nullptr);
}

Result<Progress> Worker::step(const Budget& budget) {
  if (!running()) return Status(ErrorCode::invalid_argument, "no run is under way: call start() first");
  if (budget.nanoseconds > 0 && !state_->options.clock.nanoseconds && !platform::has_clock()) {
    cancel();
    return Status(ErrorCode::unsupported, "this build has no clock, so a budget of time needs WorkerOptions::clock");
  }
  const platform::ScopedFloatMode float_mode;
  Pacer pacer(budget, state_->options.clock, state_->pace);
  if (const Status status = state_->advance(&pacer); !status) return status;
  return Progress{!state_->running, state_->prepared ? state_->executor.fraction_done() : 0};
}

void Worker::cancel() {
  if (!running()) return;
  state_->running = false;
  state_->results = State::Results::none;
}

bool Worker::running() const { return state_ && state_->running; }

Isa Worker::isa() const { return state_ ? state_->choice.isa : Isa::best; }

int Worker::threads() const { return state_ ? state_->plan.threads : 1; }

uint32_t Worker::arithmetic_version() const {
  if (!state_) return 0;
  // Kernels that fuse multiply and add round differently, which takes the lowest bit.
  return kArithmeticRevision * 2 + state_->choice.kernels->fuses_multiply_add;
}

size_t Worker::arena_bytes() const { return state_ ? state_->plan.arena_bytes() : 0; }

size_t Worker::data_sized_bytes() const {
  const Stages* stages = state_ ? state_->plan.stages() : nullptr;
  return stages ? stages->most_bytes_needed() : 0;
}

size_t Worker::memory_bytes() const { return state_ ? state_->heap.held() : 0; }

LayerStats Worker::layer_stats(int layer) const {
  if (!state_ || !state_->prepared) return {};
  const Plan& plan = state_->plan;
  if (layer < 0 || static_cast<uint32_t>(layer) >= plan.layer_count()) return {};
  LayerStats stats = {.flops = 2 * plan.tasks().steps[layer].task.multiply_adds,
                      .live_bytes = static_cast<size_t>(plan.placement().live_bytes[layer])};

  const std::span<const ValueId> outputs = plan.asset.layer(layer).outputs;
  if (outputs.empty()) return stats;
  const ValueKind kind = plan.shapes().values[outputs.front()].kind;
  const Operand& output = plan.frame.operands[outputs.front()];
  const bool was_sized = kind == ValueKind::dynamic && state_->results == State::Results::elements;
  if (kind == ValueKind::known || kind == ValueKind::planned || was_sized) {
    stats.type = output.type;
    stats.shape = output.shape;
  }
  if (was_sized && plan.tasks().steps[layer].mode == Mode::delegated && output.shape.count() > 0) {
    stats.flops = 2 * plan.stages()->tasks().steps[layer].task.multiply_adds;
  }
  return stats;
}

}  // namespace sennet

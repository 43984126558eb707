#include "exec/worker_state.h"
#include "platform/clock.h"
#include "platform/float_mode.h"

// A Worker's runs, whole or in steps.
namespace sennet {

using namespace runtime;

namespace {

/// Goes up whenever a release changes the bits that some layer gives.
constexpr uint32_t kArithmeticRevision = 1;

}  // namespace

Status Worker::State::check_idle(const State* state) {
  if (!state) return {ErrorCode::invalid_argument, "the worker is empty"};
  if (state->running) return {ErrorCode::invalid_argument, "a run is under way: finish it with step(), or cancel() it"};
  return {};
}

Status Worker::State::prepare() {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (carried.index_of_input(static_cast<int>(i)) >= 0) continue;
    const PortRecord& port = plan.asset.inputs()[i];
    if (!inputs[i].is_set) return error(ErrorCode::invalid_input, "input '{}' is not set", plan.asset.text(port.name));
    plan.frame.operands[port.value].shape = inputs[i].shape;
    plan.frame.pointers[port.value] = const_cast<void*>(inputs[i].data);
  }
  // The state keeps its rows until the new shapes have proved good.
  if (Status status = carried.follow_inputs(true); !status) return status;
  const platform::ScopedFloatMode float_mode;
  if (Status status = plan.make(false); !status) return status;
  prepared = bindings_changed = true;
  return carried.follow_inputs(false);
}

bool Worker::State::is_written_in_place(size_t output) const {
  return plan.slots[plan.slots[plan.asset.outputs()[output].value].root].holds_output == static_cast<int32_t>(output);
}

Status Worker::State::start() {
  if (!prepared) {
    if (Status status = prepare(); !status) return status;
  }
  for (size_t i = 0; bindings_changed && i < outputs.size(); ++i) {
    if (!is_written_in_place(i)) continue;
    // Memory that is too small is left alone, and finish() reports it.
    const ValueId root = plan.slots[plan.asset.outputs()[i].value].root;
    plan.move_root(root, outputs[i].memory && outputs[i].bytes >= plan.bytes_of(root) ? outputs[i].memory
                                                                                      : plan.arena_address(root));
  }
  bindings_changed = false;
  executor.rewind();
  running = true;
  return {};
}

Status Worker::State::finish() {
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].memory) continue;
    const PortRecord& port = plan.asset.outputs()[i];
    const size_t bytes = plan.bytes_of(port.value);
    if (bytes > outputs[i].bytes) {
      return error(ErrorCode::invalid_argument, "output '{}' takes {} bytes, but is bound to {}",
                   plan.asset.text(port.name), bytes, outputs[i].bytes);
    }
    if (bytes && !is_written_in_place(i)) std::memmove(outputs[i].memory, plan.frame.pointers[port.value], bytes);
  }
  Status status = carried.commit();
  if (status) ++executor.state.completed_runs;
  return status;
}

Status Worker::State::advance(Pacer* pacer) {
  const platform::ScopedFloatMode float_mode;
  Status status = executor.advance(pacer);
  running = status && !executor.done();
  if (!status) return status;
  return running ? Status() : finish();
}

Status Worker::prepare() {
  if (Status status = State::check_idle(state_); !status) return status;
  return state_->prepared ? Status() : state_->prepare();
}

Status Worker::start() {
  if (Status status = State::check_idle(state_); !status) return status;
  return state_->start();
}

Status Worker::run() {
  if (Status status = start(); !status) return status;
  return state_->advance(nullptr);
}

Result<Progress> Worker::step(const Budget& budget) {
  if (!running()) return Status(ErrorCode::invalid_argument, "no run is under way: call start() first");
  if (budget.nanoseconds > 0 && !state_->options.clock.nanoseconds && !platform::has_clock()) {
    cancel();
    return Status(ErrorCode::unsupported, "this build has no clock, so a budget of time needs WorkerOptions::clock");
  }
  const platform::ScopedFloatMode float_mode;
  Pacer pacer(budget, state_->options.clock, state_->nanoseconds_per_work);
  if (const Status status = state_->advance(&pacer); !status) return status;
  return Progress{!state_->running, state_->executor.fraction_done()};
}

void Worker::cancel() {
  if (state_) state_->running = false;
}

bool Worker::running() const { return state_ && state_->running; }

Isa Worker::isa() const { return state_ ? state_->choice.isa : Isa::best; }

int Worker::threads() const { return state_ && state_->options.jobs ? state_->options.jobs->threads() : 1; }

uint32_t Worker::arithmetic_version() const {
  return state_ ? kArithmeticRevision * 2 + state_->choice.kernels->fuses_multiply_add : 0;
}

size_t Worker::arena_bytes() const { return state_ ? state_->plan.arena_bytes : 0; }

size_t Worker::memory_bytes() const { return state_ ? state_->heap.held() : 0; }

LayerStats Worker::layer_stats(int layer) const {
  if (!state_ || !state_->prepared || layer < 0 || static_cast<uint32_t>(layer) >= state_->plan.layer_count())
    return {};
  const Plan& plan = state_->plan;
  LayerStats stats = {.flops = 2 * plan.steps[layer].task.multiply_adds,
                      .live_bytes = static_cast<size_t>(plan.steps[layer].live_bytes)};
  const Layer view = plan.asset.layer(layer);
  if (!view.has_output(0)) return stats;
  if (const Slot::Kind kind = plan.slots[view.outputs[0]].kind; kind == Slot::known || kind == Slot::planned) {
    stats.type = plan.frame.operands[view.outputs[0]].type;
    stats.shape = plan.frame.operands[view.outputs[0]].shape;
  }
  return stats;
}

}  // namespace sennet

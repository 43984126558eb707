#include "run/executor.h"

namespace sennet::runtime {
namespace {

// RunState::loop_place has a digit for each loop that the run is in. The base is odd, so that it has an inverse modulo
// 2^64, and leaving a loop takes its digit off without a trace.
constexpr uint64_t kLoopBase = 0x9e3779b97f4a7c15;
constexpr uint64_t kLoopBaseInverse = 0xf1de83e19937733d;
static_assert(kLoopBase * kLoopBaseInverse == 1);

}  // namespace

Executor::Executor(Plan& plan, const kernels::Kernels& kernels, const WorkerOptions& options)
    : plan_(plan), options_(options), tile_{&kernels, &state} {
  state.seed = options.seed;
  state.work = &plan.work;
}

void Executor::rewind() {
  tile_.pointers = plan_.frame.pointers;
  layer_ = plan_.steps[0].next_active;
  phase_ = nullptr;
  layer_work_ = state.loop_iterations = 0;
  state.loop_place = 0;
  plan_.work.refill();
  fraction_ = 0;
  if (!plan_.has_dynamic_values) return;
  // What this run does not write must not show the last run's elements.
  for (ValueId value = 1; value < plan_.slots.size(); ++value) {
    if (plan_.slots[value].kind == Slot::dynamic) plan_.frame.operands[value].shape = {0};
  }
}

float Executor::fraction_done() {
  if (done()) return 1;
  const int64_t work = std::min(plan_.steps[layer_].work_before + layer_work_, plan_.steps[layer_ + 1].work_before);
  const float fraction = static_cast<float>(work) / static_cast<float>(plan_.steps.back().work_before + 1);
  return fraction_ = std::max(fraction_, fraction);
}

void Executor::begin_task(const Task& task, const Locals& locals) {
  phase_ = task.phases;
  locals_ = &locals;
  tile_.inputs = task.inputs;
  tile_.outputs = task.outputs;
  tile_.layer_scratch = task.scratch;
  tile_.header = locals.of(0);
  tile_.round = next_tile_ = 0;
}

bool Executor::run_phases(Pacer* pacer, Sharing& sharing) {
  while (const Phase* phase = phase_) {
    const int threads = sharing.threads() > 1 && is_worth_sharing(*phase) ? sharing.threads() : 1;
    int64_t count = phase->tiles - next_tile_;
    if (pacer && (count = pacer->allow(count, phase->work, threads, next_tile_ == 0)) == 0) return false;
    if (next_tile_ == 0) ++tile_.phase_serial;
    if (threads > 1 && count > 1) {
      sharing.run(*phase, tile_, *locals_, next_tile_, next_tile_ + count);
    } else {
      phase->run(phase->closure, tile_, next_tile_, next_tile_ + count);
    }
    if (state.fault.load(std::memory_order_relaxed)) return false;
    if (pacer) {
      const int64_t work = capped_product({count, phase->work});
      pacer->charge(work);
      layer_work_ = capped_product({layer_work_ + work});
    }
    if ((next_tile_ += count) < phase->tiles) continue;
    next_tile_ = 0;
    if (++tile_.round < phase->rounds) continue;
    tile_.round = 0;
    phase_ = phase->next;
  }
  return true;
}

void Executor::clear_values(const Step& step, uint32_t index) {
  const auto clear = [&](ValueId value) { std::memset(plan_.frame.pointers[value], 0, plan_.bytes_of(value)); };
  for (ValueId value = step.first_cleared; value != kAbsent; value = plan_.slots[value].next_cleared) clear(value);
  if (step.clears_its_room) clear(plan_.asset.layer(index).outputs[0]);
}

Status Executor::begin_dynamic_layer() {
  const Layer layer = plan_.asset.layer(layer_);
  const ShapeRule rule(layer, plan_.frame);
  if (rule.failed()) return rule.status();
  for (size_t i = 0; i < layer.outputs.size(); ++i) {
    if (!layer.has_output(i)) continue;
    Operand& operand = plan_.frame.operands[layer.outputs[i]];
    Buffer& buffer = plan_.slots[layer.outputs[i]].buffer;
    const Shape& shape = rule.results[i];
    const bool appends = layer.type == LayerType::Stack && operand.shape.rank() > 0 && operand.shape[0] > 0;
    if (appends && !std::equal(shape.begin() + 1, shape.end(), operand.shape.begin() + 1, operand.shape.end())) {
      return error(ErrorCode::invalid_input, "a loop's output changes its shape, from a stack of {} to {}",
                   operand.shape, shape);
    }
    // Growing by half keeps a tensor that grows in a loop from being copied each time.
    const uint64_t bytes = byte_size(operand.type, shape.count());
    const uint64_t wanted = bytes > buffer.capacity() && buffer.data() ? bytes + bytes / 2 : bytes;
    if (!buffer.reserve(plan_.heap, wanted, appends ? buffer.capacity() : 0)) return plan_.heap.failure();
    // A stack is written row by row, and nothing says that every row will be.
    const size_t stacked = appends ? plan_.bytes_of(layer.outputs[i]) : 0;
    if (layer.type == LayerType::Stack && bytes > stacked)
      std::memset(buffer.data() + stacked, 0, static_cast<size_t>(bytes - stacked));
    operand.shape = shape;
    plan_.frame.pointers[layer.outputs[i]] = buffer.data();
  }
  if (Status status = plan_.evaluator.prepare(layer, plan_.frame, options_.jobs ? options_.jobs->threads() : 1);
      !status)
    return status;
  begin_task(plan_.evaluator.task(), plan_.evaluator.locals());
  return {};
}

Status Executor::follow_control() {
  const auto type = static_cast<LayerType>(plan_.asset.layers()[layer_].type);
  const uint32_t opener = type == LayerType::EndLoop ? plan_.steps[layer_].partner : layer_;
  const Layer layer = plan_.asset.layer(opener);
  void* const* pointers = plan_.frame.pointers;
  for (const ValueId input : layer.inputs) {
    if (input != kAbsent && plan_.frame.operands[input].shape.count() != 1) {
      return error(ErrorCode::invalid_input, "found an input of shape {}, expected a single number",
                   plan_.frame.operands[input].shape);
    }
  }
  const auto holds = [&](size_t input) {
    return !layer.has_input(input) || *static_cast<const uint8_t*>(pointers[layer.inputs[input]]);
  };

  bool enters = type == LayerType::If && holds(0);
  if (layer.type == LayerType::Loop) {
    int64_t& iteration = *static_cast<int64_t*>(pointers[layer.outputs[0]]);
    iteration = type == LayerType::Loop ? 0 : plus<int64_t>(iteration, 1);
    enters = holds(1) && (!layer.has_input(0) || iteration < *static_cast<const int64_t*>(pointers[layer.inputs[0]]));
    if (type == LayerType::Loop) state.loop_place *= kLoopBase;
    if (enters) {
      ++state.loop_place;
    } else {
      state.loop_place = (state.loop_place - static_cast<uint64_t>(iteration)) * kLoopBaseInverse;
    }
    if (enters && ++state.loop_iterations > options_.max_loop_iterations) {
      return error(ErrorCode::limit_exceeded, "the run is past the max_loop_iterations limit of {}",
                   options_.max_loop_iterations);
    }
  }
  layer_ = plan_.steps[(enters ? opener : plan_.steps[opener].partner) + 1].next_active;
  return {};
}

Status Executor::advance(Pacer* pacer) {
  Sharing sharing(plan_.is_worth_threads ? options_.jobs : nullptr);
  const Profiler& profiler = options_.profiler;
  while (!done()) {
    const uint32_t index = layer_;
    const Step& step = plan_.steps[index];
    if (!phase_ && step.mode == Step::planned) {
      if (!plan_.work.spend(step.task.cost)) return plan_.asset.blame(index, plan_.work.failure());
      clear_values(step, index);
      begin_task(step.task, plan_.locals);
    } else if (!phase_) {
      if (step.mode == Step::fails) return {ErrorCode::invalid_input, step.failure};
      constexpr int64_t kBookkeepingWork = 4096;
      if (pacer && !pacer->allow(1, kBookkeepingWork, 1, true)) return {};
      if (!plan_.work.spend(kBookkeepingWork)) return plan_.asset.blame(index, plan_.work.failure());
      if (step.mode == Step::control) clear_values(step, index);
      const Status status = step.mode == Step::control ? follow_control() : begin_dynamic_layer();
      if (!status) return plan_.asset.blame(index, status);
      if (step.mode == Step::dynamic) clear_values(step, index);
      if (pacer) pacer->charge(kBookkeepingWork);
      if (step.mode == Step::control) continue;
    }
    if (profiler.begin) profiler.begin(profiler.user, static_cast<int>(index));
    const bool finished = run_phases(pacer, sharing);
    if (profiler.end) profiler.end(profiler.user, static_cast<int>(index));
    if (!finished)
      return state.fault ? plan_.asset.blame(index, take_fault(state, plan_.asset.layer(index).type)) : Status();
    layer_ = plan_.steps[index + 1].next_active;
    layer_work_ = 0;
  }
  return {};
}

}  // namespace sennet::runtime

#include "exec/worker_state.h"

// A Worker's inputs, outputs and state.
namespace sennet {

using namespace runtime;

namespace {

Status no_such_port(const Asset& asset, std::span<const PortRecord> ports, const char* kind, std::string_view name) {
  Message message;
  message.add("the model has no {} '{}'; expected one of", {kind, name});
  for (const PortRecord& port : ports) message.add(&port == ports.data() ? " '{}'" : ", '{}'", {asset.text(port.name)});
  return {ErrorCode::invalid_input, message.text()};
}

Status check_index(int index, size_t count, const char* kind) {
  if (index >= 0 && static_cast<size_t>(index) < count) return {};
  return error(ErrorCode::invalid_argument, "there is no {} {}: the model has {}", kind, index, count);
}

}  // namespace

Status Worker::State::check_input_shape(int index, const Shape& shape) const {
  const PortRecord& port = plan.asset.inputs()[index];
  if (fits_port(plan.asset, port, shape)) return {};
  const char* format = port.has_shape ? "input '{}': found shape {}, expected {}"
                                      : "input '{}': found shape {}, expected sizes from 0 to {}";
  return port.has_shape
             ? error(ErrorCode::invalid_input, format, plan.asset.text(port.name), shape, plan.asset.shape(port.shape))
             : error(ErrorCode::invalid_input, format, plan.asset.text(port.name), shape, kMaxSize);
}

Status Worker::set_input(int index, const TensorView& tensor) {
  if (Status status = State::check_idle(state_); !status) return status;
  State& s = *state_;
  if (Status status = check_index(index, s.inputs.size(), "input"); !status) return status;
  const PortRecord& port = s.plan.asset.inputs()[index];
  const Operand& operand = s.plan.frame.operands[port.value];
  if (tensor.type != operand.type) {
    return error(ErrorCode::invalid_input, "input '{}': found type {}, expected {}", s.plan.asset.text(port.name),
                 tensor.type, operand.type);
  }
  const bool keeps_plan = s.prepared && tensor.shape == operand.shape;
  if (!keeps_plan) {
    if (Status status = s.check_input_shape(index, tensor.shape); !status) return status;
  }
  if (!tensor.data && tensor.shape.count() > 0) {
    return error(ErrorCode::invalid_input, "input '{}': its data is null", s.plan.asset.text(port.name));
  }
  s.prepared = keeps_plan;
  if (const int state = s.carried.index_of_input(index); state >= 0) return s.carried.set(state, tensor);
  // Even an empty tensor gets an address, so that layers need not ask.
  s.inputs[index] = {tensor.data ? tensor.data : &s, tensor.shape, true};
  if (keeps_plan) s.plan.move_root(port.value, s.inputs[index].data);
  return {};
}

Status Worker::set_input(std::string_view name, const TensorView& tensor) {
  if (!state_) return State::check_idle(state_);
  const Asset& asset = state_->plan.asset;
  const int index = asset.find_port(asset.inputs(), name);
  return index < 0 ? no_such_port(asset, asset.inputs(), "input", name) : set_input(index, tensor);
}

Status Worker::bind_output(int index, void* memory, size_t bytes) {
  if (Status status = State::check_idle(state_); !status) return status;
  if (Status status = check_index(index, state_->outputs.size(), "output"); !status) return status;
  state_->outputs[index] = {memory, bytes};
  state_->bindings_changed = true;
  return {};
}

Status Worker::bind_output(std::string_view name, void* memory, size_t bytes) {
  if (!state_) return State::check_idle(state_);
  const Asset& asset = state_->plan.asset;
  const int index = asset.find_port(asset.outputs(), name);
  return index < 0 ? no_such_port(asset, asset.outputs(), "output", name) : bind_output(index, memory, bytes);
}

TensorView Worker::output(int index) const {
  if (!state_ || !state_->prepared || index < 0 || static_cast<size_t>(index) >= state_->outputs.size()) return {};
  const Plan& plan = state_->plan;
  const ValueId value = plan.asset.outputs()[index].value;
  const State::BoundOutput& bound = state_->outputs[index];
  const Operand& operand = plan.frame.operands[value];
  const bool is_bound = bound.memory && bound.bytes >= plan.bytes_of(value);
  return {is_bound ? bound.memory : plan.frame.pointers[value], operand.type, operand.shape};
}

TensorView Worker::output(std::string_view name) const {
  return state_ ? output(state_->plan.asset.find_port(state_->plan.asset.outputs(), name)) : TensorView();
}

void Worker::seed(uint64_t seed) {
  if (!state_) return;
  state_->executor.state.seed = seed;
  state_->executor.state.completed_runs = 0;
}

void Worker::set_random_streams(std::span<const uint64_t> streams) {
  if (state_) state_->executor.state.streams = streams;
}

Status Worker::reset_state() {
  if (Status status = State::check_idle(state_); !status) return status;
  state_->carried.reset(-1);
  return {};
}

Status Worker::reset_state(int64_t row) {
  if (Status status = State::check_idle(state_); !status) return status;
  if (row < 0) return error(ErrorCode::invalid_argument, "there is no row {}", row);
  state_->carried.reset(row);
  return {};
}

size_t Worker::state_size() const { return state_ ? state_->carried.saved_size() : 0; }

Status Worker::save_state(std::span<std::byte> buffer) const {
  if (!state_) return State::check_idle(state_);
  if (buffer.size() < state_size()) {
    return error(ErrorCode::invalid_argument, "found a buffer of {} bytes, but the state takes {}", buffer.size(),
                 state_size());
  }
  state_->carried.save(state_->executor.state, buffer.data());
  return {};
}

Status Worker::restore_state(std::span<const std::byte> buffer) {
  if (Status status = State::check_idle(state_); !status) return status;
  bool reshaped = false;
  Status status = state_->carried.restore(buffer, state_->executor.state, reshaped);
  if (reshaped) state_->prepared = false;
  return status;
}

}  // namespace sennet

#include "core/growth.h"
#include "worker/worker_state.h"

// A Worker's inputs and outputs.
//
// A run never writes memory that it still has to read. An input that lies in the worker's own memory is copied when it
// is set. An output whose bound memory overlaps an input is computed in the arena, and copied when the run is done.
namespace sennet {

using namespace runtime;

namespace {

Status no_such_port(const Asset& asset, std::span<const PortRecord> ports, const char* kind, std::string_view name) {
  Message message;
  message.add("the model has no {} '{}'; expected one of", {kind, name});
  for (size_t i = 0; i < ports.size(); ++i) message.add(i == 0 ? " '{}'" : ", '{}'", {asset.text(ports[i].name)});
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
  const std::string_view name = plan.asset.text(port.name);
  if (!port.has_shape) {
    return error(ErrorCode::invalid_input, "input '{}': found shape {}, expected sizes from 0 to {}", name, shape,
                 kMaxSize);
  }
  return error(ErrorCode::invalid_input, "input '{}': found shape {}, expected {}", name, shape,
               plan.asset.shape(port.shape));
}

Status Worker::State::check_input(int index, const TensorView& tensor, bool has_planned_shape) const {
  const PortRecord& port = plan.asset.inputs()[index];
  const std::string_view name = plan.asset.text(port.name);
  const DataType type = plan.frame.operands[port.value].type;
  if (!tensor) {
    return error(ErrorCode::invalid_input,
                 "input '{}': found an empty view of type undefined, as an output without a result gives, expected {}",
                 name, type);
  }
  if (tensor.type != type) {
    return error(ErrorCode::invalid_input, "input '{}': found type {}, expected {}", name, tensor.type, type);
  }
  if (!has_planned_shape) {
    if (Status status = check_input_shape(index, tensor.shape); !status) return status;
  }
  if (!tensor.data && tensor.shape.count() > 0) {
    return error(ErrorCode::invalid_input, "input '{}': its data is null", name);
  }
  if (results != Results::elements && tensor.bytes() > 0 && plan.holds(tensor.data)) {
    return error(ErrorCode::invalid_input, "input '{}': its data is an output of this worker that no run has finished",
                 name);
  }
  return {};
}

void Worker::State::bind_input(int index, const TensorView& tensor) {
  Input& input = inputs[index];
  // Even an empty tensor gets an address, so that layers need not ask.
  input.data = tensor.data ? tensor.data : this;
  input.shape = tensor.shape;
  input.bytes = tensor.bytes();
  input.is_set = true;
  bindings_changed = true;
  carried.follow_batch(index, tensor.shape);
}

bool Worker::State::reserve_input_copies() {
  // A model may have thousands of inputs and outputs, and comparing all pairs would take longer than planning.
  constexpr size_t kMostPairs = 1 << 20;
  if (uint64_t{inputs.size()} * outputs.size() > kMostPairs) return true;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (carried.is_state(i)) continue;
    const ValueId value = plan.asset.inputs()[i].value;
    const auto could_be_fed_back = [&](const PortRecord& output) {
      return plan.shapes().values[output.value].kind == ValueKind::planned &&
             plan.asset.type(output.value) == plan.asset.type(value) &&
             plan.bytes_of(output.value) == plan.bytes_of(value);
    };
    Input& input = inputs[i];
    const bool is_in_use = input.copy.contains(input.data);
    if (!is_in_use && std::none_of(plan.asset.outputs().begin(), plan.asset.outputs().end(), could_be_fed_back)) {
      continue;
    }
    if (!input.copy.reserve(heap, plan.bytes_of(value), input.copy.capacity())) return false;
    if (is_in_use) input.data = input.copy.data();
  }
  return true;
}

Status Worker::set_input(int index, const TensorView& tensor) {
  if (Status status = State::check_idle(state_); !status) return status;
  State& self = *state_;
  if (Status status = check_index(index, self.inputs.size(), "input"); !status) return status;
  const PortRecord& port = self.plan.asset.inputs()[index];
  const bool keeps_plan = self.prepared && tensor.shape == self.plan.frame.operands[port.value].shape;
  if (Status status = self.check_input(index, tensor, keeps_plan); !status) return status;
  if (self.growing.owns(index)) {
    self.state_was_edited = true;
    return self.growing.set(index, tensor);
  }
  if (const int state = self.carried.index_of_input(index); state >= 0) {
    self.prepared = keeps_plan;
    return self.carried.set(state, tensor);
  }

  TensorView source = tensor;
  const size_t bytes = tensor.bytes();
  if (bytes > 0 && self.holds(tensor.data)) {
    Buffer& copy = self.inputs[index].copy;
    if (!copy.reserve(self.heap, room_to_grow(copy, bytes))) return self.heap.failure();
    source.data = std::memcpy(copy.data(), tensor.data, bytes);
  }
  self.bind_input(index, source);
  self.prepared = keeps_plan;
  // Otherwise the next prepare enters the address.
  if (keeps_plan) self.plan.move_root(port.value, self.inputs[index].data);
  return {};
}

Status Worker::set_input(std::string_view name, const TensorView& tensor) {
  if (!state_) return State::check_idle(state_);
  const Asset& asset = state_->plan.asset;
  const int index = asset.find_port(asset.inputs(), name);
  if (index < 0) return no_such_port(asset, asset.inputs(), "input", name);
  return set_input(index, tensor);
}

Status Worker::bind_output(int index, void* memory, size_t bytes) {
  if (Status status = State::check_idle(state_); !status) return status;
  if (Status status = check_index(index, state_->outputs.size(), "output"); !status) return status;
  State& self = *state_;
  const PortRecord& port = self.plan.asset.outputs()[index];
  if (memory && bytes > 0 && self.holds(memory)) {
    return error(ErrorCode::invalid_argument, "output '{}' cannot be bound to the worker's own memory",
                 self.plan.asset.text(port.name));
  }
  State::BoundOutput& bound = self.outputs[index];
  if (memory == bound.memory && bytes == bound.bytes) return {};
  self.bindings_changed = true;
  // The same memory, with room for the result, keeps that result.
  if (memory && memory == bound.memory && bytes >= self.plan.bytes_of(port.value)) {
    bound.bytes = bytes;
    return {};
  }
  // The old memory may be gone already, so a result that is only there cannot be rescued.
  bool lost_result = bound.lost_result;
  if (bound.is_written_in_place) {
    const ValueId root = self.plan.root_of(port.value);
    self.plan.move_root(root, self.plan.arena_address(root));
    lost_result = self.results == State::Results::elements;
  }
  bound = {.memory = memory, .bytes = bytes, .lost_result = lost_result};
  return {};
}

Status Worker::bind_output(std::string_view name, void* memory, size_t bytes) {
  if (!state_) return State::check_idle(state_);
  const Asset& asset = state_->plan.asset;
  const int index = asset.find_port(asset.outputs(), name);
  if (index < 0) return no_such_port(asset, asset.outputs(), "output", name);
  return bind_output(index, memory, bytes);
}

TensorView Worker::output(int index) const {
  if (!state_ || index < 0 || static_cast<size_t>(index) >= state_->outputs.size()) return {};
  const State& self = *state_;
  // The output that feeds a state shows what the caller has since made of that state.
  if (self.state_was_edited) {
    if (const TensorView state = self.state_fed_by(index)) return state;
  }
  const State::BoundOutput& bound = self.outputs[index];
  const bool has_elements = self.results == State::Results::elements;
  const bool has_shapes = self.results == State::Results::shapes && (self.prepared || self.running);
  if (bound.lost_result || (!has_elements && !has_shapes)) return {};
  const ValueId value = self.plan.asset.outputs()[index].value;
  const Operand& operand = self.plan.frame.operands[value];
  // Before a run, this tells where the result will be.
  const bool is_bound = has_elements ? bound.holds_result : bound.memory && bound.bytes >= self.plan.bytes_of(value);
  const void* place = has_elements || self.prepared ? self.plan.frame.pointers[value] : nullptr;
  return {is_bound ? bound.memory : place, operand.type, operand.shape};
}

TensorView Worker::output(std::string_view name) const {
  return state_ ? output(state_->plan.asset.find_port(state_->plan.asset.outputs(), name)) : TensorView();
}

}  // namespace sennet

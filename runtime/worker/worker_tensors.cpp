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
    if (carried.index_of_input(i) >= 0) continue;
    const ValueId value = plan.asset.inputs()[i].value;
    const auto matches = [&](const PortRecord& output) {
      return plan.slots[output.value].kind == Slot::planned &&
             plan.asset.type(output.value) == plan.asset.type(value) &&
             plan.bytes_of(output.value) == plan.bytes_of(value);
    };
    Input& input = inputs[i];
    const bool is_in_use = input.copy.contains(input.data);
    if (!is_in_use && std::none_of(plan.asset.outputs().begin(), plan.asset.outputs().end(), matches)) continue;
    if (!input.copy.reserve(heap, plan.bytes_of(value), input.copy.capacity())) return false;
    if (is_in_use) input.data = input.copy.data();
  }
  return true;
}

Status Worker::set_input(int index, const TensorView& tensor) {
  if (Status status = State::check_idle(state_); !status) return status;
  State& s = *state_;
  if (Status status = check_index(index, s.inputs.size(), "input"); !status) return status;
  const PortRecord& port = s.plan.asset.inputs()[index];
  const Operand& operand = s.plan.frame.operands[port.value];
  if (!tensor) {
    return error(ErrorCode::invalid_input,
                 "input '{}': found an empty view of type undefined, as an output without a result gives, expected {}",
                 s.plan.asset.text(port.name), operand.type);
  }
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
  const size_t bytes = tensor.bytes();
  if (bytes > 0 && s.results != State::Results::elements && s.plan.holds(tensor.data)) {
    return error(ErrorCode::invalid_input, "input '{}': its data is an output of this worker that no run has finished",
                 s.plan.asset.text(port.name));
  }
  if (const int state = s.carried.index_of_input(index); state >= 0) {
    s.prepared = keeps_plan;
    return s.carried.set(state, tensor);
  }

  TensorView source = tensor;
  if (bytes > 0 && s.holds(tensor.data)) {
    Buffer& copy = s.inputs[index].copy;
    // Growing by half keeps a tensor that grows with each run from needing new room each time.
    const bool regrows = copy.data() && bytes > copy.capacity();
    if (!copy.reserve(s.heap, uint64_t{bytes} + (regrows ? bytes / 2 : 0))) return s.heap.failure();
    source.data = std::memcpy(copy.data(), tensor.data, bytes);
  }
  s.bind_input(index, source);
  s.prepared = keeps_plan;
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
  State& s = *state_;
  const PortRecord& port = s.plan.asset.outputs()[index];
  if (memory && bytes > 0 && s.holds(memory)) {
    return error(ErrorCode::invalid_argument, "output '{}' cannot be bound to the worker's own memory",
                 s.plan.asset.text(port.name));
  }
  State::BoundOutput& bound = s.outputs[index];
  if (memory == bound.memory && bytes == bound.bytes) return {};
  s.bindings_changed = true;
  if (memory && memory == bound.memory && bytes >= s.plan.bytes_of(port.value)) {
    bound.bytes = bytes;
    return {};
  }
  // The old memory may be gone already, so a result that is only there cannot be rescued.
  bool lost_result = bound.lost_result;
  if (bound.is_written_in_place) {
    const ValueId root = s.plan.slots[port.value].root;
    s.plan.move_root(root, s.plan.arena_address(root));
    lost_result = s.results == State::Results::elements;
  }
  bound = {.memory = memory, .bytes = bytes, .lost_result = lost_result};
  return {};
}

Status Worker::bind_output(std::string_view name, void* memory, size_t bytes) {
  if (!state_) return State::check_idle(state_);
  const Asset& asset = state_->plan.asset;
  const int index = asset.find_port(asset.outputs(), name);
  return index < 0 ? no_such_port(asset, asset.outputs(), "output", name) : bind_output(index, memory, bytes);
}

TensorView Worker::output(int index) const {
  if (!state_ || index < 0 || static_cast<size_t>(index) >= state_->outputs.size()) return {};
  const State& s = *state_;
  if (s.state_was_edited) {
    if (const TensorView state = s.state_fed_by(index)) return state;
  }
  const State::BoundOutput& bound = s.outputs[index];
  const bool has_elements = s.results == State::Results::elements;
  const bool has_shapes = s.results == State::Results::shapes && s.prepared;
  if (bound.lost_result || (!has_elements && !has_shapes)) return {};
  const ValueId value = s.plan.asset.outputs()[index].value;
  const Operand& operand = s.plan.frame.operands[value];
  const bool is_bound = has_elements ? bound.holds_result : bound.memory && bound.bytes >= s.plan.bytes_of(value);
  return {is_bound ? bound.memory : s.plan.frame.pointers[value], operand.type, operand.shape};
}

TensorView Worker::output(std::string_view name) const {
  return state_ ? output(state_->plan.asset.find_port(state_->plan.asset.outputs(), name)) : TensorView();
}

}  // namespace sennet

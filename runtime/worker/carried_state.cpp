#include "worker/carried_state.h"

// Carried state as whole tensors: their memory, their shapes, and how a run's outputs become the next run's inputs.
namespace sennet::runtime {

CarriedState::~CarriedState() {
  for (Tensor& tensor : tensors_) tensor.buffer.discard(plan_.heap);
}

bool CarriedState::initialize(Pool& tables) {
  Tensor* table = tables.array<Tensor>(count());
  if (!table) return false;
  tensors_ = {table, count()};
  for (size_t i = 0; i < count(); ++i) {
    const Shape shape = first_shape(i);
    if (!reserve(i, shape)) return false;
    tensors_[i].shape = shape;
  }
  reset_all();
  return true;
}

/// A free size is the default's, or 1. A batch that follows an input is empty until that input is set.
Shape CarriedState::first_shape(size_t index) const {
  const StateRecord& record = records_[index];
  const TensorView initial = plan_.asset.input_default(record.input);
  Shape shape = plan_.asset.shape(port(index).shape);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != kDynamic) continue;
    if (axis == record.batch_axis && record.leader >= 0) {
      shape[axis] = 0;
    } else {
      shape[axis] = initial ? initial.shape[axis] : 1;
    }
  }
  return shape;
}

int CarriedState::index_of_input(int input) const {
  for (size_t i = 0; i < count(); ++i) {
    if (records_[i].input == input) return static_cast<int>(i);
  }
  return -1;
}

Shape CarriedState::wanted_shape(size_t index) const {
  const StateRecord& record = records_[index];
  Shape shape = tensors_[index].shape;
  if (record.leader < 0) return shape;
  const Shape& leader = plan_.frame.operands[plan_.asset.inputs()[record.leader].value].shape;
  if (record.leader_axis < leader.rank()) shape[record.batch_axis] = leader[record.leader_axis];
  return shape;
}

bool CarriedState::reserve(size_t index, const Shape& shape) {
  // Stands for the size of a shape whose count overflows, so that the heap refuses it and says why.
  constexpr uint64_t kTooManyBytes = uint64_t{1} << 60;
  const uint64_t bytes = shape.count() < 0 ? kTooManyBytes : bytes_of(index, shape);
  Buffer& buffer = tensors_[index].buffer;
  if (!buffer.reserve(plan_.heap, bytes, buffer.capacity())) return false;
  plan_.move_root(port(index).value, buffer.data());
  return true;
}

void CarriedState::resize(size_t index, const Shape& shape) {
  Tensor& tensor = tensors_[index];
  if (tensor.shape == shape) return;
  SENNET_ASSERT(records_[index].batch_axis >= 0 && bytes_of(index, shape) <= tensor.buffer.capacity());

  // Each index of the axes before the batch has a block of rows, which keeps its first rows.
  const bool stays_empty = shape.count() == 0 && tensor.shape.count() == 0;
  const auto blocks = static_cast<size_t>(stays_empty ? 0 : product(shape, 0, records_[index].batch_axis));
  const size_t old_bytes = blocks > 0 ? bytes_of(index, tensor.shape) / blocks : 0;
  const size_t new_bytes = blocks > 0 ? bytes_of(index, shape) / blocks : 0;
  std::byte* elements = tensor.buffer.data();
  for (size_t i = 0; i < blocks; ++i) {
    // Blocks move apart from the back, and together from the front.
    const size_t block = new_bytes > old_bytes ? blocks - 1 - i : i;
    std::memmove(elements + block * new_bytes, elements + block * old_bytes, std::min(old_bytes, new_bytes));
  }

  const int64_t old_rows = rows_of(index).count;
  tensor.shape = shape;
  start_rows(index, elements, old_rows, kMaxSize);
}

Status CarriedState::make_room_for_inputs() {
  for (size_t i = 0; i < count(); ++i) {
    const Shape shape = wanted_shape(i);
    if (!reserve(i, shape)) return plan_.heap.failure();
    plan_.frame.operands[port(i).value].shape = shape;
  }
  return {};
}

void CarriedState::take_planned_shapes() {
  for (size_t i = 0; i < count(); ++i) resize(i, plan_.frame.operands[port(i).value].shape);
}

Status CarriedState::set(int index, const TensorView& tensor) {
  if (!reserve(index, tensor.shape)) return plan_.heap.failure();
  Tensor& state = tensors_[index];
  state.shape = tensor.shape;
  state.live_rows = kMaxSize;
  // The caller may be giving back a view of this very state.
  if (tensor.bytes() > 0) std::memmove(state.buffer.data(), tensor.data, tensor.bytes());
  return {};
}

Status CarriedState::commit() {
  const auto output_of = [&](size_t index) -> const PortRecord& {
    return plan_.asset.outputs()[records_[index].output];
  };
  for (size_t i = 0; i < count(); ++i) {
    const Shape& shape = plan_.frame.operands[output_of(i).value].shape;
    if (shape.count() == tensors_[i].shape.count()) continue;
    return error(ErrorCode::invalid_input, "state output '{}' has shape {}, but its input has {}",
                 plan_.asset.text(output_of(i).name), shape, tensors_[i].shape);
  }
  for (size_t i = 0; i < count(); ++i) {
    const size_t bytes = bytes_of(i, tensors_[i].shape);
    if (bytes > 0) std::memmove(tensors_[i].buffer.data(), plan_.frame.pointers[output_of(i).value], bytes);
  }
  return {};
}

bool CarriedState::holds(const void* byte) const {
  const auto has_it = [&](const Tensor& tensor) { return tensor.buffer.contains(byte); };
  return std::any_of(tensors_.begin(), tensors_.end(), has_it);
}

TensorView CarriedState::view(size_t index) const {
  return {tensors_[index].buffer.data(), plan_.asset.type(port(index).value), tensors_[index].shape};
}

}  // namespace sennet::runtime

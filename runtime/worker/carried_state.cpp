#include "worker/carried_state.h"

namespace sennet::runtime {
namespace {

/// Saved state is this, then for each tensor its sizes as int64 and its elements.
struct SavedHeader {
  uint64_t fingerprint, seed, completed_runs;
};

}  // namespace

CarriedState::~CarriedState() {
  for (Tensor& tensor : tensors_) tensor.buffer.discard(plan_.heap);
}

bool CarriedState::initialize(Pool& tables) {
  Tensor* table = tables.array<Tensor>(count());
  if (!table) return false;
  tensors_ = {table, count()};
  for (size_t i = 0; i < count(); ++i) {
    Shape shape = plan_.asset.shape(port(i).shape);
    const TensorView initial = plan_.asset.input_default(records_[i].input);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] != kDynamic) continue;
      shape[axis] = initial ? initial.shape[axis] : 1;
      if (axis == records_[i].batch_axis && records_[i].leader >= 0) shape[axis] = 0;
    }
    if (!reserve(i, shape)) return false;
    tensors_[i].shape = shape;
  }
  reset(-1);
  return true;
}

int CarriedState::index_of_input(int input) const {
  const auto found =
      std::find_if(records_.begin(), records_.end(), [&](const StateRecord& r) { return r.input == input; });
  return found == records_.end() ? -1 : static_cast<int>(found - records_.begin());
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
  Buffer& buffer = tensors_[index].buffer;
  if (!buffer.reserve(plan_.heap, shape.count() < 0 ? uint64_t{1} << 60 : bytes_of(index, shape), buffer.capacity()))
    return false;
  plan_.move_root(port(index).value, buffer.data());
  return true;
}

void CarriedState::resize(size_t index, const Shape& shape) {
  Tensor& tensor = tensors_[index];
  if (tensor.shape == shape) return;
  const bool stays_empty = shape.count() == 0 && tensor.shape.count() == 0;
  const int64_t blocks = stays_empty ? 0 : product(shape, 0, records_[index].batch_axis);
  const size_t before = blocks ? bytes_of(index, tensor.shape) / blocks : 0,
               after = blocks ? bytes_of(index, shape) / blocks : 0;
  for (int64_t i = 0; i < blocks; ++i) {
    // Blocks move apart from the back, and together from the front.
    const auto block = static_cast<size_t>(after > before ? blocks - 1 - i : i);
    std::byte* to = tensor.buffer.data() + block * after;
    std::memmove(to, tensor.buffer.data() + block * before, std::min(before, after));
  }
  const int64_t old_rows = rows_of(index).count;
  tensor.shape = shape;
  start_rows(index, tensor.buffer.data(), old_rows, kMaxSize);
}

Status CarriedState::follow_inputs(bool only_reserve) {
  for (size_t i = 0; i < count(); ++i) {
    const Shape shape = wanted_shape(i);
    if (!reserve(i, shape)) return plan_.heap.failure();
    if (!only_reserve) resize(i, shape);
    plan_.frame.operands[port(i).value].shape = shape;
  }
  return {};
}

Status CarriedState::set(int index, const TensorView& tensor) {
  if (!reserve(index, tensor.shape)) return plan_.heap.failure();
  tensors_[index].shape = tensor.shape;
  tensors_[index].live_rows = kMaxSize;
  if (tensor.bytes()) std::memmove(tensors_[index].buffer.data(), tensor.data, tensor.bytes());
  return {};
}

Status CarriedState::commit() {
  for (const bool copies : {false, true}) {
    for (size_t i = 0; i < count(); ++i) {
      const PortRecord& output = plan_.asset.outputs()[records_[i].output];
      const Shape& shape = plan_.frame.operands[output.value].shape;
      if (shape.count() != tensors_[i].shape.count()) {
        return error(ErrorCode::invalid_input, "state output '{}' has shape {}, but its input has {}",
                     plan_.asset.text(output.name), shape, tensors_[i].shape);
      }
      if (copies && shape.count())
        std::memmove(tensors_[i].buffer.data(), plan_.frame.pointers[output.value], bytes_of(i, shape));
    }
  }
  return {};
}

bool CarriedState::holds(const void* byte) const {
  return std::any_of(tensors_.begin(), tensors_.end(),
                     [&](const Tensor& tensor) { return tensor.buffer.contains(byte); });
}

TensorView CarriedState::view(size_t index) const {
  return {tensors_[index].buffer.data(), plan_.asset.type(port(index).value), tensors_[index].shape};
}

/// Of the states' names and types, so that a save outlives a new import of the same model.
uint64_t CarriedState::fingerprint() const {
  uint64_t hash = 0x53656e6e65740001;
  for (size_t i = 0; i < count(); ++i) {
    const std::string_view name = plan_.asset.text(port(i).name);
    hash =
        hash * 31 + hash_bytes(std::as_bytes(std::span(name))) + static_cast<uint64_t>(plan_.asset.type(port(i).value));
  }
  return hash;
}

size_t CarriedState::saved_size() const {
  size_t size = sizeof(SavedHeader);
  for (size_t i = 0; i < count(); ++i)
    size += tensors_[i].shape.rank() * sizeof(int64_t) + bytes_of(i, tensors_[i].shape);
  return size;
}

void CarriedState::save(const RunState& run, std::byte* to) const {
  const auto write = [&](const void* from, size_t size) {
    to = std::copy_n(static_cast<const std::byte*>(from), size, to);
  };
  const SavedHeader header = {fingerprint(), run.seed, run.completed_runs};
  write(&header, sizeof header);
  for (size_t i = 0; i < count(); ++i) {
    write(tensors_[i].shape.begin(), tensors_[i].shape.rank() * sizeof(int64_t));
    std::byte* elements = to;
    write(tensors_[i].buffer.data(), bytes_of(i, tensors_[i].shape));
    start_rows(i, elements, tensors_[i].live_rows, kMaxSize);
  }
}

Status CarriedState::restore(std::span<const std::byte> saved, RunState& run, bool& reshaped) {
  const Status foreign(ErrorCode::invalid_argument, "the saved state is truncated, or is that of another model");
  SavedHeader header = {};
  // The first round only checks and reserves.
  for (const bool applies : {false, true}) {
    std::span<const std::byte> rest = saved;
    const auto read = [&](void* to, size_t size) {
      if (size > rest.size()) return false;
      if (to) std::copy_n(rest.data(), size, static_cast<std::byte*>(to));
      rest = rest.subspan(size);
      return true;
    };
    if (!read(&header, sizeof header) || header.fingerprint != fingerprint()) return foreign;
    for (size_t i = 0; i < count(); ++i) {
      Shape shape = tensors_[i].shape;
      if (!read(&shape[0], shape.rank() * sizeof(int64_t)) || !fits_port(plan_.asset, port(i), shape) ||
          !read(applies ? tensors_[i].buffer.data() : nullptr, bytes_of(i, shape))) {
        return foreign;
      }
      if (!reserve(i, shape)) return plan_.heap.failure();
      if (applies) reshaped |= std::exchange(tensors_[i].shape, shape) != shape;
    }
  }
  keep_all_rows();
  run.seed = header.seed;
  run.completed_runs = header.completed_runs;
  return {};
}

}  // namespace sennet::runtime

#include "worker/carried_state.h"

// The rows of carried state, one for each agent: how they start, leave the batch, and are read, written and moved.
// An agent that joins the batch never inherits the memory of one that has left it.
namespace sennet::runtime {

CarriedState::Rows CarriedState::rows_of(size_t index, const Shape& shape) const {
  const int axis = records_[index].batch_axis;
  if (axis < 0) return {.blocks = 1, .count = 1, .width = bytes_of(index, shape)};
  Shape one_row = shape;
  one_row[axis] = 1;
  const size_t bytes = bytes_of(index, one_row);
  if (bytes == 0) return {.count = shape[axis]};
  const auto blocks = static_cast<size_t>(product(shape, 0, axis));
  return {.blocks = blocks, .count = shape[axis], .width = bytes / blocks};
}

/// A default with a single row serves every agent. Rows that a default does not cover start at zero.
void CarriedState::start_row(size_t index, int64_t row, std::byte* elements, const Rows& rows, int64_t place) const {
  const TensorView initial = plan_.asset.input_default(records_[index].input);
  const Rows given = initial ? rows_of(index, initial.shape) : Rows{};
  const int64_t given_row = given.count == 1 ? 0 : row;
  const bool is_covered = given_row < given.count && given.blocks == rows.blocks && given.width == rows.width;
  for (size_t block = 0; block < rows.blocks; ++block) {
    std::byte* to = elements + rows.offset(block, place);
    if (is_covered) {
      std::memcpy(to, static_cast<const std::byte*>(initial.data) + given.offset(block, given_row), rows.width);
    } else {
      std::memset(to, 0, rows.width);
    }
  }
}

void CarriedState::start_rows(size_t index, std::byte* elements, int64_t first, int64_t end) const {
  const Rows rows = rows_of(index);
  end = std::min(end, rows.count);
  if (first >= end || rows.width == 0) return;
  if (plan_.asset.input_default(records_[index].input)) {
    for (int64_t row = first; row < end; ++row) start_row(index, row, elements, rows, row);
    return;
  }
  for (size_t block = 0; block < rows.blocks; ++block) {
    std::memset(elements + rows.offset(block, first), 0, static_cast<size_t>(end - first) * rows.width);
  }
}

void CarriedState::reset_all() {
  for (size_t i = 0; i < count(); ++i) start_rows(i, tensors_[i].buffer.data(), 0, kMaxSize);
}

void CarriedState::reset_row(int64_t row) {
  SENNET_ASSERT(row >= 0);
  if (row >= kMaxSize) return;
  for (size_t i = 0; i < count(); ++i) start_rows(i, tensors_[i].buffer.data(), row, row + 1);
}

void CarriedState::follow_batch(int input, const Shape& shape) {
  for (size_t i = 0; i < count(); ++i) {
    if (records_[i].leader != input || records_[i].leader_axis >= shape.rank()) continue;
    Tensor& tensor = tensors_[i];
    tensor.batch = shape[records_[i].leader_axis];
    start_rows(i, tensor.buffer.data(), tensor.live_rows, tensor.batch);
    tensor.live_rows = tensor.batch;
  }
}

void CarriedState::keep_all_rows() {
  for (Tensor& tensor : tensors_) tensor.live_rows = kMaxSize;
}

void CarriedState::revive(size_t index, int64_t row) {
  Tensor& tensor = tensors_[index];
  start_rows(index, tensor.buffer.data(), tensor.live_rows, row);
  tensor.live_rows = std::max(tensor.live_rows, row + 1);
}

size_t CarriedState::row_size() const {
  size_t size = 0;
  for (size_t i = 0; i < count(); ++i) size += rows_of(i).row_bytes();
  return size;
}

Status CarriedState::check_row(int64_t row) const {
  if (plan_.asset.growth()) return {ErrorCode::unsupported, "state that grows has no rows: save and restore it whole"};
  if (row < 0) return error(ErrorCode::invalid_argument, "there is no row {}", row);
  for (size_t i = 0; i < count(); ++i) {
    const int64_t rows = std::max(rows_of(i).count, tensors_[i].batch);
    if (row < rows) continue;
    const char* advice = records_[i].leader >= 0 ? "; set the inputs of the larger batch first" : "";
    return error(ErrorCode::invalid_argument, "there is no row {}: state '{}' has {}{}", row,
                 plan_.asset.text(port(i).name), rows, advice);
  }
  return {};
}

Shape CarriedState::shape_at_batch(size_t index) const {
  SENNET_ASSERT(records_[index].batch_axis >= 0);
  Shape shape = tensors_[index].shape;
  shape[records_[index].batch_axis] = tensors_[index].batch;
  return shape;
}

Status CarriedState::make_row(int64_t row, bool& reshaped) {
  // Reserve for all first, so that a failure changes nothing.
  for (size_t i = 0; i < count(); ++i) {
    if (row >= rows_of(i).count && !reserve(i, shape_at_batch(i))) return plan_.heap.failure();
  }
  for (size_t i = 0; i < count(); ++i) {
    if (row < rows_of(i).count) continue;
    resize(i, shape_at_batch(i));
    reshaped = true;
  }
  return {};
}

void CarriedState::read_row(int64_t row, std::byte* to) const {
  for (size_t i = 0; i < count(); ++i) {
    const Rows rows = rows_of(i);
    if (rows.width == 0) continue;
    if (row < rows.count) {
      for (size_t block = 0; block < rows.blocks; ++block) {
        std::memcpy(to + block * rows.width, tensors_[i].buffer.data() + rows.offset(block, row), rows.width);
      }
    } else {
      // The next prepare will add it.
      start_row(i, row, to, {.blocks = rows.blocks, .count = 1, .width = rows.width}, 0);
    }
    to += rows.row_bytes();
  }
}

void CarriedState::write_row(int64_t row, const std::byte* from) {
  for (size_t i = 0; i < count(); ++i) {
    const Rows rows = rows_of(i);
    SENNET_ASSERT(row < rows.count);
    for (size_t block = 0; block < rows.blocks && rows.width > 0; ++block) {
      std::memmove(tensors_[i].buffer.data() + rows.offset(block, row), from, rows.width);
      from += rows.width;
    }
    revive(i, row);
  }
}

void CarriedState::move_row(int64_t from, int64_t to) {
  if (from == to) return;
  for (size_t i = 0; i < count(); ++i) {
    const Rows rows = rows_of(i);
    SENNET_ASSERT(from < rows.count && to < rows.count);
    std::byte* elements = tensors_[i].buffer.data();
    for (size_t block = 0; block < rows.blocks; ++block) {
      std::memcpy(elements + rows.offset(block, to), elements + rows.offset(block, from), rows.width);
    }
    revive(i, to);
  }
  reset_row(from);
}

}  // namespace sennet::runtime

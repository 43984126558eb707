#include "worker/worker_state.h"

// The calls on what a Worker carries from run to run: its state and its random generator. They check their
// arguments and leave the rest to CarriedState and GrowingState. Those that only read may be made during a run, which
// changes no state until it ends.
namespace sennet {

using namespace runtime;

namespace {

Status wrong_row_size(size_t found, size_t expected) {
  return error(ErrorCode::invalid_argument, "found a buffer of {} bytes, but a row of state takes {}", found, expected);
}

}  // namespace

TensorView Worker::State::state_fed_by(int output) const {
  const std::span<const StateRecord> records = plan.asset.states();
  for (size_t i = 0; i < records.size(); ++i) {
    if (records[i].output != output) continue;
    TensorView state = carried.view(i);
    // An output may have the state's elements in another shape.
    const Shape& shape = plan.frame.operands[plan.asset.outputs()[output].value].shape;
    if (results != Results::none && prepared && shape.count() == state.shape.count()) state.shape = shape;
    return state;
  }
  return {};
}

Status Worker::State::open_rows(int64_t first, int64_t second) {
  if (Status status = carried.check_row(first); !status) return status;
  if (Status status = carried.check_row(second); !status) return status;
  bool reshaped = false;
  if (Status status = carried.make_row(std::max(first, second), reshaped); !status) return status;
  if (reshaped) prepared = false;
  state_was_edited = true;
  return {};
}

void Worker::seed(uint64_t seed) {
  if (!state_) return;
  state_->executor.state.seed = seed;
  state_->executor.state.completed_runs = 0;
}

void Worker::set_random_streams(std::span<const uint64_t> streams) {
  if (!state_) return;
  state_->executor.state.streams = streams;
  // A bound output may lie in their memory.
  state_->bindings_changed = true;
}

Status Worker::reset_state() {
  if (Status status = State::check_idle(state_); !status) return status;
  state_->carried.reset_all();
  state_->growing.forget_given();
  state_->state_was_edited = true;
  return {};
}

Status Worker::reset_state(int64_t row) {
  if (Status status = State::check_idle(state_); !status) return status;
  if (row < 0) return error(ErrorCode::invalid_argument, "there is no row {}", row);
  state_->carried.reset_row(row);
  if (row == 0) state_->growing.forget_given();
  state_->state_was_edited = true;
  return {};
}

int64_t Worker::state_length() const { return state_ ? state_->growing.length() : 0; }

int64_t Worker::state_capacity() const { return state_ ? state_->growing.capacity() : 0; }

Status Worker::truncate_state(int64_t length) {
  if (Status status = State::check_idle(state_); !status) return status;
  Status status = state_->growing.truncate(length);
  if (status) state_->state_was_edited = true;
  return status;
}

size_t Worker::state_size() const { return state_ ? state_->growing.saved_size() + state_->carried.saved_size() : 0; }

Status Worker::save_state(std::span<std::byte> buffer) const {
  if (!state_) return State::check_idle(state_);
  if (buffer.size() < state_size()) {
    return error(ErrorCode::invalid_argument, "found a buffer of {} bytes, but the state takes {}", buffer.size(),
                 state_size());
  }
  state_->growing.save(buffer.data());
  state_->carried.save(state_->executor.state, buffer.data() + state_->growing.saved_size());
  return {};
}

Status Worker::restore_state(std::span<const std::byte> buffer) {
  if (Status status = State::check_idle(state_); !status) return status;
  const Result<size_t> grown_bytes = state_->growing.check_saved(buffer);
  if (!grown_bytes) return grown_bytes.status();
  bool reshaped = false;
  Status status = state_->carried.restore(buffer.subspan(*grown_bytes), state_->executor.state, reshaped);
  if (!status) return status;
  if (reshaped) state_->prepared = false;
  state_->growing.restore(buffer.data());
  state_->state_was_edited = true;
  return {};
}

size_t Worker::state_row_size() const { return state_ ? state_->carried.row_size() : 0; }

Status Worker::read_state_row(int64_t row, std::span<std::byte> buffer) const {
  if (!state_) return State::check_idle(state_);
  if (Status status = state_->carried.check_row(row); !status) return status;
  if (buffer.size() < state_row_size()) return wrong_row_size(buffer.size(), state_row_size());
  state_->carried.read_row(row, buffer.data());
  return {};
}

Status Worker::write_state_row(int64_t row, std::span<const std::byte> buffer) {
  if (Status status = State::check_idle(state_); !status) return status;
  if (buffer.size() != state_row_size()) return wrong_row_size(buffer.size(), state_row_size());
  // Making room for the row may move the state.
  if (!buffer.empty() && state_->carried.holds(buffer.data())) {
    return {ErrorCode::invalid_argument, "the buffer lies in the state itself; use move_state_row, or copy it first"};
  }
  if (Status status = state_->open_rows(row, row); !status) return status;
  state_->carried.write_row(row, buffer.data());
  return {};
}

Status Worker::move_state_row(int64_t from, int64_t to) {
  if (Status status = State::check_idle(state_); !status) return status;
  if (Status status = state_->open_rows(from, to); !status) return status;
  state_->carried.move_row(from, to);
  return {};
}

}  // namespace sennet

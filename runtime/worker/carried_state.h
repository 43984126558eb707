#pragma once

#include "plan/plan.h"

// The tensors that a worker carries from one run to the next, such as the memory of a recurrent network.
//
// Each has a buffer of its own, which a run only reads. The run's outputs are copied over it at the very end, so a run
// that fails or is cancelled changes nothing. A state with a batch axis has a row for each agent, and follows the batch
// size of an ordinary input, its leader. Whatever can fail does so before it changes any state.
namespace sennet::runtime {

/// The error for bytes that no worker of this model has saved.
Status foreign_save();

/// An `index` counts the asset's states.
class CarriedState {
 public:
  explicit CarriedState(Plan& plan) : plan_(plan), records_(plan.asset.states()) {}
  CarriedState(const CarriedState&) = delete;
  CarriedState& operator=(const CarriedState&) = delete;
  ~CarriedState();

  /// The plan must be initialized. False if there is no memory.
  bool initialize(Pool& tables);
  size_t count() const { return records_.size(); }
  /// -1 if the input is not state.
  int index_of_input(int input) const;
  /// Whether the worker feeds it: one of these, or a cache.
  bool is_state(int input) const {
    return index_of_input(input) >= 0 || (input < std::ssize(plan_.asset.inputs()) && plan_.asset.is_cache(input));
  }

  // Whole tensors, in carried_state.cpp.

  /// Gives each state room for the batch of the inputs in the plan's frame, and enters that shape in the frame.
  Status make_room_for_inputs();
  /// Makes each state take that shape. Rows keep their elements, and new ones start afresh.
  void take_planned_shapes();
  /// The tensor must fit the state's input.
  Status set(int index, const TensorView& tensor);
  /// Takes over the outputs of a finished run.
  Status commit();
  /// Whether a byte lies in one of the states.
  bool holds(const void* byte) const;
  TensorView view(size_t index) const;

  // Rows, in carried_rows.cpp.

  /// Call it when the caller gives an ordinary input a shape. Rows that a smaller batch leaves out stay readable until
  /// the next prepare, but start afresh if the batch grows again.
  void follow_batch(int input, const Shape& shape);
  /// Takes back a smaller batch that has turned out to be an error.
  void keep_all_rows();
  void reset_all();
  /// Does nothing to states that lack the row.
  void reset_row(int64_t row);
  /// The bytes of one row of every state together.
  size_t row_size() const;
  /// An error unless each state has the row, or will have it at the batch that is set.
  Status check_row(int64_t row) const;
  /// Makes each state hold a row that check_row has passed. Sets `reshaped` if the plan must be made again.
  Status make_row(int64_t row, bool& reshaped);
  /// Of a row that check_row has passed.
  void read_row(int64_t row, std::byte* to) const;
  /// Of a row that make_row has made.
  void write_row(int64_t row, const std::byte* from);
  /// Of rows that make_row has made. `from` starts afresh.
  void move_row(int64_t from, int64_t to);

  // Saved games, in carried_saving.cpp.

  size_t saved_size() const;
  void save(const RunState& run, std::byte* to) const;
  /// Sets `reshaped` if the plan must be made again.
  Status restore(std::span<const std::byte> saved, RunState& run, bool& reshaped);

 private:
  struct Tensor {
    Buffer buffer;
    /// Without elements until there is a batch to follow.
    Shape shape;
    /// The size of the batch that the inputs were last given.
    int64_t batch = 0;
    /// The rows from here on have left the batch.
    int64_t live_rows = kMaxSize;
  };
  /// A state's bytes as [blocks, count, width], around its batch axis. A state without one has a single row.
  struct Rows {
    size_t blocks = 0;
    int64_t count = 0;
    size_t width = 0;

    size_t offset(size_t block, int64_t row) const {
      return (block * static_cast<size_t>(count) + static_cast<size_t>(row)) * width;
    }
    /// Of one row, in all blocks.
    size_t row_bytes() const { return blocks * width; }
  };

  const PortRecord& port(size_t index) const { return plan_.asset.inputs()[records_[index].input]; }
  size_t bytes_of(size_t index, const Shape& shape) const {
    return byte_size(plan_.asset.type(port(index).value), shape.count());
  }
  Shape first_shape(size_t index) const;
  /// The shape that a state takes beside the ordinary inputs in the plan's frame.
  Shape wanted_shape(size_t index) const;
  /// Keeps the elements, and tells the plan where they are.
  bool reserve(size_t index, const Shape& shape);
  /// Changes the size of the batch axis, within the room that has been reserved.
  void resize(size_t index, const Shape& shape);

  Rows rows_of(size_t index, const Shape& shape) const;
  Rows rows_of(size_t index) const { return rows_of(index, tensors_[index].shape); }
  /// With a row for each of the batch that the inputs were last given.
  Shape shape_at_batch(size_t index) const;
  /// Writes what `row` starts with to row `place` of `elements`, which are laid out as `rows`.
  void start_row(size_t index, int64_t row, std::byte* elements, const Rows& rows, int64_t place) const;
  /// Does so for the rows [first, end) that exist, in the state's buffer or a copy of it.
  void start_rows(size_t index, std::byte* elements, int64_t first, int64_t end) const;
  /// Brings a row that has just been written back into the batch, and no other.
  void revive(size_t index, int64_t row);

  uint64_t fingerprint() const;
  /// Checks the tensors of a save, and reserves room for them.
  Status make_room_for_saved(std::span<const std::byte> tensors);

  Plan& plan_;
  std::span<const StateRecord> records_;
  std::span<Tensor> tensors_;
};

}  // namespace sennet::runtime

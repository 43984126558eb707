#pragma once

#include "plan/plan.h"

namespace sennet::runtime {

/// The tensors that a worker carries from one run to the next.
class CarriedState {
 public:
  explicit CarriedState(Plan& plan) : plan_(plan), records_(plan.asset.states()) {}
  CarriedState(const CarriedState&) = delete;
  CarriedState& operator=(const CarriedState&) = delete;
  ~CarriedState();

  bool initialize(Pool& tables);
  /// -1 if the input is not state.
  int index_of_input(int input) const;

  /// The shape that state `index` takes beside the ordinary inputs in the plan's frame.
  Shape wanted_shape(size_t index) const;
  /// Gives each state room for that shape, and tells the frame of it. Unless `only_reserve`, it also takes that shape.
  Status follow_inputs(bool only_reserve);
  Status set(int index, const TensorView& tensor);
  /// Takes over the outputs of a finished run.
  Status commit();
  /// Whether a byte lies in one of the states.
  bool holds(const void* byte) const;
  TensorView view(size_t index) const;

  /// Call it when the caller gives an ordinary input a shape. Rows that a smaller batch leaves out stay readable until
  /// the next prepare, but start afresh if the batch grows again.
  void follow_batch(int input, const Shape& shape);
  /// Takes back a smaller batch that has turned out to be an error.
  void keep_all_rows();
  /// All rows, for a `row` of -1.
  void reset(int64_t row);
  size_t row_size() const;
  /// An error unless each state has the row, or will have it at the batch that is set.
  Status check_row(int64_t row) const;
  /// Makes each state hold a row that check_row has passed. Sets `reshaped` if the plan must be made again.
  Status make_row(int64_t row, bool& reshaped);
  void read_row(int64_t row, std::byte* to) const;
  // These need rows that make_row has made.
  void write_row(int64_t row, const std::byte* from);
  void move_row(int64_t from, int64_t to);

  size_t saved_size() const;
  void save(const RunState& run, std::byte* to) const;
  /// Sets `reshaped` if the plan must be made again.
  Status restore(std::span<const std::byte> saved, RunState& run, bool& reshaped);

  size_t count() const { return records_.size(); }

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
    size_t blocks;
    int64_t count;
    size_t width;

    size_t offset(size_t block, int64_t row) const {
      return (block * static_cast<size_t>(count) + static_cast<size_t>(row)) * width;
    }
  };

  const PortRecord& port(size_t index) const { return plan_.asset.inputs()[records_[index].input]; }
  size_t bytes_of(size_t index, const Shape& shape) const {
    return byte_size(plan_.asset.type(port(index).value), shape.count());
  }
  bool reserve(size_t index, const Shape& shape);
  void resize(size_t index, const Shape& shape);
  uint64_t fingerprint() const;
  Rows rows_of(size_t index, const Shape& shape) const;
  Rows rows_of(size_t index) const { return rows_of(index, tensors_[index].shape); }
  /// Writes what `row` starts with to row `place` of `elements`, which are laid out as `rows`.
  void start_row(size_t index, int64_t row, std::byte* elements, const Rows& rows, int64_t place) const;
  /// Does so for the rows [first, end) that exist, in the state's buffer or a copy of it.
  void start_rows(size_t index, std::byte* elements, int64_t first, int64_t end) const;
  /// Brings a row that has just been written back into the batch, and no other.
  void revive(size_t index, int64_t row);

  Plan& plan_;
  std::span<const StateRecord> records_;
  std::span<Tensor> tensors_;
};

}  // namespace sennet::runtime

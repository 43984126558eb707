#pragma once

#include "exec/plan.h"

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
  /// All rows, for a `row` of -1.
  void reset(int64_t row);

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
  };

  const PortRecord& port(size_t index) const { return plan_.asset.inputs()[records_[index].input]; }
  size_t bytes_of(size_t index, const Shape& shape) const {
    return byte_size(plan_.asset.type(port(index).value), shape.count());
  }
  bool reserve(size_t index, const Shape& shape);
  void resize(size_t index, const Shape& shape);
  uint64_t fingerprint() const;

  Plan& plan_;
  std::span<const StateRecord> records_;
  std::span<Tensor> tensors_;
};

/// Whether a tensor of that shape can be given to the port.
bool fits_port(const Asset& asset, const PortRecord& port, const Shape& shape);

}  // namespace sennet::runtime

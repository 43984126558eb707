#pragma once

#include "core/kernel_choice.h"
#include "run/executor.h"
#include "run/scheduler_owner.h"
#include "worker/carried_state.h"

namespace sennet {

struct Worker::State {
  struct Input {
    const void* data = nullptr;
    Shape shape;
    size_t bytes = 0;
    bool is_set = false;
    /// Holds the elements if they came from the worker's own memory.
    runtime::Buffer copy;
  };
  struct BoundOutput {
    void* memory = nullptr;
    size_t bytes = 0;
    /// Layers write straight into `memory`.
    bool is_written_in_place = false;
    /// The last run has put its result in `memory`.
    bool holds_result = false;
    /// The last run's result is only in memory that is no longer bound.
    bool lost_result = false;
  };
  /// What the plan's frame can tell of the outputs.
  enum class Results { none, shapes, elements };

  /// `source` already counts the State itself.
  State(const Model& network, const WorkerOptions& settings, const runtime::KernelChoice& kernel_choice,
        const runtime::Heap& source);
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State();

  /// Allocates the tables that do not depend on shapes.
  bool initialize();
  /// An error for a worker that is empty or in the middle of a run.
  static Status check_idle(const State* state);
  Status check_input_shape(int index, const Shape& shape) const;
  Status prepare();
  Status start();
  Status advance(runtime::Pacer* pacer);
  Status finish();
  /// Makes the plan again, for the shapes in its frame.
  Status make_plan(bool reserving);

  /// Whether a byte lies in a result or a state of this worker.
  bool holds(const void* byte) const { return plan.holds(byte) || carried.holds(byte); }
  /// Of an ordinary input, whose type and shape have been checked.
  void bind_input(int index, const TensorView& tensor);
  /// Takes room for a copy of each input that one of the planned outputs could be given back to.
  bool reserve_input_copies();

  /// Points the layers that fill bound outputs at the caller's memory, or at the arena where a run reads that memory.
  void place_bound_outputs();
  /// Whether a run reads any of these bytes.
  bool is_read_by_a_run(const void* memory, size_t bytes) const;
  /// Before a run, sizes that depend on data count as 0.
  Status check_bound_outputs_are_apart() const;
  Status check_bound_outputs_fit() const;
  /// Copies results to the bound memory that layers did not write straight into.
  void deliver_outputs();
  /// The state that an output feeds, or an empty view.
  TensorView state_fed_by(int output) const;
  /// Checks the rows of a call that is about to change them, and makes the states hold them.
  Status open_rows(int64_t first, int64_t second);

  /// These two come first, so that they end last.
  Model model;
  runtime::SchedulerHold scheduler_hold;
  WorkerOptions options;
  runtime::KernelChoice choice;
  runtime::Heap heap;
  runtime::Pool tables;
  runtime::Plan plan;
  runtime::CarriedState carried;
  runtime::Executor executor;
  std::span<Input> inputs;
  std::span<BoundOutput> outputs;
  bool prepared = false, running = false, bindings_changed = false;
  Results results = Results::none;
  /// The caller has reset, restored or rearranged the state since the last run started.
  bool state_was_edited = false;
  runtime::Pace pace;
};

}  // namespace sennet

#pragma once

#include "core/kernel_choice.h"
#include "run/executor.h"
#include "run/scheduler_owner.h"
#include "worker/growing_state.h"

// The inside of a Worker. The plan and the executor trust what they are given, so this is where a caller's arguments,
// and the order of its calls, are checked. It also keeps track of what must be redone before the next run: the plan
// after a new shape, and the place of bound outputs after any new address.
namespace sennet {

struct Worker::State {
  /// Unused for an input that is carried state.
  struct Input {
    const void* data = nullptr;
    Shape shape;
    size_t bytes = 0;
    bool is_set = false;
    /// Holds the elements if they came from the worker's own memory.
    runtime::Buffer copy;
  };
  struct BoundOutput {
    /// Null if the output is not bound.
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

  // Making and ending, in worker_create.cpp.

  /// `source` already counts the State itself.
  State(const Model& network, const WorkerOptions& settings, const runtime::KernelChoice& kernel_choice,
        const runtime::Heap& source);
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State();
  /// Allocates the tables that do not depend on shapes.
  bool initialize();
  /// Enters the shapes that Worker::reserve was given in the plan's frame.
  Status enter_largest_shapes(std::span<const Shape> largest);

  // Runs, in worker_run.cpp.

  /// An error for a worker that is empty or in the middle of a run.
  static Status check_idle(const State* state);
  /// Plans for the inputs that are set, as far as `units` of an Allowance go.
  Status prepare(int64_t units);
  /// Makes the plan again, for the shapes in its frame.
  Status make_plan(bool reserving, int64_t units = runtime::Allowance::kUnlimited);
  /// Takes in how far the planner has come for a prepare, and returns its status.
  Status follow_planner(const Status& status);
  /// Spends up to `units` of an Allowance on a prepare.
  Status start(int64_t units);
  /// Goes on with the prepare that start() has left unfinished.
  Status go_on_preparing(runtime::Pacer* pacer);
  /// Ends the run with that error.
  Status abandon(const Status& error);
  /// A null `pacer` means to the end.
  Status advance(runtime::Pacer* pacer);
  /// Hands over the results of a run whose last layer is done.
  Status finish();

  // Inputs, in worker_tensors.cpp.

  /// Whether a byte lies in a result or a state of this worker.
  bool holds(const void* byte) const { return plan.holds(byte) || carried.holds(byte); }
  Status check_input_shape(int index, const Shape& shape) const;
  /// With `has_planned_shape`, the shape has been checked before.
  Status check_input(int index, const TensorView& tensor, bool has_planned_shape) const;
  /// Of an ordinary input, whose type and shape have been checked.
  void bind_input(int index, const TensorView& tensor);
  /// Takes room for a copy of each input that one of the planned outputs could be given back to.
  bool reserve_input_copies();

  // Outputs, in worker_bound_outputs.cpp.

  /// Points the layers that fill bound outputs at the caller's memory, or at the arena where a run reads that memory.
  void place_bound_outputs();
  /// Whether a run reads any of these bytes.
  bool is_read_by_a_run(const void* memory, size_t bytes) const;
  /// Before a run, sizes that depend on data count as 0.
  Status check_bound_outputs_are_apart() const;
  Status check_bound_outputs_fit() const;
  /// Copies results to the bound memory that layers did not write straight into.
  void deliver_outputs();

  // Carried state, in worker_carried.cpp.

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
  runtime::GrowingState growing;
  runtime::Executor executor;
  runtime::Pace pace;
  std::span<Input> inputs;
  std::span<BoundOutput> outputs;

  /// The plan is made, and for the shapes that the inputs and states have.
  bool prepared = false;
  /// A run has started, and has not finished, failed or been cancelled. Its steps may still have to prepare.
  bool running = false;
  /// Bound outputs must be checked and placed again before the next run.
  bool bindings_changed = false;
  /// The caller has reset, restored or rearranged the state since the last run started.
  bool state_was_edited = false;
  Results results = Results::none;
};

}  // namespace sennet

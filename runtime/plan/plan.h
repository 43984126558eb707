#pragma once

#include "plan/arena.h"
#include "plan/arrangement.h"

// Everything that follows from the shapes of the inputs, worked out once so that a run need not. Each step of the
// planner is a function that reads the results before it and fills its own. These come before those of an Arrangement:
//
//   Blocks      where branches and loops begin and end
//   Shapes      each value's shape, what is known ahead, and which layers can run
//   Clearing    what a run could read without having written it
//   Lifetimes   when each value is needed
//
// The Plan owns the results and the memory. It leaves layers whose sizes depend on data to its Stages.
namespace sennet::runtime {

class Stages;

class Plan : public Arrangement {
 public:
  /// `source_heap` and `kernel_set` must outlive it. A run may use up to `most_threads`.
  Plan(const Asset& source, Heap& source_heap, const kernels::Kernels& kernel_set, int most_threads, int64_t max_work);
  ~Plan();

  /// Allocates the tables that do not depend on shapes. After false, the plan may only be destroyed.
  bool initialize(std::span<const CustomLayer> custom_layers);
  /// The frame must hold each input's shape. With `reserving`, later plans for smaller batches will allocate nothing.
  /// It finds the shapes, and goes on for `units` of an Allowance. After an error, the plan must be made again.
  Status make(bool reserving, int64_t units = Allowance::kUnlimited);
  /// Goes on with a plan that is not made yet.
  Status go_on(int64_t units);
  bool is_made() const { return is_made_; }

  /// Null until a plan has had sizes that depend on data.
  Stages* stages() const { return stages_; }
  /// Whether a byte lies where the plan keeps results, which the next run or prepare may overwrite or free.
  bool holds(const void* byte) const;

  /// As in WorkerOptions. Set it before the first plan.
  uint64_t data_sized_memory = 0;
  const kernels::Kernels& kernels;
  // A run changes these too.
  Heap& heap;
  /// Of the prepare or the run that is under way.
  WorkLimit work;
  /// Of the plan or the stage that is being made.
  Allowance allowance;

 private:
  PlanResources resources() {
    return {.heap = heap, .work = work, .pool = pool_, .evaluator = evaluator_, .allowance = allowance};
  }
  Status find_shapes();
  /// All steps between the shapes and the memory.
  Status go_on_to_placement();
  /// Makes the pool and the evaluator large enough for any smaller batch. The layers must then be planned again.
  bool reserve_for_smaller_batches();
  bool fit_arena();

  Evaluator evaluator_;
  /// Holds the frame and the steps' results.
  Pool tables_;
  /// See PlanResources.
  Pool pool_;
  Blocks blocks_;
  Clearing clearing_;
  Arena memory_;
  Reservation reservation_;
  Stages* stages_ = nullptr;

  bool is_reserving_ = false;
  bool has_lifetimes_ = false;
  bool is_made_ = false;
};

}  // namespace sennet::runtime

#pragma once

#include "plan/placement.h"

// Everything that follows from the shapes of the inputs, worked out once so that a run need not. Each step of the
// planner is a function that reads the results before it and fills its own:
//
//   Blocks      where branches and loops begin and end
//   Shapes      each value's shape, what is known ahead, and which layers can run
//   Clearing    what a run could read without having written it
//   Lifetimes   when each value is needed
//   Aliases     which values lie inside others
//   Bands       which layers take large images a few rows at a time
//   Tasks       each layer's phases
//   Placement   where everything lies in the arena
//
// The Plan owns the results and the memory, calls the steps, and enters their decisions in the frame that layers see.
namespace sennet::runtime {

class Plan {
 public:
  /// `source_heap` and `kernels` must outlive it. A run may use up to `most_threads`.
  Plan(const Asset& source, Heap& source_heap, const kernels::Kernels& kernels, int most_threads, int64_t max_work);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan();

  /// Allocates the tables that do not depend on shapes. After false, the plan may only be destroyed.
  bool initialize(std::span<const CustomLayer> custom_layers);
  /// The frame must hold each input's shape. With `reserving`, later plans for smaller batches will allocate nothing.
  /// After an error, the plan must be made again before a run.
  Status make(bool reserving);

  const Blocks& blocks() const { return blocks_; }
  const Shapes& shapes() const { return shapes_; }
  const Clearing& clearing() const { return clearing_; }
  const Lifetimes& lifetimes() const { return lifetimes_; }
  const Aliases& aliases() const { return aliases_; }
  const Bands& bands() const { return bands_; }
  const Tasks& tasks() const { return tasks_; }
  const Placement& placement() const { return placement_; }

  uint32_t layer_count() const { return layer_count_; }
  size_t bytes_of(ValueId value) const { return frame.bytes_of(value); }
  ValueId root_of(ValueId value) const { return aliases_.values[value].root; }

  /// The part that the last plan to succeed has used.
  size_t arena_bytes() const { return arena_bytes_; }
  std::span<const std::byte> arena() const { return {arena_.data(), arena_bytes_}; }
  /// Of a piece that the placement has, such as a root.
  std::byte* arena_address(uint32_t piece) const {
    return arena_.data() + static_cast<size_t>(placement_.offsets[piece]);
  }
  /// Null if the layer's task has none.
  std::byte* scratch_of(uint32_t layer) const {
    return tasks_.steps[layer].task.scratch_bytes > 0 ? arena_address(scratch_piece(asset, layer)) : nullptr;
  }
  const Locals& locals() const { return locals_; }
  /// Whether a byte lies where the plan keeps results, which the next run or prepare may overwrite or free.
  bool holds(const void* byte) const;

  /// Points a root and its aliases at new memory, or at none.
  void move_root(ValueId root, const void* memory);

  const Asset asset;
  const int threads;
  BandSizes band_sizes;

  // A run changes these too.
  Heap& heap;
  /// Of the prepare or the run that is under way.
  WorkLimit work;
  Evaluator evaluator;
  Frame frame;
  /// For each value, its memory while it is dynamic. It stays from plan to plan.
  PlanTable<Buffer> buffers;

 private:
  /// All steps but the placement.
  Status plan_layers();
  /// Makes the pool and the evaluator large enough for any smaller batch. The layers must then be planned again.
  bool reserve_for_smaller_batches();
  bool fit_arena(bool reserving);
  void enter_layouts();
  void enter_addresses();

  const uint32_t layer_count_;
  /// Holds the frame and the steps' results.
  Pool tables_;
  /// See PlanResources.
  Pool pool_;

  Blocks blocks_;
  Shapes shapes_;
  Clearing clearing_;
  Lifetimes lifetimes_;
  Aliases aliases_;
  Bands bands_;
  Tasks tasks_;
  Placement placement_;

  Buffer arena_;
  size_t arena_bytes_ = 0;
  Reservation reservation_;
  Locals locals_;
};

}  // namespace sennet::runtime

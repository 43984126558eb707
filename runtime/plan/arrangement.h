#pragma once

#include "plan/placement.h"

// What a run needs to know of a range of layers once their shapes are settled: their tasks, and where their values lie.
// A Plan has one for the whole model, and Stages has one for the stage that a run is in. Its owner finds the shapes and
// the lifetimes, and brings the memory. Each step between reads the results before it and fills its own:
//
//   Aliases     which values lie inside others
//   Bands       which layers take large images a few rows at a time
//   Tasks       each layer's phases
//   Placement   where everything lies in the arena
//
// The steps rest when the allowance is spent, and keep in their results where to go on.
namespace sennet::runtime {

class Arrangement {
 public:
  Arrangement(const Arrangement&) = delete;
  Arrangement& operator=(const Arrangement&) = delete;

  const Scope& scope() const { return shapes_.scope; }
  const Blocks& blocks() const { return *model_blocks_; }
  const Clearing& clearing() const { return *model_clearing_; }
  const Shapes& shapes() const { return shapes_; }
  const Lifetimes& lifetimes() const { return lifetimes_; }
  const Aliases& aliases() const { return aliases_; }
  const Bands& bands() const { return bands_; }
  const Tasks& tasks() const { return tasks_; }
  const Placement& placement() const { return placement_; }

  uint32_t layer_count() const { return layer_count_; }
  size_t bytes_of(ValueId value) const { return frame.bytes_of(value); }
  ValueId root_of(ValueId value) const { return aliases_.values[value].root; }

  /// The part that the last arrangement to be finished has used.
  std::span<const std::byte> arena() const { return arena_; }
  size_t arena_bytes() const { return arena_.size(); }
  /// Of a piece that the placement has, such as a root.
  std::byte* arena_address(uint32_t piece) const {
    return arena_.data() + static_cast<size_t>(placement_.offsets[piece]);
  }
  /// Null if the layer's task has none.
  std::byte* scratch_of(uint32_t layer) const {
    return tasks_.steps[layer].task.scratch_bytes > 0 ? arena_address(scratch_piece(asset, layer)) : nullptr;
  }
  const Locals& locals() const { return locals_; }

  /// Points a root and its aliases at new memory, or at none.
  void move_root(ValueId root, const void* memory);

  const Asset asset;
  const int threads;
  BandSizes band_sizes;
  /// A run changes it too. A plan and its stages share the tables.
  Frame frame;

 protected:
  Arrangement(const Asset& source, int most_threads)
      : asset(source), threads(most_threads), layer_count_(runtime::layer_count(source)) {}
  ~Arrangement() = default;

  /// The tables whose sizes do not depend on shapes. `blocks` and `clearing` are the whole model's, and must last.
  bool allocate(Pool& tables, const Blocks& blocks, const Clearing& clearing);
  /// Call it when the shapes and the lifetimes are new.
  void start_arranging() { next_step_ = NextStep::aliases; }
  /// Takes the steps that the allowance covers. `reservation` is for go_on_placing.
  Status go_on_arranging(PlanResources resources, const Reservation* reservation);
  bool is_arranged() const { return next_step_ == NextStep::none; }
  /// Once it is arranged, gives the values their addresses. `memory` holds the placement's bytes.
  void move_into(std::byte* memory);

  Shapes shapes_;
  Lifetimes lifetimes_;
  Aliases aliases_;
  Bands bands_;
  Tasks tasks_;
  Placement placement_;

 private:
  enum class NextStep : uint8_t { aliases, bands, tasks, pieces, placement, none };

  Status take_step(PlanResources resources, const Reservation* reservation);
  void enter_pitches();

  const uint32_t layer_count_;
  const Blocks* model_blocks_ = nullptr;
  const Clearing* model_clearing_ = nullptr;
  NextStep next_step_ = NextStep::none;
  std::span<std::byte> arena_;
  Locals locals_;
};

}  // namespace sennet::runtime

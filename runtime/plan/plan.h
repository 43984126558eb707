#pragma once

#include "asset/asset.h"
#include "evaluate/evaluator.h"
#include "plan/placement.h"

namespace sennet::runtime {

/// What the plan knows of a value, beside its Operand.
struct Slot {
  enum Kind : uint8_t {
    undefined,
    known,    ///< Its elements are at hand before a run.
    planned,  ///< Its shape is.
    dynamic,  ///< Its shape depends on data, so it lives in `buffer`.
  };
  Kind kind = undefined;
  /// It follows from constants and shapes alone, though it may be too large to evaluate.
  bool from_shapes = false;
  /// A variable that gets several shapes.
  bool changes_shape = false;
  /// Something reads it that cannot skip between rows.
  bool must_be_dense = false;
  /// Other layers write parts of it.
  bool has_parts = false;
  /// It lies in the arena, and not in the asset or the caller's memory.
  bool in_arena = false;
  /// It is an output of the model.
  bool is_output = false;
  /// A run may read it without having written all of it, so the run clears it first.
  bool starts_cleared = false;
  /// For a root: the output that fills it, or -1.
  int32_t holds_output = -1;

  /// It lies `offset` bytes into `root`, which may be itself. `next_alias` links all that share a root.
  ValueId root = kAbsent, next_alias = kAbsent;
  size_t offset = 0;
  /// The layers that need it. For a root, that need any of its aliases.
  uint32_t writer = 0, first = 0, last = 0;
  /// Of the first layer to write it in a run: where the innermost branch or loop around that layer ends, which is 0 if
  /// there is no such layer, and where the outermost begins.
  uint32_t block_end = 0, outermost_block = 0;
  /// The next value that the same step clears.
  ValueId next_cleared = kAbsent;
  size_t arena_offset = 0;
  Buffer buffer;
};

/// What a run does at a layer.
struct Step {
  enum Mode : uint8_t {
    skip,
    planned,
    dynamic,  ///< Prepared each time that it is reached.
    control,
    fails,  ///< Prepare found an error in a branch that may never be taken.
  };
  Mode mode = skip;
  bool is_view = false;
  /// It fills only the start of output 0, and something may read the rest.
  bool clears_its_room = false;
  /// The first of the values to clear before it runs.
  ValueId first_cleared = kAbsent;
  /// If to Else to EndIf, and Loop and EndLoop to each other.
  uint32_t partner = 0;
  /// The first layer from here on that is not skipped.
  uint32_t next_active = 0;
  Task task;
  const char* failure = nullptr;
  int64_t work_before = 0;
  int64_t live_bytes = 0;
};

/// Everything that follows from the input shapes: the other shapes, what is evaluated ahead, which values share
/// memory, where they lie, and each layer's phases.
class Plan {
 public:
  Plan(const Asset& source, Heap& source_heap, const kernels::Kernels& kernels, int threads, int64_t max_work);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan();

  /// Allocates the tables that do not depend on shapes.
  bool initialize(std::span<const CustomLayer> custom_layers);
  /// The frame must hold each input's shape. With `reserving`, later plans for smaller batches will fit in its memory.
  Status make(bool reserving);
  /// Points a root and its aliases at new memory.
  void move_root(ValueId root, const void* memory) const;
  std::byte* arena_address(ValueId root) const { return arena_.data() + slots[root].arena_offset; }
  size_t bytes_of(ValueId value) const {
    return byte_size(frame.operands[value].type, frame.operands[value].shape.count());
  }
  /// Whether a byte lies where the plan keeps results, which the next run or prepare may overwrite or free.
  bool holds(const void* byte) const;
  uint32_t layer_count() const { return static_cast<uint32_t>(steps.size() - 1); }

  const Asset asset;
  Heap& heap;
  /// Of the prepare or the run that is under way.
  WorkLimit work;
  Evaluator evaluator;
  Frame frame;
  std::span<Slot> slots;
  /// One for each layer, and one for the end.
  std::span<Step> steps;
  Locals locals;
  size_t arena_bytes = 0;
  /// Whether a run repays waking other threads.
  bool is_worth_threads = false;
  bool has_dynamic_values = false;

 private:
  friend class ShapePass;
  friend class AliasPass;

  Status infer_shapes();
  void find_values_to_clear();
  void share_memory();
  Status prepare_layers();
  Status place(bool reserving);
  size_t collect_intervals();

  int threads_;
  Pool tables_, pool_;
  Buffer arena_;
  Interval* intervals_ = nullptr;
  uint32_t* workspace_ = nullptr;
  /// The offset of each value, then of each layer's scratch, in the reserved plan.
  uint64_t* reserved_offsets_ = nullptr;
  /// Layers that a smaller batch might let prepare evaluate.
  size_t nearly_known_ = 0;
};

/// A phase is shared between threads only if it outweighs handing it over.
inline bool is_worth_sharing(const Phase& phase) { return phase.tiles > 1 && phase.work >= (1 << 18) / phase.tiles; }

}  // namespace sennet::runtime

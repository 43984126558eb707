#pragma once

#include "evaluate/evaluator.h"
#include "plan/blocks.h"

// The planner's first step: how much can be known before a run. It follows the shapes of the inputs through the layers,
// computes small tensors that follow from shapes and constants, and picks the branch of each If whose condition it
// knows. Whatever it leaves to a run reads only values that are defined by then.
namespace sennet::runtime {

enum class ValueKind : uint8_t {
  undefined,  ///< No layer that can run writes it.
  known,      ///< Its elements are at hand before a run.
  planned,    ///< Its shape is.
  dynamic,    ///< Its shape depends on data, so it lives in a buffer of its own.
};

/// What a run does at a layer.
enum class Mode : uint8_t {
  skip,
  planned,  ///< Runs the task that the plan has for it.
  banded,   ///< Runs the strips of the chain that starts here. The chain's other layers are skipped.
  dynamic,  ///< Prepares it each time that it is reached.
  control,  ///< Follows a marker of a branch or a loop.
  fails,    ///< Reports an error that prepare found in a block that may never be entered.
};

struct Shapes {
  struct OfValue {
    ValueKind kind = ValueKind::undefined;
    /// It follows from constants and shapes alone, though it may be too large to evaluate.
    bool follows_from_shapes = false;
    /// A variable that gets several shapes.
    bool changes_shape = false;
    /// A variable that is only another name for the result of a branch that prepare has picked.
    bool names_branch_result = false;
  };
  struct OfLayer {
    /// Later steps may find that a planned layer has nothing to do. Tasks has the last word.
    Mode mode = Mode::skip;
    /// Its output has the bytes of its first input.
    bool is_view = false;
    /// For Mode::fails.
    const char* failure = nullptr;

    bool may_run() const { return mode != Mode::skip && mode != Mode::fails; }
  };

  PlanTable<OfValue> values;
  PlanTable<OfLayer> layers;
  bool has_dynamic_values = false;
  /// Layers that a smaller batch might let prepare evaluate.
  size_t nearly_known_layers = 0;

  bool allocate(Pool& pool, const Asset& asset) {
    return values.allocate(pool, asset.values().size()) && layers.allocate(pool, asset.layers().size());
  }
};

/// What the steps that call on layers spend.
struct PlanResources {
  const Heap& heap;
  WorkLimit& work;
  /// Holds what lasts until the next prepare: known elements, messages and phases.
  Pool& pool;
  Evaluator& evaluator;
};

/// The frame must hold the constants and the shape of each input, and is the other half of the result: it gets every
/// shape, with dense rows, and the address of each known or dynamic value. Resets the pool.
Status infer_shapes(const Asset& asset, const Blocks& blocks, const PlanTable<Buffer>& dynamic_buffers,
                    PlanResources resources, Frame& frame, Shapes& result);

}  // namespace sennet::runtime

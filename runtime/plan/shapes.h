#pragma once

#include "evaluate/evaluator.h"
#include "plan/allowance.h"
#include "plan/blocks.h"

// The planner's first step: how much can be known before a run. It follows the shapes of the inputs through the layers,
// computes small tensors that follow from shapes and constants, and picks the branch of each If whose condition it
// knows. Whatever it leaves to a run reads only values that are defined by then.
namespace sennet::runtime {

enum class ValueKind : uint8_t {
  undefined,  ///< No layer that can run writes it.
  known,      ///< Its elements are at hand before a run.
  planned,    ///< Its shape is.
  dynamic,    ///< Its shape depends on data, so it is left to the run (stages.h).
};

/// What a run does at a layer.
enum class Mode : uint8_t {
  skip,
  planned,  ///< Runs the task that the plan has for it.
  banded,   ///< Runs the strips of the chain that starts here. The chain's other layers are skipped.
  /// Follows another arrangement. A plan leaves a layer whose sizes depend on data to a stage, and a stage leaves the
  /// others to the plan.
  delegated,
  dynamic,  ///< Prepares it each time that it is reached: its sizes depend on data, in a loop or for a variable.
  control,  ///< Follows a marker of a branch or a loop.
  fails,    ///< Reports an error that prepare found in a block that may never be entered.
};

/// The layers that an arrangement is for, and the ids among which their outputs lie. Neither end is included.
struct Scope {
  uint32_t first_layer = 0;
  uint32_t end_layer = 0;
  ValueId first_value = kAbsent;
  ValueId end_value = kAbsent;
  bool is_stage = false;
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

  Scope scope;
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
  Allowance& allowance;
};

/// The frame must hold the constants and the shape of each input, and is the other half of the result: it gets every
/// shape, with dense rows, and the address of each known value. Resets the pool.
Status infer_shapes(const Asset& asset, const Blocks& blocks, PlanResources resources, Frame& frame, Shapes& result);

/// Computes a layer's outputs now, into the pool. The frame must hold their shapes.
Status evaluate_ahead(const Layer& layer, PlanResources resources, Frame& frame);

}  // namespace sennet::runtime

#pragma once

#include "plan/shapes.h"

// A worker's memory holds what earlier layers and runs left there, and a forged asset could read it through a value
// that the run has not wholly written. This step finds such values, so that a run clears those and no others:
//
// - variables that are first written in a branch or a loop, or row by row;
// - results of a branch or a loop that are read outside it;
// - the room that NonZero and NonMaxSuppression leave unfilled, unless it is only ever cut to their count.
//
// An asset from the importer has only the first kind. Values whose sizes depend on data start each run empty instead.
namespace sennet::runtime {

struct Clearing {
  struct OfValue {
    /// A run clears it just before the layer `cleared_at`.
    bool is_cleared = false;
    /// Where the outermost block around `first_writer` begins, or that layer itself. A run comes there at most once.
    uint32_t cleared_at = 0;
    /// The next value that is cleared at the same layer.
    ValueId next_cleared = kAbsent;
    uint32_t first_writer = 0;
    /// The end of the innermost block around `first_writer`: from there on, a run may not have written it. 0 if no
    /// layer writes it.
    uint32_t written_until = 0;
  };
  struct OfLayer {
    /// The first of the values to clear before it runs.
    ValueId first_cleared = kAbsent;
    /// It fills only the start of its first output, and something may read the rest.
    bool clears_its_room = false;
  };

  PlanTable<OfValue> values;
  PlanTable<OfLayer> layers;

  bool allocate(Pool& pool, const Asset& asset) {
    return values.allocate(pool, asset.values().size()) && layers.allocate(pool, asset.layers().size());
  }
};

void find_values_to_clear(const Asset& asset, const Blocks& blocks, const Frame& frame, const Shapes& shapes,
                          Clearing& result);

}  // namespace sennet::runtime

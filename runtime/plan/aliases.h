#pragma once

#include "plan/lifetimes.h"

// Which values can lie inside another, which saves a copy or memory:
//
// - the inputs of a Concat, which their writers put straight into its output;
// - views and slices, whose layers then have nothing to do;
// - results that overwrite an input that nothing needs afterwards.
//
// The outermost value is the root. Only roots get memory, for as long as any of their aliases is needed. An alias that
// takes only some columns of its root is pitched: its rows lie further apart than their length.
namespace sennet::runtime {

struct Aliases {
  struct OfValue {
    /// It lies `offset` bytes into `root`, which may be itself.
    ValueId root = kAbsent;
    /// Links all that share a root, from the root on.
    ValueId next_alias = kAbsent;
    size_t offset = 0;

    // How layers find it there. Operand says what these mean.
    int64_t pitch = 0;
    ValueId part_of = kAbsent;
    uint32_t part_index = 0;

    // The rest is for roots.
    /// That of all its aliases together.
    Lifetime lifetime;
    /// The output of the model that fills it, so that the caller's memory can take its place.
    int32_t holds_output = Lifetimes::kNoOutput;
    /// Several layers write parts of it.
    bool has_parts = false;
    bool is_in_arena = false;
  };

  PlanTable<OfValue> values;
  /// For each layer: its output is in place without it.
  PlanTable<bool> is_needless;

  bool allocate(Pool& pool, const Asset& asset) {
    return values.allocate(pool, asset.values().size()) && is_needless.allocate(pool, asset.layers().size());
  }
};

/// The frame must be as infer_shapes has left it.
void find_aliases(const Asset& asset, const Frame& frame, const Shapes& shapes, const Clearing& clearing,
                  const Lifetimes& lifetimes, Aliases& result);

}  // namespace sennet::runtime

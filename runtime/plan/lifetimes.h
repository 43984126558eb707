#pragma once

#include "plan/clearing.h"

// When each value is needed, and what its users ask of its memory. Time is a layer's place in the list. That holds for
// branches as it stands, and for loops once a value that comes from before a loop is kept until the loop's end.
namespace sennet::runtime {

/// From one layer to another, both included. One past the last layer stands for the caller, who reads the outputs.
struct Lifetime {
  uint32_t first = 0;
  uint32_t last = 0;
};

struct Lifetimes {
  static constexpr int32_t kNoOutput = -1;

  struct OfValue {
    /// Means something only with `needs_memory`.
    Lifetime lifetime;
    /// Of a variable, the last one.
    uint32_t writer = 0;
    /// Which output of the model it is.
    int32_t output = kNoOutput;
    /// Layers write it at a planned shape. Other values lie in the asset, the caller's memory, the pool or a buffer.
    bool needs_memory = false;
    /// Something reads it that cannot skip between rows.
    bool must_be_dense = false;
  };

  PlanTable<OfValue> values;

  bool allocate(Pool& pool, const Asset& asset) { return values.allocate(pool, asset.values().size()); }
};

void find_lifetimes(const Asset& asset, const Blocks& blocks, const Shapes& shapes, const Clearing& clearing,
                    Lifetimes& result);

}  // namespace sennet::runtime

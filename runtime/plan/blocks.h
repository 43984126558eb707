#pragma once

#include "asset/asset.h"
#include "plan/plan_table.h"

// Where each branch and loop begins and ends. No shape can change that, so it is found once for each worker.
namespace sennet::runtime {

struct Blocks {
  static constexpr uint32_t kNoLoop = UINT32_MAX;

  struct OfLayer {
    /// For markers. It leads from If to Else to EndIf, and from Loop and EndLoop to each other.
    uint32_t partner = 0;
    /// The Loop of the innermost loop around it. A loop's own markers stand outside it.
    uint32_t outer_loop = kNoLoop;
  };

  PlanTable<OfLayer> layers;

  bool allocate(Pool& pool, const Asset& asset) { return layers.allocate(pool, asset.layers().size()); }
};

void find_blocks(const Asset& asset, Blocks& result);

inline uint32_t layer_count(const Asset& asset) { return static_cast<uint32_t>(asset.layers().size()); }

/// Quicker than Asset::layer, where nothing else of the layer is needed.
inline LayerType type_of_layer(const Asset& asset, uint32_t index) {
  return static_cast<LayerType>(asset.layers()[index].type);
}

}  // namespace sennet::runtime

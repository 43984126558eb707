#include "plan/blocks.h"

#include "asset/nesting.h"

namespace sennet::runtime {

void find_blocks(const Asset& asset, Blocks& result) {
  NestingWalk walk;
  uint32_t loop = Blocks::kNoLoop;
  for (uint32_t index = 0; index < layer_count(asset); ++index) {
    const LayerType type = type_of_layer(asset, index);
    const NestingPlace place = walk.visit(index, type);
    if (closes_block(type)) result.layers[place.opener].partner = index;
    if (type == LayerType::EndLoop) {
      result.layers[index].partner = place.opener;
      loop = result.layers[place.opener].outer_loop;
    }
    result.layers[index].outer_loop = loop;
    if (type == LayerType::Loop) loop = index;
  }
  SENNET_ASSERT(walk.depth() == 0);
}

}  // namespace sennet::runtime

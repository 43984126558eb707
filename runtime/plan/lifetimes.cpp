#include "plan/lifetimes.h"

namespace sennet::runtime {
namespace {

/// Makes a lifetime reach the layer `index`, which lies in the loop that begins at `loop`.
void extend(Lifetime& lifetime, uint32_t index, uint32_t loop, const Blocks& blocks) {
  // What was made before a loop must survive all its iterations. So must the loop's own counter.
  uint32_t needed_until = index;
  for (; loop != Blocks::kNoLoop && loop >= lifetime.first; loop = blocks.layers[loop].outer_loop) {
    needed_until = blocks.layers[loop].partner;
  }
  lifetime.last = std::max(lifetime.last, needed_until);
}

/// Whether the layer can read this input from rows that lie further apart than their length.
bool reads_pitched(const Layer& layer, const LayerDef& def, size_t input) {
  if (!def.has(kReadsPitched)) return false;
  const bool is_program_operand = def.takes_program() && static_cast<int>(input) >= def.first_operand();
  return input == 0 || is_program_operand || layer.type == LayerType::Concat;
}

}  // namespace

void find_lifetimes(const Asset& asset, const Blocks& blocks, const Shapes& shapes, const Clearing& clearing,
                    Lifetimes& result) {
  result.values.reset();
  for (uint32_t index = 0; index < layer_count(asset); ++index) {
    const Layer layer = asset.layer(index);
    const LayerDef& def = definition(layer.type);
    const bool runs = shapes.layers[index].may_run();
    // A variable lives from its first assignment, even one that has nothing to do.
    if (!runs && !def.has(kAssigns)) continue;
    // A Loop reads its inputs and counts before each iteration.
    const uint32_t loop = layer.type == LayerType::Loop ? index : blocks.layers[index].outer_loop;

    for (size_t i = 0; runs && i < layer.inputs.size(); ++i) {
      Lifetimes::OfValue& input = result.values[layer.inputs[i]];
      extend(input.lifetime, index, loop, blocks);
      if (!reads_pitched(layer, def, i)) input.must_be_dense = true;
    }
    for (const ValueId value : layer.outputs) {
      if (shapes.values[value].kind != ValueKind::planned) continue;
      Lifetimes::OfValue& output = result.values[value];
      if (!output.needs_memory) {
        const Clearing::OfValue& cleared = clearing.values[value];
        output.lifetime.first = cleared.is_cleared ? std::min(index, cleared.cleared_at) : index;
        output.needs_memory = true;
      }
      output.writer = index;
      if (runs) extend(output.lifetime, index, loop, blocks);
    }
  }

  for (size_t i = 0; i < asset.outputs().size(); ++i) {
    Lifetimes::OfValue& output = result.values[asset.outputs()[i].value];
    output.lifetime.last = layer_count(asset);
    output.must_be_dense = true;
    output.output = static_cast<int32_t>(i);
  }
}

}  // namespace sennet::runtime

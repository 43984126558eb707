#include "layers/needs.h"

#include "core/message.h"

namespace sennet::runtime {
namespace {

const char* operation_name(Op op) {
#define SENNET_VALUE(name) Op::name,
#define SENNET_NAME(name) #name "\0"
  static constexpr Op kListed[] = {SENNET_OPERATIONS(SENNET_VALUE)};
  const Op* found = std::find(std::begin(kListed), std::end(kListed), op);
  SENNET_ASSERT(found != std::end(kListed));
  return name_at(SENNET_OPERATIONS(SENNET_NAME), static_cast<int>(found - kListed));
#undef SENNET_NAME
#undef SENNET_VALUE
}

}  // namespace

void Needs::add_gemm() {
  add(Kernel::gemm_float32);
  const DataType weights = types_.of(layer.inputs[ProductInput::kWeights]);
  if (weights == DataType::float16) add(Kernel::gemm_float16);
  if (weights == DataType::int8) add(Kernel::gemm_int8);
}

void add_needs(const Layer& layer, TypeLookup types, NeededParts& parts) {
  parts.slots[slot_of(layer.type)] = true;
  Needs needs(layer, types, parts);
  needs.add({Op::copy});
  for (const Instruction& step : layer.program) needs.add({step.op});
  const LayerDef& def = definition(layer.type);
  if (def.needs) def.needs(needs);
}

PartName part_name(int slot) {
  SENNET_ASSERT(slot >= kernels::kFirstLayerSlot && slot < kernels::kPartSlots);
  if (slot == kernels::kStagePlannerSlot) return {"planner", "stages"};
  if (slot >= kernels::kFirstOperationSlot) {
    return {"operation", operation_name(static_cast<Op>(slot - kernels::kFirstOperationSlot))};
  }
  if (slot >= kernels::kFirstKernelSlot) {
#define SENNET_NAME(name, type) #name "\0"
    return {"kernel", name_at(SENNET_OPTIONAL_KERNELS(SENNET_NAME), slot - kernels::kFirstKernelSlot)};
#undef SENNET_NAME
  }
  return {"layer", layer_name(static_cast<LayerType>(slot - kernels::kFirstLayerSlot))};
}

Status check_linked(int slot) {
  if (links_all_parts() || kernels::sennet_linked_parts[slot]) return {};
  const PartName part = part_name(slot);
  return error(ErrorCode::unsupported,
               "this program was linked without the {} {}; add the asset to its sennet_add_model or `sennet parts`",
               part.kind, part.name);
}

Status check_needs_are_linked(const Layer& layer, TypeLookup types) {
  if (links_all_parts()) return {};
  NeededParts needed;
  add_needs(layer, types, needed);
  for (int slot = 0; slot < kernels::kPartSlots; ++slot) {
    if (needed.slots[slot] && !kernels::sennet_linked_parts[slot]) return check_linked(slot);
  }
  return {};
}

}  // namespace sennet::runtime

#include "layers/needs.h"
#include "plan/stages.h"

// The table of parts for a program that brings none of its own (see kernels/parts.h). Define nothing else here: the
// linker would take this file for it, and find the table twice.
namespace sennet::kernels {
namespace {

constexpr KernelLookup kWholeSets = {.find = compiled_kernels,
                                     .is_whole = true,
                                     .band_planner = &runtime::sennet_part_planner_bands,
                                     .stage_planner = &runtime::sennet_part_planner_stages};

}  // namespace

#define SENNET_ADDRESS(name) &runtime::sennet_part_layer_##name,
constinit const void* const sennet_linked_parts[kPartSlots] = {&kWholeSets, SENNET_LAYER_TYPES(SENNET_ADDRESS)};
#undef SENNET_ADDRESS

}  // namespace sennet::kernels

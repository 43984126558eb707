// sennet_needs_test ASSET...: runs each asset with a table of parts that holds only what its layers say they need, so a
// layer that forgets a kernel crashes here. Without any one of those parts, the asset must be refused by name.

// The library takes the table for a constant. This program defines it as a variable, so it must not see that
// declaration.
#define sennet_linked_parts sennet_constant_parts
#include "layers/needs.h"
#include "asset/asset.h"
#include "plan/stages.h"
#undef sennet_linked_parts

#include <cstdio>
#include <string>

#include "../../host.h"
#include "../../recording.h"

extern "C" {
const void* sennet_linked_parts[sennet::kernels::kPartSlots];
}

namespace sennet::test {
namespace {

using namespace kernels;
using namespace runtime;

/// The least that suits every frozen asset.
constexpr int64_t kFreeSize = 3;

constexpr KernelLookup kWholeSets = {
    .find = compiled_kernels, .is_whole = true, .stage_planner = &sennet_part_planner_stages};

void link_everything() {
  sennet_linked_parts[kKernelLookupSlot] = &kWholeSets;
  sennet_linked_parts[kStagePlannerSlot] = &sennet_part_planner_stages;
#define SENNET_LINK_LAYER(name) sennet_linked_parts[slot_of(LayerType::name)] = &sennet_part_layer_##name;
#define SENNET_LINK_KERNEL(name, type) sennet_linked_parts[slot_of(Kernel::name)] = &sennet_part_kernel_##name;
#define SENNET_LINK_OPERATION(name) sennet_linked_parts[slot_of(Op::name)] = &sennet_part_operation_##name;
  SENNET_LAYER_TYPES(SENNET_LINK_LAYER)
  SENNET_OPTIONAL_KERNELS(SENNET_LINK_KERNEL)
  SENNET_OPERATIONS(SENNET_LINK_OPERATION)
}

void link_only(const NeededParts& needed) {
  link_everything();
  for (int slot = 0; slot < kPartSlots; ++slot) {
    if (!needed.slots[slot]) sennet_linked_parts[slot] = nullptr;
  }
  sennet_linked_parts[kKernelLookupSlot] = &sennet_part_kernel_lookup;
}

/// Made up. Where a size is free, it is `free_size` and the inputs hold zeros.
std::vector<Input> inputs_for(const Model& model, int64_t free_size) {
  std::vector<Input> zeros;
  bool has_free_size = false;
  for (int i = 0; i < model.input_count(); ++i) {
    const TensorInfo info = model.input(i);
    Shape shape;
    for (int axis = 0; axis < info.shape.rank(); ++axis) {
      has_free_size |= info.shape[axis] < 0;
      shape.push_back(info.shape[axis] < 0 ? free_size : info.shape[axis]);
    }
    zeros.push_back({info.type, shape, Bytes(byte_size(info.type, shape.count()))});
  }
  return has_free_size ? zeros : inputs_of_case("", model);
}

/// The results of each kernel set. An asset that cannot run on made-up inputs must at least fail alike.
std::string outcome(const Bytes& bytes, int& runs) {
  const Result<Model> model = Model::copy(bytes, {kHostAllocator});
  if (!model) return model.status().message();
  std::string text;
  for (const Isa isa : available_sets()) {
    Result<Worker> worker = Worker::create(*model, {.allocator = kHostAllocator, .isa = isa});
    if (!worker) return worker.status().message();
    const Result<uint64_t> hash = hash_of_results(*worker, *model, inputs_for(*model, kFreeSize));
    if (!hash) return hash.status().message();
    text += std::to_string(worker->arithmetic_version()) + ':' + std::to_string(*hash) + ' ';
  }
  ++runs;
  return text;
}

bool refuses_without(const Bytes& bytes, NeededParts needed, int slot) {
  needed.slots[slot] = false;
  link_only(needed);
  const PartName part = part_name(slot);
  const std::string wanted = std::string("without the ") + part.kind + ' ' + part.name + ';';
  const Result<Model> model = Model::copy(bytes, {kHostAllocator});
  if (!model && std::string(model.status().message()).find(wanted) != std::string::npos) return true;
  std::printf("  not refused %s\n", wanted.c_str());
  return false;
}

/// Notes the layers that ran in `covered`.
bool check_asset(const char* path, NeededParts& covered) {
  std::printf("%s\n", path);
  std::fflush(stdout);  // The next thing may be a crash.
  link_everything();
  const Bytes bytes = read_bytes(path);
  const Result<Model> model = Model::copy(bytes, {kHostAllocator});
  if (!model) return false;
  NeededParts needed;
  add_needs(Asset(model->bytes()), needed);

  int runs = 0;
  const std::string expected = outcome(bytes, runs);
  if (runs == 0) std::printf("  does not run: %s\n", expected.c_str());
  link_only(needed);
  bool passes = outcome(bytes, runs) == expected;
  if (!passes) std::puts("  the results differ");
  for (int slot = 0; slot < kPartSlots; ++slot) {
    // Only a prepare can tell whether a size depends on data, so that part is not missed before.
    if (!needed.slots[slot] || slot == kStagePlannerSlot) continue;
    passes &= refuses_without(bytes, needed, slot);
    covered.slots[slot] |= runs > 0;
  }
  return passes;
}

/// Custom runs only the host's code.
bool covers_all_layers(const NeededParts& covered) {
  bool passes = true;
  for (int index = 0; index < static_cast<int>(LayerType::count); ++index) {
    const auto type = static_cast<LayerType>(index);
    if (type == LayerType::Custom || covered.slots[slot_of(type)]) continue;
    std::printf("No asset ran the layer %s\n", layer_name(type));
    passes = false;
  }
  return passes;
}

/// No asset speaks for textures, so their kernels must be there without any part.
bool texture_kernels_stay() {
  link_only({});
  for (int index = 0; index <= static_cast<int>(KernelSet::neon_unfused); ++index) {
    const Kernels* whole = compiled_kernels(static_cast<KernelSet>(index));
    const Kernels* listed = sennet_part_kernel_lookup.find(static_cast<KernelSet>(index));
    if (!whole && !listed) continue;
    if (!whole || !listed || listed->pixels != whole->pixels || listed->transpose != whole->transpose) return false;
  }
  return true;
}

}  // namespace
}  // namespace sennet::test

int main(int count, char** arguments) {
  using namespace sennet::test;
  sennet::runtime::NeededParts covered;
  bool passes = texture_kernels_stay();
  for (int i = 1; i < count; ++i) passes &= check_asset(arguments[i], covered);
  passes &= covers_all_layers(covered);
  std::puts(passes ? "passed" : "FAILED");
  return passes ? 0 : 1;
}

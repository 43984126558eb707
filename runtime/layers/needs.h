#pragma once

#include <initializer_list>

#include "kernels/parts.h"
#include "layers/layer.h"

// Which parts of the library a layer needs (see kernels/parts.h). The tool writes a game's table from this, and loading
// holds each asset against the table with the same code. So a table from another release can refuse, but not crash.
namespace sennet::runtime {

using kernels::Kernel;

extern "C" {
#define SENNET_DECLARE(name) extern const LayerDef* const sennet_part_layer_##name;
SENNET_LAYER_TYPES(SENNET_DECLARE)
#undef SENNET_DECLARE
}

constexpr int slot_of(LayerType type) { return kernels::kFirstLayerSlot + static_cast<int>(type); }
static_assert(slot_of(LayerType::count) <= kernels::kFirstKernelSlot);

/// Whether the program has the library's own table.
inline bool links_all_parts() { return kernels::linked_kernel_lookup().is_whole; }

/// Whether each slot of the table is needed.
struct NeededParts {
  bool slots[kernels::kPartSlots] = {};
};

/// What a LayerDef's `needs` speaks to. In doubt, name a part: one too many costs a kilobyte, and one too few crashes.
class Needs {
 public:
  Needs(const Layer& subject, TypeLookup types, NeededParts& parts) : layer(subject), types_(types), parts_(parts) {}

  void add(Kernel kernel) { parts_.slots[kernels::slot_of(kernel)] = true; }
  void add(std::initializer_list<Op> operations) {
    for (const Op op : operations) parts_.slots[kernels::slot_of(op)] = true;
  }
  /// The matrix product, for floats and for the type of the layer's second input.
  void add_gemm();

  DataType type(int input) const { return types_.of(layer.inputs[input]); }

  const Layer& layer;

 private:
  TypeLookup types_;
  NeededParts& parts_;
};

/// Of a layer that passed check_layer.
void add_needs(const Layer& layer, TypeLookup types, NeededParts& parts);

/// The part's C symbol is sennet_part_KIND_NAME.
struct PartName {
  const char* kind;
  const char* name;
};

/// Of a slot that a layer can need.
PartName part_name(int slot);

/// These name a part that the program lacks.
Status check_linked(int slot);
Status check_needs_are_linked(const Layer& layer, TypeLookup types);

}  // namespace sennet::runtime

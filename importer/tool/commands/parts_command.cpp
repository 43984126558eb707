// `sennet parts`: writes the table of parts (see kernels/parts.h) for a program that loads only the given assets.
// The source holds Sennet's own names, and nothing of an asset's.
#include <algorithm>
#include <array>
#include <ostream>
#include <string>

#include "asset/asset.h"
#include "layers/needs.h"
#include "tool/commands/commands.h"
#include "tool/failure.h"
#include "tool/files.h"
#include "tool/model_source.h"
#include "tool/text.h"

namespace sennet::tool {
namespace {

constexpr const char* kPartsOpening = R"(/* Written by sennet parts, as C and C++.
   Compile it into the program itself, link the static runtime, and let the linker drop unused sections. */
#if defined(__GNUC__) && !defined(_WIN32)
#pragma GCC visibility push(hidden) /* Each plug-in has a table of its own. */
#endif
#ifdef __cplusplus
extern "C" {
#endif

)";

constexpr const char* kPartsClosing = R"(
#ifdef __cplusplus
}
#endif
#if defined(__GNUC__) && !defined(_WIN32)
#pragma GCC visibility pop
#endif
)";

/// Only layers that slide a window make the images for which bands are worth their code.
bool wants_bands(const runtime::NeededParts& needed) {
  using enum runtime::LayerType;
  return std::ranges::any_of(std::array{Conv, Pool, QuantizedConv, QuantizedPool},
                             [&](runtime::LayerType type) { return needed.slots[slot_of(type)]; });
}

std::string parts_source(const runtime::NeededParts& needed) {
  static_assert(kernels::kKernelLookupSlot == 0);
  std::string declarations = "extern const char sennet_part_kernel_lookup[];\n";
  std::string slots = "  sennet_part_kernel_lookup,";
  // An array has no named slots in C++, so those between two parts are spelled out.
  std::string gap;
  for (int slot = kernels::kFirstLayerSlot; slot < kernels::kPartSlots; ++slot) {
    const bool is_planner = slot == kernels::kBandPlannerSlot;
    if (is_planner ? !wants_bands(needed) : !needed.slots[slot]) {
      gap += " 0,";
      continue;
    }
    const runtime::PartName part = is_planner ? runtime::PartName{"planner", "bands"} : runtime::part_name(slot);
    const std::string symbol = std::string("sennet_part_") + part.kind + '_' + part.name;
    declarations += "extern const char " + symbol + "[];\n";
    slots += gap + "\n  " + symbol + ',';
    gap.clear();
  }
  const std::string table = "const void* const sennet_linked_parts[" + std::to_string(kernels::kPartSlots) + ']';
  return kPartsOpening + declarations + "\nextern " + table + ";\n" + table + " = {\n" + slots + "\n};\n" +
         kPartsClosing;
}

}  // namespace

int parts_command(const Arguments& arguments, const Console& console) {
  runtime::NeededParts needed;
  for (const std::string& path : arguments.cases) {
    const ModelSource source(path, {});
    source.refuse_to_replace(arguments.output, "-o");
    if (!source.is_asset()) throw Failure(path + ": expected a .sennet asset, since import flags change what it needs");
    const Model model = source.open(console);
    runtime::add_needs(runtime::Asset(model.bytes()), needed);
  }
  write_file(arguments.output, parts_source(needed));
  return kExitDone;
}

}  // namespace sennet::tool

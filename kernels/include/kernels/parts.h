#pragma once

#include "kernels/kernels.h"

// A program reaches its layers, kernels and element-wise operations only through one table of parts. The library's own
// table holds everything, and is alone in its archive member. A game may define the table itself, with the source that
// `sennet parts` writes. The linker then never takes that member, and drops all that the game's table does not name.
//
// That source includes nothing and knows no kernel set: a part is a C symbol, which stands for all sets of the build.
namespace sennet::kernels {

// The kernels that can be left out, with their types. Games keep tables that count on this order: append only.
// clang-format off
#define SENNET_OPTIONAL_KERNELS(X)                                                                                   \
  X(gemm_float32, void(const Gemm&)) X(gemm_float16, void(const Gemm&)) X(gemm_int8, void(const Gemm&))              \
  X(dot, void(const Gemm&)) X(depthwise, void(const Depthwise&)) X(pool, void(const Pool&))                          \
  X(blend, void(const Blend&)) X(reduce, void(const Reduce&))                                                        \
  X(winograd_input, void(const WinogradInput&)) X(winograd_output, void(const WinogradOutput&))                      \
  X(winograd_weights, void(const WinogradWeights&))                                                                  \
  X(byte_gemm, void(const ByteGemm&)) X(byte_depthwise, void(const ByteDepthwise&))                                  \
  X(byte_pool, void(const BytePool&)) X(interleave, void(const Interleave&))                                         \
  X(requantize, void(const Requantize&)) X(scale_sums, void(const ScaleSums&))                                       \
  X(quantize, void(const Quantize&)) X(dequantize, void(const Dequantize&)) X(find_range, void(const FindRange&))    \
  X(thin_product, void(const ThinProduct&)) X(weigh, void(const Weigh&)) X(cell, void(const Cell&))                  \
  X(gemm_across_rows, void(const Gemm&))                                                                             \
  X(block_product, void(const BlockProduct&)) X(round_blocks, void(const BlockRounding&))                            \
  X(rounded_block_product, void(const RoundedBlockProduct&))                                                         \
  X(convert, void(const Convert&)) X(combine, void(const CombineElements&)) X(fold, void(const Fold&))               \
  X(find_leaders, void(const FindLeaders&)) X(list_below, void(const ListBelow&))                                    \
  X(find_overlap, void(const FindOverlap&)) X(accumulate, void(const Accumulate&))                                   \
  X(eliminate, void(const Eliminate&)) X(fft_pass, void(const FftPass&)) X(softmax_rows, void(const SoftmaxRows&))
// clang-format on

enum class Kernel : uint8_t {
#define SENNET_ENUMERATE(name, type) name,
  SENNET_OPTIONAL_KERNELS(SENNET_ENUMERATE)
#undef SENNET_ENUMERATE
};

/// Where each kind of part starts in the table. Each has room to grow, so that a table outlives a release.
inline constexpr int kKernelLookupSlot = 0;
inline constexpr int kFirstLayerSlot = 1;
inline constexpr int kFirstKernelSlot = 96;
inline constexpr int kFirstOperationSlot = 160;
inline constexpr int kPartSlots = kFirstOperationSlot + 200;
/// A program without this part runs every layer on whole images, with the same results.
inline constexpr int kBandPlannerSlot = kFirstOperationSlot + 199;
/// For sizes that depend on data.
inline constexpr int kStagePlannerSlot = kBandPlannerSlot - 1;

constexpr int slot_of(Kernel kernel) { return kFirstKernelSlot + static_cast<int>(kernel); }
constexpr int slot_of(Op op) { return kFirstOperationSlot + static_cast<int>(op); }
static_assert(slot_of(Op::end_of_ternary) <= kStagePlannerSlot);
#define SENNET_CHECK(name, type) static_assert(slot_of(Kernel::name) < kFirstOperationSlot);
SENNET_OPTIONAL_KERNELS(SENNET_CHECK)
#undef SENNET_CHECK

/// The matrix product for such weights.
constexpr Kernel gemm_for(WeightType type) {
  if (type == WeightType::float32) return Kernel::gemm_float32;
  return type == WeightType::float16 ? Kernel::gemm_float16 : Kernel::gemm_int8;
}

/// The part in kKernelLookupSlot.
struct KernelLookup {
  /// As compiled_kernels.
  const Kernels* (*find)(KernelSet set);
  /// Whether this is the library's own table. Its sets call their kernels directly, so those need no slots.
  bool is_whole;
  /// The library's own table has these here, and not in their slots.
  const void* band_planner = nullptr;
  const void* stage_planner = nullptr;
};

/// A kernel or an operation, by KernelSet.
template <class Function>
struct KernelPart {
  Function* in_set[static_cast<int>(KernelSet::neon_unfused) + 1];
};

extern "C" {
/// Null where a part is left out.
extern const void* const sennet_linked_parts[kPartSlots];

/// For a game's table. Its sets find each kernel and operation in its slot.
extern const KernelLookup sennet_part_kernel_lookup;
#define SENNET_DECLARE(name, type) extern const KernelPart<type> sennet_part_kernel_##name;
SENNET_OPTIONAL_KERNELS(SENNET_DECLARE)
#undef SENNET_DECLARE
#define SENNET_DECLARE(name) extern const KernelPart<void(const Map&)> sennet_part_operation_##name;
SENNET_OPERATIONS(SENNET_DECLARE)
#undef SENNET_DECLARE
}

inline const KernelLookup& linked_kernel_lookup() {
  return *static_cast<const KernelLookup*>(sennet_linked_parts[kKernelLookupSlot]);
}

}  // namespace sennet::kernels

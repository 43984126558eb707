#include <type_traits>

#include "kernels/parts.h"
#include "kernels/shuffles.h"
#include "platform/assert.h"

// The kernel sets of this build, in two forms: whole, and as parts that a game's table may name (see parts.h).
namespace sennet::kernels {

// Each of these gives its first argument if the set is compiled, and else its second. A universal binary names the sets
// of both its processors.
#if defined(SENNET_HAS_SSE4_2) && !defined(__aarch64__)
#define SENNET_IF_SSE4_2(present, absent) present
#else
#define SENNET_IF_SSE4_2(present, absent) absent
#endif
#if defined(SENNET_HAS_AVX2) && !defined(__aarch64__)
#define SENNET_IF_AVX2(present, absent) present
#else
#define SENNET_IF_AVX2(present, absent) absent
#endif
#if defined(SENNET_HAS_AVX512) && !defined(__aarch64__)
#define SENNET_IF_AVX512(present, absent) present
#else
#define SENNET_IF_AVX512(present, absent) absent
#endif
#if defined(SENNET_HAS_NEON) && !defined(__x86_64__)
#define SENNET_IF_NEON(present, absent) present
#else
#define SENNET_IF_NEON(present, absent) absent
#endif
#ifdef SENNET_HAS_WASM
#define SENNET_IF_WASM(present, absent) present
#else
#define SENNET_IF_WASM(present, absent) absent
#endif
#if defined(SENNET_HAS_NEON_UNFUSED) && !defined(__x86_64__)
#define SENNET_IF_NEON_UNFUSED(present, absent) present
#else
#define SENNET_IF_NEON_UNFUSED(present, absent) absent
#endif

// The address of `name` in each set, or null, in the order of KernelSet.
#define SENNET_IN_EACH_SET(name)                                                                   \
  {                                                                                                \
    SENNET_IF_SSE4_2(&sse4_2::name, nullptr), SENNET_IF_AVX2(&avx2::name, nullptr),                \
        SENNET_IF_AVX512(&avx512::name, nullptr), SENNET_IF_NEON(&neon::name, nullptr),            \
        SENNET_IF_WASM(&wasm::name, nullptr), SENNET_IF_NEON_UNFUSED(&neon_unfused::name, nullptr) \
  }

#define SENNET_DECLARE_KERNEL(name, type) std::type_identity_t<type> name;
#define SENNET_DECLARE_OPERATION(name) void map_##name(const Map& call);
#define SENNET_DECLARE_SET(set)                                             \
  namespace set {                                                           \
  SENNET_OPTIONAL_KERNELS(SENNET_DECLARE_KERNEL)                            \
  SENNET_OPERATIONS(SENNET_DECLARE_OPERATION)                               \
  void transpose(const float*, int64_t, float*, int64_t, int64_t, int64_t); \
  extern const ShuffleKernels kShuffleKernels;                              \
  extern const PixelKernels kPixelKernels;                                  \
  extern const Kernels kKernels;                                            \
  }

SENNET_DECLARE_SET(sse4_2)
SENNET_DECLARE_SET(avx2)
SENNET_DECLARE_SET(avx512)
SENNET_DECLARE_SET(neon)
SENNET_DECLARE_SET(wasm)
SENNET_DECLARE_SET(neon_unfused)

namespace {

template <KernelSet kSet, class... Arguments>
void call_slot(int slot, Arguments... arguments) {
  const auto* part = static_cast<const KernelPart<void(Arguments...)>*>(sennet_linked_parts[slot]);
  SENNET_ASSERT(part != nullptr);  // An asset that needs it was refused, unless a layer's `needs` forgets it.
  part->in_set[static_cast<int>(kSet)](arguments...);
}

template <KernelSet kSet, Kernel kKernel, class... Arguments>
void call_listed(Arguments... arguments) {
  call_slot<kSet, Arguments...>(slot_of(kKernel), arguments...);
}

template <KernelSet kSet>
void call_listed_gemm(const Gemm& call) {
  call_slot<kSet, const Gemm&>(slot_of(gemm_for(call.weight_type)), call);
}

template <KernelSet kSet>
void call_listed_map(const Map& call) {
  call_slot<kSet, const Map&>(slot_of(call.op), call);
}

/// Empty for a set that is not compiled. Textures need the transpose and the pixel kernels whatever the assets are, so
/// those are never left out.
template <KernelSet kSet>
consteval Kernels listed_set() {
  constexpr int kIndex = static_cast<int>(kSet);
  constexpr bool kIsCompiled[] = {SENNET_IF_SSE4_2(true, false), SENNET_IF_AVX2(true, false),
                                  SENNET_IF_AVX512(true, false), SENNET_IF_NEON(true, false),
                                  SENNET_IF_WASM(true, false),   SENNET_IF_NEON_UNFUSED(true, false)};
  constexpr decltype(Kernels::transpose) kTransposes[] = SENNET_IN_EACH_SET(transpose);
  constexpr const PixelKernels* kPixels[] = SENNET_IN_EACH_SET(kPixelKernels);
  if (!kIsCompiled[kIndex]) return {};
  return {
      .fuses_multiply_add = kSet == KernelSet::avx2 || kSet == KernelSet::avx512 || kSet == KernelSet::neon,
      .gemm = call_listed_gemm<kSet>,
      .dot = call_listed<kSet, Kernel::dot, const Gemm&>,
      .gemm_across_rows = call_listed<kSet, Kernel::gemm_across_rows, const Gemm&>,
      .depthwise = call_listed<kSet, Kernel::depthwise, const Depthwise&>,
      .pool = call_listed<kSet, Kernel::pool, const Pool&>,
      .blend = call_listed<kSet, Kernel::blend, const Blend&>,
      .map = call_listed_map<kSet>,
      .reduce = call_listed<kSet, Kernel::reduce, const Reduce&>,
      .softmax_rows = call_listed<kSet, Kernel::softmax_rows, const SoftmaxRows&>,
      .transpose = kTransposes[kIndex],
      .find_leaders = call_listed<kSet, Kernel::find_leaders, const FindLeaders&>,
      .list_below = call_listed<kSet, Kernel::list_below, const ListBelow&>,
      .find_overlap = call_listed<kSet, Kernel::find_overlap, const FindOverlap&>,
      .accumulate = call_listed<kSet, Kernel::accumulate, const Accumulate&>,
      .eliminate = call_listed<kSet, Kernel::eliminate, const Eliminate&>,
      .fft_pass = call_listed<kSet, Kernel::fft_pass, const FftPass&>,
      .winograd_input = call_listed<kSet, Kernel::winograd_input, const WinogradInput&>,
      .winograd_output = call_listed<kSet, Kernel::winograd_output, const WinogradOutput&>,
      .winograd_weights = call_listed<kSet, Kernel::winograd_weights, const WinogradWeights&>,
      .byte_gemm = call_listed<kSet, Kernel::byte_gemm, const ByteGemm&>,
      .byte_depthwise = call_listed<kSet, Kernel::byte_depthwise, const ByteDepthwise&>,
      .byte_pool = call_listed<kSet, Kernel::byte_pool, const BytePool&>,
      .interleave = call_listed<kSet, Kernel::interleave, const Interleave&>,
      .requantize = call_listed<kSet, Kernel::requantize, const Requantize&>,
      .scale_sums = call_listed<kSet, Kernel::scale_sums, const ScaleSums&>,
      .quantize = call_listed<kSet, Kernel::quantize, const Quantize&>,
      .dequantize = call_listed<kSet, Kernel::dequantize, const Dequantize&>,
      .find_range = call_listed<kSet, Kernel::find_range, const FindRange&>,
      .block_product = call_listed<kSet, Kernel::block_product, const BlockProduct&>,
      .round_blocks = call_listed<kSet, Kernel::round_blocks, const BlockRounding&>,
      .rounded_block_product = call_listed<kSet, Kernel::rounded_block_product, const RoundedBlockProduct&>,
      .convert = call_listed<kSet, Kernel::convert, const Convert&>,
      .combine = call_listed<kSet, Kernel::combine, const CombineElements&>,
      .fold = call_listed<kSet, Kernel::fold, const Fold&>,
      .pixels = kPixels[kIndex],
      .thin_product = call_listed<kSet, Kernel::thin_product, const ThinProduct&>,
      .weigh = call_listed<kSet, Kernel::weigh, const Weigh&>,
      .cell = call_listed<kSet, Kernel::cell, const Cell&>,
  };
}

const Kernels* listed_kernels(KernelSet set) {
  static constexpr Kernels kListedSets[] = {listed_set<KernelSet::sse4_2>(), listed_set<KernelSet::avx2>(),
                                            listed_set<KernelSet::avx512>(), listed_set<KernelSet::neon>(),
                                            listed_set<KernelSet::wasm>(),   listed_set<KernelSet::neon_unfused>()};
  const Kernels& listed = kListedSets[static_cast<int>(set)];
  return listed.gemm ? &listed : nullptr;
}

}  // namespace

const Kernels* compiled_kernels(KernelSet set) {
  static constexpr const Kernels* kWholeSets[] = SENNET_IN_EACH_SET(kKernels);
  return kWholeSets[static_cast<int>(set)];
}

const ShuffleKernels& shuffle_kernels() {
#define SENNET_OTHER_SET SENNET_IF_NEON(neon, SENNET_IF_NEON_UNFUSED(neon_unfused, wasm))
  return SENNET_IF_SSE4_2(sse4_2, SENNET_IF_AVX2(avx2, SENNET_IF_AVX512(avx512, SENNET_OTHER_SET)))::kShuffleKernels;
#undef SENNET_OTHER_SET
}

constinit const KernelLookup sennet_part_kernel_lookup = {.find = listed_kernels, .is_whole = false};

#define SENNET_DEFINE_KERNEL(name, type) \
  constinit const KernelPart<type> sennet_part_kernel_##name = {SENNET_IN_EACH_SET(name)};
SENNET_OPTIONAL_KERNELS(SENNET_DEFINE_KERNEL)

#define SENNET_DEFINE_OPERATION(name) \
  constinit const KernelPart<void(const Map&)> sennet_part_operation_##name = {SENNET_IN_EACH_SET(map_##name)};
SENNET_OPERATIONS(SENNET_DEFINE_OPERATION)

}  // namespace sennet::kernels

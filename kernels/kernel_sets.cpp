#include "kernels/kernels.h"

namespace sennet::kernels {

// clang-format off
namespace sse4_2 { extern const Kernels kKernels; }
namespace avx2 { extern const Kernels kKernels; }
namespace avx512 { extern const Kernels kKernels; }
namespace neon { extern const Kernels kKernels; }
namespace neon_unfused { extern const Kernels kKernels; }
namespace wasm { extern const Kernels kKernels; }
// clang-format on

const Kernels* compiled_kernels(KernelSet set) {
  // A universal binary names the sets of both its processors.
  switch (set) {
#if defined(SENNET_HAS_SSE4_2) && !defined(__aarch64__)
    case KernelSet::sse4_2: return &sse4_2::kKernels;
#endif
#if defined(SENNET_HAS_AVX2) && !defined(__aarch64__)
    case KernelSet::avx2: return &avx2::kKernels;
#endif
#if defined(SENNET_HAS_AVX512) && !defined(__aarch64__)
    case KernelSet::avx512: return &avx512::kKernels;
#endif
#if defined(SENNET_HAS_NEON) && !defined(__x86_64__)
    case KernelSet::neon: return &neon::kKernels;
#endif
#if defined(SENNET_HAS_NEON_UNFUSED) && !defined(__x86_64__)
    case KernelSet::neon_unfused: return &neon_unfused::kKernels;
#endif
#ifdef SENNET_HAS_WASM
    case KernelSet::wasm: return &wasm::kKernels;
#endif
    default: return nullptr;
  }
}

}  // namespace sennet::kernels

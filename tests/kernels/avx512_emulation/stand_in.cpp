#include "kernels/kernels.h"

// Linked ahead of the runtime, this makes whole models run on the emulated set wherever they would run on AVX2.
namespace sennet::kernels {
namespace avx512_emulated {
extern const Kernels kKernels;
}

const Kernels* compiled_kernels(KernelSet set) { return set == KernelSet::avx2 ? &avx512_emulated::kKernels : nullptr; }

}  // namespace sennet::kernels

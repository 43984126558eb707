#include "kernels/kernels.h"
#include "kernels/shuffles.h"

// Linked ahead of the runtime, this makes whole models run on the emulated set wherever they would run on AVX2.
namespace sennet::kernels {
namespace avx512_emulated {
extern const Kernels kKernels;
extern const ShuffleKernels kShuffleKernels;
}  // namespace avx512_emulated

const Kernels* compiled_kernels(KernelSet set) { return set == KernelSet::avx2 ? &avx512_emulated::kKernels : nullptr; }
const ShuffleKernels& shuffle_kernels() { return avx512_emulated::kShuffleKernels; }

}  // namespace sennet::kernels

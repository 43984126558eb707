#include "core/kernel_choice.h"

#include "platform/cpu.h"

namespace sennet {

runtime::KernelChoice runtime::choose_kernels(Isa wanted) {
  using kernels::KernelSet;
  const platform::CpuFeatures cpu = platform::cpu_features();
  const struct {
    Isa isa;
    KernelSet set;
    bool runs;
  } fastest_first[] = {
      {Isa::avx512, KernelSet::avx512, cpu.avx512}, {Isa::avx2, KernelSet::avx2, cpu.avx2_fma},
      {Isa::sse4_2, KernelSet::sse4_2, cpu.sse4_2}, {Isa::neon, KernelSet::neon, true},
      {Isa::wasm, KernelSet::wasm, true},           {Isa::neon_unfused, KernelSet::neon_unfused, true},
  };
  for (const auto& candidate : fastest_first) {
    const kernels::Kernels* table = candidate.runs ? kernels::compiled_kernels(candidate.set) : nullptr;
    if (!table) continue;
    if (wanted == candidate.isa || wanted == Isa::best || (wanted == Isa::best_unfused && !table->fuses_multiply_add)) {
      return {candidate.isa, table};
    }
  }
  return {};
}

bool isa_available(Isa isa) { return runtime::choose_kernels(isa).kernels != nullptr; }

const char* isa_name(Isa isa) {
  constexpr const char* kNames[] = {"best", "sse4.2", "avx2", "avx512", "neon", "wasm", "neon-unfused", "unfused"};
  return isa >= Isa::best && isa <= Isa::best_unfused ? kNames[static_cast<int>(isa)] : "unknown";
}

const char* version() { return SENNET_VERSION; }

}  // namespace sennet

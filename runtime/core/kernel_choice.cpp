#include "core/kernel_choice.h"

#include "kernels/parts.h"
#include "platform/cpu.h"

// What this build of the library is, and what it can run here. Nothing is remembered between calls, since the library
// has no globals.
namespace sennet {
namespace {

kernels::Extension extension_beside(Isa isa, const platform::CpuFeatures& cpu) {
  using kernels::Extension;
  if (isa == Isa::neon && cpu.neon_dot_product)
    return cpu.neon_i8mm ? Extension::matrix_product : Extension::dot_product;
  const bool has_vnni = (isa == Isa::avx512 && cpu.avx512_vnni) || (isa == Isa::avx2 && cpu.avx_vnni);
  return has_vnni ? Extension::dot_product : Extension::none;
}

runtime::KernelChoice choose_among(const kernels::Kernels* (*find_set)(kernels::KernelSet), Isa wanted) {
  using kernels::KernelSet;
  const platform::CpuFeatures cpu = platform::cpu_features();
  struct Candidate {
    Isa isa;
    KernelSet set;
    bool cpu_runs_it;
  };
  // Only x86 has sets that a CPU may lack. The others run wherever the build that holds them does.
  const Candidate fastest_first[] = {
      {Isa::avx512, KernelSet::avx512, cpu.avx512}, {Isa::avx2, KernelSet::avx2, cpu.avx2_fma},
      {Isa::sse4_2, KernelSet::sse4_2, cpu.sse4_2}, {Isa::neon, KernelSet::neon, true},
      {Isa::wasm, KernelSet::wasm, true},           {Isa::neon_unfused, KernelSet::neon_unfused, true},
  };
  for (const Candidate& candidate : fastest_first) {
    if (!candidate.cpu_runs_it) continue;
    const kernels::Kernels* table = find_set(candidate.set);
    if (!table) continue;
    const bool is_wanted =
        wanted == candidate.isa || wanted == Isa::best || (wanted == Isa::best_unfused && !table->fuses_multiply_add);
    if (is_wanted) return {candidate.isa, table, extension_beside(candidate.isa, cpu)};
  }
  return {};
}

}  // namespace

runtime::KernelChoice runtime::choose_kernels(Isa wanted) {
  return choose_among(kernels::linked_kernel_lookup().find, wanted);
}

runtime::KernelChoice runtime::choose_whole_kernels(Isa wanted) {
  return choose_among(kernels::compiled_kernels, wanted);
}

bool isa_available(Isa isa) { return runtime::choose_kernels(isa).kernels != nullptr; }

const char* isa_name(Isa isa) {
  constexpr const char* kNames[] = {"best", "sse4.2", "avx2", "avx512", "neon", "wasm", "neon-unfused", "unfused"};
  return isa >= Isa::best && isa <= Isa::best_unfused ? kNames[static_cast<int>(isa)] : "unknown";
}

const char* version() { return SENNET_VERSION; }

}  // namespace sennet

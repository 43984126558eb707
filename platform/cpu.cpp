#include "platform/cpu.h"

#if defined(__x86_64__) || defined(_M_X64)
#define SENNET_X86 1
#include <immintrin.h>
#endif
#ifdef _MSC_VER
#include <intrin.h>
#endif

namespace sennet::platform {

#if defined(SENNET_X86) && defined(_MSC_VER)

CpuFeatures cpu_features() {
  int basic[4], extended[4];
  __cpuid(basic, 1);
  __cpuidex(extended, 7, 0);
  const auto has = [](auto word, unsigned bits) { return (static_cast<unsigned>(word) & bits) == bits; };
  const auto saved_by_os = has(basic[2], 1u << 27) ? _xgetbv(0) : 0;
  CpuFeatures features;
  features.sse4_2 = has(basic[2], 1u << 20);
  features.avx2_fma =
      has(saved_by_os, 0x6) && has(basic[2], 1u << 12 | 1u << 28 | 1u << 29) && has(extended[1], 1u << 5);
  features.avx512 = features.avx2_fma && has(saved_by_os, 0xe6) && has(extended[1], 0xd0030000);
  return features;
}

#elif defined(SENNET_X86)

// The compiler's detection asks whether the OS saves the vector registers, and caches CPUID, which traps in a VM.
CpuFeatures cpu_features() {
  __builtin_cpu_init();
  CpuFeatures features;
  features.sse4_2 = __builtin_cpu_supports("sse4.2");
  features.avx2_fma = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#ifndef __clang__  // Clang cannot ask before version 19, and only a virtual machine could have AVX2 without F16C.
  features.avx2_fma = features.avx2_fma && __builtin_cpu_supports("f16c");
#endif
  features.avx512 = features.avx2_fma && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
                    __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
                    __builtin_cpu_supports("avx512vl");
  return features;
}

#else

CpuFeatures cpu_features() { return {}; }

#endif

void cpu_relax() {
#if defined(SENNET_X86)
  _mm_pause();
#elif defined(_M_ARM64)
  __isb(_ARM64_BARRIER_SY);
#elif defined(__aarch64__)
  __asm__ volatile("isb");
#endif
}

}  // namespace sennet::platform

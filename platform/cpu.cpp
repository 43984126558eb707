#include "platform/cpu.h"

#if defined(__x86_64__) || defined(_M_X64)
#define SENNET_X86 1
#include <immintrin.h>
#endif
#ifdef _MSC_VER
#include <intrin.h>
#endif

#include <atomic>
#include <cstdint>

namespace sennet::platform {

// MSVC has no detection of its own, and Clang's is a stub in some toolchains, such as zig's.
#if defined(SENNET_X86) && (defined(_MSC_VER) || defined(__clang__))

namespace {

// CPUID leaf 1, in ECX.
constexpr uint32_t kSse42 = 1u << 20;
constexpr uint32_t kOsUsesXsave = 1u << 27;
constexpr uint32_t kFmaAvxAndF16c = 1u << 12 | 1u << 28 | 1u << 29;
// CPUID leaf 7, in EBX.
constexpr uint32_t kAvx2 = 1u << 5;
constexpr uint32_t kAvx512FDqCdBwAndVl = 1u << 16 | 1u << 17 | 1u << 28 | 1u << 30 | 1u << 31;
// XCR0: the registers that the system saves.
constexpr uint32_t kSavesYmm = 0x6;
constexpr uint32_t kSavesZmm = 0xe6;

enum class Level : int { unknown, none, sse4_2, avx2, avx512 };

struct CpuidWords {
  uint32_t ebx = 0;
  uint32_t ecx = 0;
};

CpuidWords ask_cpuid(uint32_t leaf) {
#ifdef __clang__
  CpuidWords words;
  uint32_t edx = 0;
  __asm__("cpuid" : "+a"(leaf), "=b"(words.ebx), "+c"(words.ecx), "=d"(edx));
  return words;
#else
  int words[4];
  __cpuidex(words, static_cast<int>(leaf), 0);
  return {static_cast<uint32_t>(words[1]), static_cast<uint32_t>(words[2])};
#endif
}

uint32_t registers_saved_by_system() {
#ifdef __clang__
  uint32_t low = 0;
  uint32_t high = 0;
  __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
#else
  return static_cast<uint32_t>(_xgetbv(0));
#endif
}

Level detect_level() {
  const auto has = [](uint32_t word, uint32_t bits) { return (word & bits) == bits; };
  const uint32_t basic = ask_cpuid(1).ecx;
  if (!has(basic, kSse42)) return Level::none;
  if (!has(basic, kOsUsesXsave | kFmaAvxAndF16c)) return Level::sse4_2;
  const uint32_t saved = registers_saved_by_system();
  const uint32_t extended = ask_cpuid(7).ebx;
  if (!has(saved, kSavesYmm) || !has(extended, kAvx2)) return Level::sse4_2;
  return has(saved, kSavesZmm) && has(extended, kAvx512FDqCdBwAndVl) ? Level::avx512 : Level::avx2;
}

}  // namespace

CpuFeatures cpu_features() {
  // CPUID traps in a virtual machine, so it is asked once. Threads that race here store the same answer.
  static constinit std::atomic<Level> cached = Level::unknown;
  Level level = cached.load(std::memory_order_relaxed);
  if (level == Level::unknown) {
    level = detect_level();
    cached.store(level, std::memory_order_relaxed);
  }
  CpuFeatures features;
  features.sse4_2 = level >= Level::sse4_2;
  features.avx2_fma = level >= Level::avx2;
  features.avx512 = level >= Level::avx512;
  return features;
}

#elif defined(SENNET_X86)

// GCC's detection asks whether the OS saves the vector registers, and caches CPUID, which traps in a VM.
CpuFeatures cpu_features() {
  __builtin_cpu_init();
  CpuFeatures features;
  features.sse4_2 = __builtin_cpu_supports("sse4.2");
  features.avx2_fma = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("f16c");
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
#elif defined(_MSC_VER) && defined(_M_ARM64)
  __isb(_ARM64_BARRIER_SY);
#elif defined(__aarch64__)
  __asm__ volatile("isb");
#endif
}

}  // namespace sennet::platform

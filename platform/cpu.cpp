#include "platform/cpu.h"

#if defined(__x86_64__) || defined(_M_X64)
#define SENNET_X86 1
#include <immintrin.h>
#endif
#ifdef _MSC_VER
#include <intrin.h>
#endif

#if defined(SENNET_USES_SYSTEM) && (defined(__aarch64__) || defined(_M_ARM64))
#if defined(__linux__)
#define SENNET_ASKS_LINUX 1
#include <sys/auxv.h>
#elif defined(__APPLE__)
#define SENNET_ASKS_APPLE 1
#include <sys/sysctl.h>
#elif defined(_WIN32)
#define SENNET_ASKS_WINDOWS 1
#include <windows.h>
#endif
#endif

#include <atomic>
#include <bit>
#include <cstdint>

namespace sennet::platform {

// Compilers' own detection differs by version, and is a stub in some toolchains, such as zig's.
#if defined(SENNET_X86)

namespace {

// CPUID leaf 1, in ECX.
constexpr uint32_t kSse42 = 1u << 20;
constexpr uint32_t kOsUsesXsave = 1u << 27;
constexpr uint32_t kFmaAvxAndF16c = 1u << 12 | 1u << 28 | 1u << 29;
// CPUID leaf 7: in EBX, in ECX, and in EAX of its subleaf 1.
constexpr uint32_t kAvx2 = 1u << 5;
constexpr uint32_t kAvx512FDqCdBwAndVl = 1u << 16 | 1u << 17 | 1u << 28 | 1u << 30 | 1u << 31;
constexpr uint32_t kAvx512Vnni = 1u << 11;
constexpr uint32_t kAvxVnni = 1u << 4;
// XCR0: the registers that the system saves.
constexpr uint32_t kSavesYmm = 0x6;
constexpr uint32_t kSavesZmm = 0xe6;

struct CpuidWords {
  uint32_t eax = 0;
  uint32_t ebx = 0;
  uint32_t ecx = 0;
};

CpuidWords ask_cpuid(uint32_t leaf, uint32_t subleaf = 0) {
#if defined(__GNUC__) || defined(__clang__)
  CpuidWords words = {.eax = leaf, .ecx = subleaf};
  uint32_t edx = 0;
  __asm__("cpuid" : "+a"(words.eax), "=b"(words.ebx), "+c"(words.ecx), "=d"(edx));
  return words;
#else
  int words[4];
  __cpuidex(words, static_cast<int>(leaf), static_cast<int>(subleaf));
  return {static_cast<uint32_t>(words[0]), static_cast<uint32_t>(words[1]), static_cast<uint32_t>(words[2])};
#endif
}

uint32_t registers_saved_by_system() {
#if defined(__GNUC__) || defined(__clang__)
  uint32_t low = 0;
  uint32_t high = 0;
  __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
#else
  return static_cast<uint32_t>(_xgetbv(0));
#endif
}

CpuFeatures detect_features() {
  const auto has = [](uint32_t word, uint32_t bits) { return (word & bits) == bits; };
  const uint32_t basic = ask_cpuid(1).ecx;
  CpuFeatures features = {.sse4_2 = has(basic, kSse42)};
  if (!features.sse4_2 || !has(basic, kOsUsesXsave | kFmaAvxAndF16c)) return features;
  const uint32_t saved = registers_saved_by_system();
  const CpuidWords extended = ask_cpuid(7);
  features.avx2_fma = has(saved, kSavesYmm) && has(extended.ebx, kAvx2);
  features.avx512 = features.avx2_fma && has(saved, kSavesZmm) && has(extended.ebx, kAvx512FDqCdBwAndVl);
  features.avx512_vnni = has(extended.ecx, kAvx512Vnni);
  // EAX holds the last subleaf.
  features.avx_vnni = extended.eax >= 1 && has(ask_cpuid(7, 1).eax, kAvxVnni);
  return features;
}

}  // namespace

CpuFeatures cpu_features() {
  // CPUID traps in a virtual machine, so it is asked once. Threads that race here store the same answer.
  struct Answer {
    CpuFeatures features;
    bool is_known;
  };
  static constinit std::atomic<uint64_t> cached = 0;
  auto answer = std::bit_cast<Answer>(cached.load(std::memory_order_relaxed));
  if (!answer.is_known) {
    answer = {.features = detect_features(), .is_known = true};
    cached.store(std::bit_cast<uint64_t>(answer), std::memory_order_relaxed);
  }
  return answer.features;
}

#else

// Only the system may ask an ARM core. Without one, the compiler's flags say what the core has.
CpuFeatures cpu_features() {
  CpuFeatures features;
#if defined(SENNET_ASKS_LINUX)
  // From the kernel's asm/hwcap.h, whose older copies lack them.
  constexpr unsigned long kAsimdDotProduct = 1ul << 20;
  constexpr unsigned long kSecondWordI8mm = 1ul << 13;
  features.neon_dot_product = (getauxval(AT_HWCAP) & kAsimdDotProduct) != 0;
  features.neon_i8mm = (getauxval(AT_HWCAP2) & kSecondWordI8mm) != 0;
#elif defined(SENNET_ASKS_APPLE)
  const auto has = [](const char* name) {
    int answer = 0;
    size_t size = sizeof answer;
    return sysctlbyname(name, &answer, &size, nullptr, 0) == 0 && answer != 0;
  };
  features.neon_dot_product = has("hw.optional.arm.FEAT_DotProd");
  features.neon_i8mm = has("hw.optional.arm.FEAT_I8MM");
#elif defined(SENNET_ASKS_WINDOWS)
  // PF_ARM_V82_DP_INSTRUCTIONS_AVAILABLE and PF_ARM_V82_I8MM_INSTRUCTIONS_AVAILABLE, which older SDKs lack.
  constexpr DWORD kDotProduct = 43;
  constexpr DWORD kI8mm = 66;
  features.neon_dot_product = IsProcessorFeaturePresent(kDotProduct) != 0;
  features.neon_i8mm = IsProcessorFeaturePresent(kI8mm) != 0;
#endif
#if defined(__ARM_FEATURE_DOTPROD)
  features.neon_dot_product = true;
#endif
#if defined(__ARM_FEATURE_MATMUL_INT8)
  features.neon_i8mm = true;
#endif
  return features;
}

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

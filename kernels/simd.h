#pragma once

#include <cstdint>
#include <cstring>
#include <limits>
#include <xsimd/xsimd.hpp>

#include "inlining.h"

// Only this header and widen.h tell instruction sets apart. It offers primitives with the same bits on each, and hides
// those of xsimd that lack them. Kernels call no inline function from outside their namespace, std::min included:
// the linker could keep the copy that was compiled for a CPU the player does not have.

#if XSIMD_VERSION_MAJOR * 100 + XSIMD_VERSION_MINOR < 801
#error "Sennet needs xsimd 8.1 or later"
#endif

#if defined(SENNET_ISA_NEON_UNFUSED)
#define SENNET_ISA_NEON
#endif

namespace sennet::kernels::SENNET_ISA {

#if defined(SENNET_ISA_AVX512)
using Arch = xsimd::avx512bw;
using QuadArch = xsimd::sse4_2;
inline constexpr bool kFused = true;
inline constexpr int kRegisters = 32;
#elif defined(SENNET_ISA_AVX2)
using Arch = xsimd::fma3<xsimd::avx2>;
using QuadArch = xsimd::sse4_2;
inline constexpr bool kFused = true;
inline constexpr int kRegisters = 16;
#elif defined(SENNET_ISA_NEON)
using Arch = xsimd::neon64;
using QuadArch = Arch;
#if defined(SENNET_ISA_NEON_UNFUSED)
inline constexpr bool kFused = false;
#else
inline constexpr bool kFused = true;
#endif
inline constexpr int kRegisters = 32;
#elif defined(SENNET_ISA_WASM)
using Arch = xsimd::default_arch;  // Emscripten's SSE4.2 in xsimd 8.1, and WebAssembly's own in later ones.
using QuadArch = Arch;
inline constexpr bool kFused = false;
inline constexpr int kRegisters = 16;
#else
using Arch = xsimd::sse4_2;
using QuadArch = Arch;
inline constexpr bool kFused = false;
inline constexpr int kRegisters = 16;
#endif

using Vec = xsimd::batch<float, Arch>;
using Bits = xsimd::batch<int32_t, Arch>;
/// Four floats on every instruction set.
using Quad = xsimd::batch<float, QuadArch>;
inline constexpr int kLanes = Vec::size;
inline constexpr int kQuadLanes = 4;
/// A reduction keeps this many sums, on every instruction set.
inline constexpr int kLogicalLanes = 16;
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kSmallestNormal = std::numeric_limits<float>::min();
inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

SENNET_INLINE int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

SENNET_INLINE Vec load(const float* from) { return Vec::load_unaligned(from); }
SENNET_INLINE void store(float* to, Vec v) { v.store_unaligned(to); }

// load_first and store_first touch `count` floats, from 1 to kLanes. The other lanes load as zero.
#if defined(SENNET_ISA_AVX512)
SENNET_INLINE __mmask16 first_lanes(int64_t count) { return static_cast<__mmask16>((1u << count) - 1); }
SENNET_INLINE Vec load_first(const float* from, int64_t count) {
  return _mm512_maskz_loadu_ps(first_lanes(count), from);
}
SENNET_INLINE void store_first(float* to, Vec v, int64_t count) { _mm512_mask_storeu_ps(to, first_lanes(count), v); }
#elif defined(SENNET_ISA_AVX2)
SENNET_INLINE __m256i first_lanes(int64_t count) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count)), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}
SENNET_INLINE Vec load_first(const float* from, int64_t count) { return _mm256_maskload_ps(from, first_lanes(count)); }
/// In pieces, since AMD's masked store takes over ten cycles.
SENNET_INLINE void store_first(float* to, Vec v, int64_t count) {
  if (count == kLanes) {
    store(to, v);
    return;
  }
  __m128 rest = _mm256_castps256_ps128(v);
  if (count & 4) {
    _mm_storeu_ps(to, rest);
    rest = _mm256_extractf128_ps(v, 1);
  }
  if (count & 2) {
    _mm_storeu_si64(to + (count & 4), _mm_castps_si128(rest));
    rest = _mm_movehl_ps(rest, rest);
  }
  if (count & 1) _mm_store_ss(to + (count & 6), rest);
}
#else
SENNET_INLINE Vec load_first(const float* from, int64_t count) {
  if (count == kLanes) return load(from);
  const float second = count > 1 ? from[1] : 0.0f;
  const float third = count > 2 ? from[2] : 0.0f;
  return Vec{from[0], second, third, 0.0f};
}
SENNET_INLINE void store_first(float* to, Vec v, int64_t count) {
  if (count == kLanes) {
    store(to, v);
    return;
  }
#if defined(SENNET_ISA_NEON)
  vst1q_lane_f32(to, v, 0);
  if (count > 1) vst1q_lane_f32(to + 1, v, 1);
  if (count > 2) vst1q_lane_f32(to + 2, v, 2);
#else
  float lanes[kLanes];
  store(lanes, v);
  to[0] = lanes[0];
  if (count > 1) to[1] = lanes[1];
  if (count > 2) to[2] = lanes[2];
#endif
}
#endif

/// Access to whole vectors, and its twin for the last few channels, so that one loop body serves both.
struct AllLanes {
  SENNET_INLINE Vec get(const float* from) const { return load(from); }
  SENNET_INLINE void put(float* to, Vec v) const { store(to, v); }
};
struct FirstLanes {
  int64_t count;
  SENNET_INLINE Vec get(const float* from) const { return load_first(from, count); }
  SENNET_INLINE void put(float* to, Vec v) const { store_first(to, v, count); }
};

/// Calls body(index, lanes) for each vector of `count` floats.
template <class Body>
SENNET_INLINE void for_each_vector(int64_t count, Body body) {
  int64_t index = 0;
  for (; index + kLanes <= count; index += kLanes) body(index, AllLanes{});
  if (index < count) body(index, FirstLanes{count - index});
}

/// a b + c, rounded once where kFused and twice elsewhere.
SENNET_INLINE Vec mul_add(Vec a, Vec b, Vec c) {
#if defined(SENNET_ISA_AVX512)
  return _mm512_fmadd_ps(a, b, c);  // xsimd 8.1 does not fuse it.
#elif defined(SENNET_ISA_AVX2)
  return xsimd::fma(a, b, c);
#elif defined(SENNET_ISA_NEON) && !defined(SENNET_ISA_NEON_UNFUSED)
  return vfmaq_f32(c, a, b);
#else
  return a * b + c;
#endif
}

/// Four adjacent floats, each of which multiplies whole vectors. NEON holds them in one register and multiplies by a
/// lane, where the others load each into all lanes.
struct FourFactors {
#if defined(SENNET_ISA_NEON)
  float32x4_t factors;

  SENNET_INLINE void start(const float* from) { factors = vld1q_f32(from); }
  template <int kIndex>
  SENNET_INLINE Vec times_plus(Vec b, Vec c) const {
    if constexpr (kFused) {
      return vfmaq_laneq_f32(c, b, factors, kIndex);
    } else {
      return Vec(vmulq_laneq_f32(b, factors, kIndex)) + c;
    }
  }
#else
  const float* factors;

  SENNET_INLINE void start(const float* from) { factors = from; }
  template <int kIndex>
  SENNET_INLINE Vec times_plus(Vec b, Vec c) const {
#if defined(SENNET_ISA_AVX2) && defined(__GNUC__) && !defined(__clang__)
    // Left to choose the form, GCC moves the sums of an unrolled loop between registers until it runs out of them.
    __asm__("vfmadd231ps {%2, %1, %0|%0, %1, %2}" : "+x"(c.data) : "x"(Vec(factors[kIndex]).data), "x"(b.data));
    return c;
#else
    return mul_add(Vec(factors[kIndex]), b, c);
#endif
  }
#endif
};

// pick_larger is a > b ? a : b, and pick_smaller is a < b ? a : b, so both give b if either is NaN or both are zero.
// x86 and NEON both compare a denormal as zero, but x86 then gives that zero, and NEON the denormal. So a pick must go
// on into arithmetic or flush_pick, unless its operands cannot be denormal. If in doubt, use larger, smaller or clamp.
#if defined(SENNET_ISA_AVX512)
SENNET_INLINE Vec pick_larger(Vec a, Vec b) { return _mm512_maskz_max_ps(0xffff, a, b); }
SENNET_INLINE Vec pick_smaller(Vec a, Vec b) { return _mm512_maskz_min_ps(0xffff, a, b); }
#elif defined(SENNET_ISA_AVX2)
SENNET_INLINE Vec pick_larger(Vec a, Vec b) { return _mm256_max_ps(a, b); }
SENNET_INLINE Vec pick_smaller(Vec a, Vec b) { return _mm256_min_ps(a, b); }
#elif defined(SENNET_ISA_SSE4_2)
SENNET_INLINE Vec pick_larger(Vec a, Vec b) { return _mm_max_ps(a, b); }
SENNET_INLINE Vec pick_smaller(Vec a, Vec b) { return _mm_min_ps(a, b); }
#else
SENNET_INLINE Vec pick_larger(Vec a, Vec b) { return xsimd::select(a > b, a, b); }
SENNET_INLINE Vec pick_smaller(Vec a, Vec b) { return xsimd::select(a < b, a, b); }
#endif

/// Makes a picked denormal the zero of its sign. One call serves a whole chain of picks.
#if defined(SENNET_ISA_NEON)
inline constexpr bool kPicksNeedFlush = true;
/// Compilers drop a plain product with 1, but not FMULX. FMAX would flush too, but orders zeros and NaN unlike x86.
SENNET_INLINE Vec flush_pick(Vec x) { return vmulxq_f32(x, vdupq_n_f32(1.0f)); }
#else
inline constexpr bool kPicksNeedFlush = false;
SENNET_INLINE Vec flush_pick(Vec x) { return x; }
#endif

/// Keeps NaN.
SENNET_INLINE Vec pick_between(Vec x, Vec low, Vec high) { return pick_smaller(high, pick_larger(low, x)); }

SENNET_INLINE Vec larger(Vec a, Vec b) { return flush_pick(pick_larger(a, b)); }
SENNET_INLINE Vec smaller(Vec a, Vec b) { return flush_pick(pick_smaller(a, b)); }
SENNET_INLINE Vec clamp(Vec x, Vec low, Vec high) { return flush_pick(pick_between(x, low, high)); }

/// `x`, with the way that it was computed hidden from the optimizer. Clang takes `c ? a * b : a` for `a * (c ? b : 1)`,
/// which flushes a denormal `a` that the selection would have passed on.
SENNET_INLINE Vec as_computed(Vec x) {
#if defined(__clang__) && defined(__OPTIMIZE__)
#if defined(SENNET_ISA_NEON)
  __asm__("" : "+w"(x.data));
#elif !defined(SENNET_ISA_WASM)  // Which never flushes.
  __asm__("" : "+v"(x.data));
#endif
#endif
  return x;
}

/// WebAssembly cannot flush denormals, so the results that often underflow, such as an activation's tail, do it by
/// hand.
SENNET_INLINE Vec flushed(Vec x) {
#if defined(SENNET_ISA_WASM)
  return xsimd::select(xsimd::abs(x) < Vec(kSmallestNormal), x & Vec(-0.0f), x);
#else
  return x;
#endif
}

// On NEON, xsimd 8.1 only estimates quotients and roots, and its rounding loses the sign of zero.
#if defined(SENNET_ISA_NEON)
SENNET_INLINE Vec divide(Vec a, Vec b) { return vdivq_f32(a, b); }
SENNET_INLINE Vec square_root(Vec x) { return vsqrtq_f32(x); }
SENNET_INLINE Vec round_down(Vec x) { return vrndmq_f32(x); }
SENNET_INLINE Vec round_up(Vec x) { return vrndpq_f32(x); }
SENNET_INLINE Vec round_to_even(Vec x) { return vrndnq_f32(x); }
#else
SENNET_INLINE Vec divide(Vec a, Vec b) { return flushed(a / b); }
SENNET_INLINE Vec square_root(Vec x) { return xsimd::sqrt(x); }
SENNET_INLINE Vec round_down(Vec x) { return xsimd::floor(x); }
SENNET_INLINE Vec round_up(Vec x) { return xsimd::ceil(x); }
SENNET_INLINE Vec round_to_even(Vec x) { return xsimd::nearbyint(x); }
#endif
/// Makes `a / b` a compile error, so that no kernel divides without `divide`.
Vec operator/(const Vec& a, const Vec& b) = delete;

#if defined(SENNET_ISA_NEON)  // xsimd 8.1 calls through a table of functions, which GCC does not inline.
SENNET_INLINE Bits to_bits(Vec v) { return vreinterpretq_s32_f32(v); }
SENNET_INLINE Vec from_bits(Bits bits) { return vreinterpretq_f32_s32(bits); }
#elif XSIMD_VERSION_MAJOR < 11
SENNET_INLINE Bits to_bits(Vec v) { return xsimd::bitwise_cast<Bits>(v); }
SENNET_INLINE Vec from_bits(Bits bits) { return xsimd::bitwise_cast<Vec>(bits); }
#else
SENNET_INLINE Bits to_bits(Vec v) { return xsimd::bitwise_cast<int32_t>(v); }
SENNET_INLINE Vec from_bits(Bits bits) { return xsimd::bitwise_cast<float>(bits); }
#endif

SENNET_INLINE Vec sign_bit(Vec x) { return from_bits(to_bits(x) & Bits(INT32_MIN)); }
SENNET_INLINE Vec magnitude(Vec x) { return from_bits(to_bits(x) & Bits(INT32_MAX)); }
/// Flips the sign of `x` where `sign`, a result of sign_bit, is set.
SENNET_INLINE Vec flip_sign(Vec x, Vec sign) { return from_bits(to_bits(x) ^ to_bits(sign)); }
SENNET_INLINE Vec negated(Vec x) { return from_bits(to_bits(x) ^ Bits(INT32_MIN)); }
/// `number` where x is a number, and NaN where it is not. xsimd 8.1's != is false for NaN on AVX.
SENNET_INLINE Vec unless_nan(Vec x, Vec number) { return xsimd::select(x <= Vec(kInfinity), number, x); }

/// Swaps each even lane with the next, such as the two parts of a complex number.
SENNET_INLINE Vec swap_pairs(Vec x) {
#if defined(SENNET_ISA_AVX512)
  return _mm512_permute_ps(x, _MM_SHUFFLE(2, 3, 0, 1));
#elif defined(SENNET_ISA_AVX2)
  return _mm256_permute_ps(x, _MM_SHUFFLE(2, 3, 0, 1));
#elif defined(SENNET_ISA_NEON)
  return vrev64q_f32(x);
#else
  float lanes[kLanes];
  store(lanes, x);
  return Vec{lanes[1], lanes[0], lanes[3], lanes[2]};
#endif
}

/// Into the second-level cache. Any address is allowed.
SENNET_INLINE void prefetch([[maybe_unused]] const void* address) {
#if defined(__GNUC__) || defined(__clang__)
  __builtin_prefetch(address, 0, 2);
#elif defined(_M_X64)
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T1);
#endif
}

/// Into the first-level cache.
SENNET_INLINE void prefetch_for_reading([[maybe_unused]] const void* address) {
#if defined(__GNUC__) || defined(__clang__)
  __builtin_prefetch(address, 0, 3);
#elif defined(_M_X64)
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0);
#endif
}

SENNET_INLINE void prefetch_for_writing([[maybe_unused]] const void* address) {
#if defined(__GNUC__) || defined(__clang__)
  __builtin_prefetch(address, 1, 3);
#elif defined(_M_X64)
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0);
#endif
}

}  // namespace sennet::kernels::SENNET_ISA

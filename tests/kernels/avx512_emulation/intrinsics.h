#pragma once

// Included ahead of each kernel source, so that the AVX-512 set, xsimd's part in it included, runs on a CPU with AVX2.
// Each intrinsic in use is replaced by what Intel's manual says it does. One that is missing here fails to compile
// with "target specific option mismatch".

#include <immintrin.h>

#include <cstdint>
#include <cstring>

namespace avx512_emulation {

template <class To, class From>
inline To same_bits(const From& from) {
  return reinterpret_cast<To>(from);
}

/// Calls `half(offset)` for lanes 0 to 7 and 8 to 15.
template <class Half>
inline __m512 from_halves(Half half) {
  const __m256 halves[2] = {half(0), half(8)};
  __m512 whole;
  std::memcpy(&whole, halves, sizeof whole);
  return whole;
}

inline __m256 half_of(const __m512& whole, int offset) {
  return _mm256_loadu_ps(reinterpret_cast<const float*>(&whole) + offset);
}

inline __m512 splat(float value) {
  return from_halves([&](int) { return _mm256_set1_ps(value); });
}
inline __m512i splat(int32_t value) { return same_bits<__m512i>(__v16si{} + value); }

template <class Vector>
inline Vector load(const void* from) {
  Vector v;
  std::memcpy(&v, from, sizeof v);
  return v;
}
template <class Vector>
inline void store(void* to, Vector v) {
  std::memcpy(to, &v, sizeof v);
}
inline __m512 load_masked(__mmask16 mask, const float* from) {
  __m512 v = {};
  for (int i = 0; i < 16; ++i) v[i] = mask >> i & 1 ? from[i] : 0.0f;
  return v;
}
inline void store_masked(float* to, __mmask16 mask, __m512 v) {
  for (int i = 0; i < 16; ++i) {
    if (mask >> i & 1) to[i] = v[i];
  }
}
inline __m512 blend(__mmask16 mask, __m512 unset, __m512 set) {
  for (int i = 0; i < 16; ++i) unset[i] = mask >> i & 1 ? set[i] : unset[i];
  return unset;
}

inline __m512 fused_multiply_add(__m512 a, __m512 b, __m512 c) {
  return from_halves([&](int i) { return _mm256_fmadd_ps(half_of(a, i), half_of(b, i), half_of(c, i)); });
}
inline __m512 maximum(__m512 a, __m512 b) {
  return from_halves([&](int i) { return _mm256_max_ps(half_of(a, i), half_of(b, i)); });
}
inline __m512 minimum(__m512 a, __m512 b) {
  return from_halves([&](int i) { return _mm256_min_ps(half_of(a, i), half_of(b, i)); });
}
inline __m512 square_root(__m512 a) {
  return from_halves([&](int i) { return _mm256_sqrt_ps(half_of(a, i)); });
}
template <int kMode>
inline __m512 rounded(__m512 a) {
  static_assert(kMode < 16, "a scale is not emulated");
  return from_halves([&](int i) { return _mm256_round_ps(half_of(a, i), kMode); });
}
template <int kOrder>
inline __m512 permuted(__m512 a) {
  return from_halves([&](int i) { return _mm256_permute_ps(half_of(a, i), kOrder); });
}
template <int kPredicate>
inline __mmask16 compare(__m512 a, __m512 b) {
  const auto bits = [&](int i) { return _mm256_movemask_ps(_mm256_cmp_ps(half_of(a, i), half_of(b, i), kPredicate)); };
  return static_cast<__mmask16>(bits(0) | bits(8) << 8);
}

inline __m512 insert_quad(__m512 whole, __m128 quad, int place) {
  for (int i = 0; i < 4; ++i) whole[4 * place + i] = quad[i];
  return whole;
}
inline __m512 unpack_low(__m512 a, __m512 b) {
  return from_halves([&](int i) { return _mm256_unpacklo_ps(half_of(a, i), half_of(b, i)); });
}
inline __m512 unpack_high(__m512 a, __m512 b) {
  return from_halves([&](int i) { return _mm256_unpackhi_ps(half_of(a, i), half_of(b, i)); });
}

inline __m512 from_float16(__m256i v) {
  return from_halves([&](int i) { return _mm256_cvtph_ps(load<__m128i>(reinterpret_cast<const uint16_t*>(&v) + i)); });
}

inline __v16su words(__m512i v) { return same_bits<__v16su>(v); }
inline __v16si signed_words(__m512i v) { return same_bits<__v16si>(v); }

}  // namespace avx512_emulation

// A compiler may have these as macros.
#undef _mm512_cmp_ps_mask
#undef _mm512_insertf32x4
#undef _mm512_permute_ps
#undef _mm512_roundscale_ps
#undef _mm512_roundscale_round_ps
#undef _mm512_slli_epi32
#undef _mm512_srai_epi32

#define _mm512_set1_ps(x) avx512_emulation::splat(static_cast<float>(x))
#define _mm512_set1_epi32(x) avx512_emulation::splat(static_cast<int32_t>(x))
#define _mm512_loadu_ps(from) avx512_emulation::load<__m512>(from)
#define _mm512_loadu_si512(from) avx512_emulation::load<__m512i>(from)
#define _mm512_storeu_ps(to, v) avx512_emulation::store<__m512>(to, v)
#define _mm512_storeu_si512(to, v) avx512_emulation::store<__m512i>(to, v)
#define _mm512_maskz_loadu_ps(mask, from) avx512_emulation::load_masked(mask, from)
#define _mm512_mask_storeu_ps(to, mask, v) avx512_emulation::store_masked(to, mask, v)
#define _mm512_mask_blend_ps(mask, a, b) avx512_emulation::blend(mask, a, b)
#define _mm512_permute_ps(a, order) avx512_emulation::permuted<order>(a)
#define _mm512_castps_si512(v) avx512_emulation::same_bits<__m512i, __m512>(v)
#define _mm512_castsi512_ps(v) avx512_emulation::same_bits<__m512, __m512i>(v)
#define _mm512_castps128_ps512(quad) avx512_emulation::insert_quad(__m512{}, quad, 0)
#define _mm512_insertf32x4(whole, quad, place) avx512_emulation::insert_quad(whole, quad, place)
#define _mm512_unpacklo_ps(a, b) avx512_emulation::unpack_low(a, b)
#define _mm512_unpackhi_ps(a, b) avx512_emulation::unpack_high(a, b)

#define _mm512_cvtph_ps(v) avx512_emulation::from_float16(v)
#define _mm512_cvtepi8_epi32(v) __m512i(__builtin_convertvector(__v16qs(v), __v16si))
#define _mm512_cvtepi32_ps(v) __builtin_convertvector(__v16si(__m512i(v)), __m512)

#define _mm512_add_ps(a, b) (__m512(a) + __m512(b))
#define _mm512_sub_ps(a, b) (__m512(a) - __m512(b))
#define _mm512_mul_ps(a, b) (__m512(a) * __m512(b))
#define _mm512_div_ps(a, b) (__m512(a) / __m512(b))
#define _mm512_fmadd_ps(a, b, c) avx512_emulation::fused_multiply_add(a, b, c)
#define _mm512_maskz_max_ps(mask, a, b) avx512_emulation::blend(mask, __m512{}, avx512_emulation::maximum(a, b))
#define _mm512_maskz_min_ps(mask, a, b) avx512_emulation::blend(mask, __m512{}, avx512_emulation::minimum(a, b))
#define _mm512_sqrt_ps(a) avx512_emulation::square_root(a)
#define _mm512_roundscale_ps(a, mode) avx512_emulation::rounded<mode>(a)
#define _mm512_roundscale_round_ps(a, mode, exceptions) avx512_emulation::rounded<mode>(a)
#define _mm512_cmp_ps_mask(a, b, predicate) avx512_emulation::compare<predicate>(a, b)

#define _mm512_add_epi32(a, b) __m512i(avx512_emulation::words(a) + avx512_emulation::words(b))
#define _mm512_sub_epi32(a, b) __m512i(avx512_emulation::words(a) - avx512_emulation::words(b))
#define _mm512_and_si512(a, b) (__m512i(a) & __m512i(b))
#define _mm512_or_si512(a, b) (__m512i(a) | __m512i(b))
#define _mm512_xor_si512(a, b) (__m512i(a) ^ __m512i(b))
#define _mm512_slli_epi32(a, count) __m512i(avx512_emulation::words(a) << (count))
#define _mm512_srai_epi32(a, count) __m512i(avx512_emulation::signed_words(a) >> (count))

#include "byte_intrinsics.h"

#define __AVX512F__ 1
#define __AVX512CD__ 1
#define __AVX512DQ__ 1
#define __AVX512BW__ 1
// Keeps the linker from mixing these copies of xsimd's functions with the real set's.
#define xsimd xsimd_emulated

#pragma once

// The part of intrinsics.h that the kernels of 8-bit and 16-bit tensors need.

namespace avx512_emulation {

/// For an operation that never crosses the middle of a vector.
template <class Operation>
inline __m512i by_halves(__m512i a, __m512i b, Operation operation) {
  const auto half = [](const __m512i& whole, int lane) {
    return load<__m256i>(reinterpret_cast<const int32_t*>(&whole) + lane);
  };
  return same_bits<__m512i>(from_halves([&](int i) { return _mm256_castsi256_ps(operation(half(a, i), half(b, i))); }));
}

/// Lane i is lane(i).
template <class Vector, class Lane>
inline __m512i from_lanes(Lane lane) {
  Vector v = {};
  for (size_t i = 0; i < sizeof v / sizeof v[0]; ++i) v[i] = lane(i);
  return same_bits<__m512i>(v);
}

template <class Vector>
inline __m512i blend_lanes(uint64_t mask, __m512i unset, __m512i set) {
  return from_lanes<Vector>([&](size_t i) { return same_bits<Vector>(mask >> i & 1 ? set : unset)[i]; });
}

/// A bit for each lane that is not 0.
template <class Vector>
inline uint64_t mask_of(Vector lanes) {
  uint64_t mask = 0;
  for (size_t i = 0; i < sizeof lanes / sizeof lanes[0]; ++i) mask |= uint64_t{lanes[i] != 0} << i;
  return mask;
}

template <class Vector>
inline Vector load_bytes(uint64_t mask, const void* from) {
  uint8_t bytes[sizeof(Vector)] = {};
  for (size_t i = 0; i < sizeof bytes; ++i) {
    if (mask >> i & 1) bytes[i] = static_cast<const uint8_t*>(from)[i];
  }
  return load<Vector>(bytes);
}
template <class Vector>
inline void store_bytes(void* to, uint64_t mask, Vector v) {
  for (size_t i = 0; i < sizeof v; ++i) {
    if (mask >> i & 1) static_cast<uint8_t*>(to)[i] = reinterpret_cast<const uint8_t*>(&v)[i];
  }
}

inline __m512i permute_words(__m512i order, __m512i v) {
  return from_lanes<__v16su>([&](size_t i) { return words(v)[words(order)[i] % 16]; });
}
inline __m512i permute_pairs(__m512i low, __m512i order, __m512i high) {
  return from_lanes<__v32hu>([&](size_t i) {
    const int index = same_bits<__v32hu>(order)[i];
    return same_bits<__v32hu>(index & 32 ? high : low)[index % 32];
  });
}

template <int kMode>
inline __m256i to_float16(__mmask16 mask, __m512 v) {
  const __m512 kept = blend(mask, __m512{}, v);
  return _mm256_set_m128i(_mm256_cvtps_ph(half_of(kept, 8), kMode), _mm256_cvtps_ph(half_of(kept, 0), kMode));
}

}  // namespace avx512_emulation

#undef _mm512_mask_blend_epi8
#undef _mm512_mask_blend_epi16
#undef _mm512_maskz_cvtps_ph
#undef _mm512_slli_epi16
#undef _mm512_srli_epi16
#undef _mm512_srai_epi16

#define SENNET_BY_HALVES(name, a, b) \
  avx512_emulation::by_halves(a, b, [](__m256i left, __m256i right) { return _mm256_##name(left, right); })
#define _mm512_mullo_epi32(a, b) SENNET_BY_HALVES(mullo_epi32, a, b)
#define _mm512_max_epu8(a, b) SENNET_BY_HALVES(max_epu8, a, b)
#define _mm512_max_epi32(a, b) SENNET_BY_HALVES(max_epi32, a, b)
#define _mm512_min_epi32(a, b) SENNET_BY_HALVES(min_epi32, a, b)
#define _mm512_unpacklo_epi8(a, b) SENNET_BY_HALVES(unpacklo_epi8, a, b)
#define _mm512_unpackhi_epi8(a, b) SENNET_BY_HALVES(unpackhi_epi8, a, b)
#define _mm512_unpacklo_epi16(a, b) SENNET_BY_HALVES(unpacklo_epi16, a, b)
#define _mm512_unpackhi_epi16(a, b) SENNET_BY_HALVES(unpackhi_epi16, a, b)
#define _mm512_add_epi16(a, b) SENNET_BY_HALVES(add_epi16, a, b)
#define _mm512_madd_epi16(a, b) SENNET_BY_HALVES(madd_epi16, a, b)
#define _mm512_maddubs_epi16(a, b) SENNET_BY_HALVES(maddubs_epi16, a, b)
#define _mm512_abs_epi8(a) SENNET_BY_HALVES(sign_epi8, a, a)

#define _mm512_slli_epi16(a, count) __m512i(__v32hu(__m512i(a)) << (count))
#define _mm512_srli_epi16(a, count) __m512i(__v32hu(__m512i(a)) >> (count))
#define _mm512_srai_epi16(a, count) __m512i(__v32hi(__m512i(a)) >> (count))
#define _mm512_cvtepu8_epi32(v) __m512i(__builtin_convertvector(__v16qu(v), __v16si))
#define _mm512_cvtepi32_epi8(v) __m128i(__builtin_convertvector(__v16su(__m512i(v)), __v16qu))
#define _mm512_maskz_cvtps_ph(mask, v, mode) avx512_emulation::to_float16<mode>(mask, v)
#define _mm512_permutexvar_epi32(order, v) avx512_emulation::permute_words(order, v)
#define _mm512_permutex2var_epi16(low, order, high) avx512_emulation::permute_pairs(low, order, high)

#define _mm512_maskz_loadu_epi8(mask, from) avx512_emulation::load_bytes<__m512i>(mask, from)
#define _mm_maskz_loadu_epi8(mask, from) avx512_emulation::load_bytes<__m128i>(mask, from)
#define _mm512_mask_storeu_epi8(to, mask, v) avx512_emulation::store_bytes<__m512i>(to, mask, v)
#define _mm_mask_storeu_epi8(to, mask, v) avx512_emulation::store_bytes<__m128i>(to, mask, v)
#define _mm512_mask_blend_epi8(mask, a, b) avx512_emulation::blend_lanes<__v64qu>(mask, a, b)
#define _mm512_mask_blend_epi16(mask, a, b) avx512_emulation::blend_lanes<__v32hu>(mask, a, b)
#define _mm512_mask_sub_epi8(unset, mask, a, b) \
  _mm512_mask_blend_epi8(mask, unset, __m512i(__v64qu(__m512i(a)) - __v64qu(__m512i(b))))
#define _mm512_test_epi8_mask(a, b) avx512_emulation::mask_of(__v64qu(__m512i(a) & __m512i(b)))
#define _mm512_movepi8_mask(v) avx512_emulation::mask_of(__v64qu(__m512i(v)) >> 7)
#define _mm512_movepi16_mask(v) avx512_emulation::mask_of(__v32hu(__m512i(v)) >> 15)

#pragma once

#include <cstddef>
#include <cstdint>

#include "inlining.h"

#if defined(SENNET_ISA_NEON) || defined(SENNET_ISA_NEON_UNFUSED)
#include <arm_neon.h>
#else
#include <smmintrin.h>  // Emscripten has it too.
#endif

// A vector of 16 bytes on every instruction set, with the shuffles that xsimd 8.1 lacks.
//
//   pick_bytes     Byte i becomes byte picks[i] of the vector, or 0 for kNoPick.
//   zip_front      Interleaves the first halves of two vectors, in elements of kSize bytes, and zip_back the second.
//   widen_sixteen  Reads 16 uint8 as floats, and round_sixteen goes back, to nearest even.
//   weighted_pair  a first + b second, never fused.
namespace sennet::kernels::SENNET_ISA {

#if defined(SENNET_ISA_NEON) || defined(SENNET_ISA_NEON_UNFUSED)

using ByteVector = uint8x16_t;
struct SixteenFloats {
  float32x4_t fours[4];
};

SENNET_INLINE ByteVector load_vector(const void* from) { return vld1q_u8(static_cast<const uint8_t*>(from)); }
SENNET_INLINE void store_vector(void* to, ByteVector v) { vst1q_u8(static_cast<uint8_t*>(to), v); }
SENNET_INLINE ByteVector pick_bytes(ByteVector v, ByteVector picks) { return vqtbl1q_u8(v, picks); }
SENNET_INLINE ByteVector merge_bytes(ByteVector a, ByteVector b) { return vorrq_u8(a, b); }

template <int kSize>
SENNET_INLINE ByteVector zip_front(ByteVector a, ByteVector b) {
  if constexpr (kSize == 1) {
    return vzip1q_u8(a, b);
  } else {
    return vreinterpretq_u8_u16(vzip1q_u16(vreinterpretq_u16_u8(a), vreinterpretq_u16_u8(b)));
  }
}
template <int kSize>
SENNET_INLINE ByteVector zip_back(ByteVector a, ByteVector b) {
  if constexpr (kSize == 1) {
    return vzip2q_u8(a, b);
  } else {
    return vreinterpretq_u8_u16(vzip2q_u16(vreinterpretq_u16_u8(a), vreinterpretq_u16_u8(b)));
  }
}

SENNET_INLINE float32x4_t load_four_floats(const float* from) { return vld1q_f32(from); }
SENNET_INLINE void store_four_floats(float* to, float32x4_t v) { vst1q_f32(to, v); }
SENNET_INLINE float32x4_t weighted_pair(float32x4_t a, float first, float32x4_t b, float second) {
  return vaddq_f32(vmulq_n_f32(a, first), vmulq_n_f32(b, second));
}
SENNET_INLINE SixteenFloats widen_sixteen(ByteVector v) {
  const uint16x8_t low = vmovl_u8(vget_low_u8(v));
  const uint16x8_t high = vmovl_high_u8(v);
  return {{vcvtq_f32_u32(vmovl_u16(vget_low_u16(low))), vcvtq_f32_u32(vmovl_high_u16(low)),
           vcvtq_f32_u32(vmovl_u16(vget_low_u16(high))), vcvtq_f32_u32(vmovl_high_u16(high))}};
}
SENNET_INLINE ByteVector round_sixteen(const SixteenFloats& v) {
  const int16x8_t low = vqmovn_high_s32(vqmovn_s32(vcvtnq_s32_f32(v.fours[0])), vcvtnq_s32_f32(v.fours[1]));
  const int16x8_t high = vqmovn_high_s32(vqmovn_s32(vcvtnq_s32_f32(v.fours[2])), vcvtnq_s32_f32(v.fours[3]));
  return vqmovun_high_s16(vqmovun_s16(low), high);
}

#else

using ByteVector = __m128i;
struct SixteenFloats {
  __m128 fours[4];
};

SENNET_INLINE ByteVector load_vector(const void* from) { return _mm_loadu_si128(static_cast<const __m128i*>(from)); }
SENNET_INLINE void store_vector(void* to, ByteVector v) { _mm_storeu_si128(static_cast<__m128i*>(to), v); }
SENNET_INLINE ByteVector pick_bytes(ByteVector v, ByteVector picks) { return _mm_shuffle_epi8(v, picks); }
SENNET_INLINE ByteVector merge_bytes(ByteVector a, ByteVector b) { return _mm_or_si128(a, b); }

template <int kSize>
SENNET_INLINE ByteVector zip_front(ByteVector a, ByteVector b) {
  if constexpr (kSize == 1) {
    return _mm_unpacklo_epi8(a, b);
  } else {
    return _mm_unpacklo_epi16(a, b);
  }
}
template <int kSize>
SENNET_INLINE ByteVector zip_back(ByteVector a, ByteVector b) {
  if constexpr (kSize == 1) {
    return _mm_unpackhi_epi8(a, b);
  } else {
    return _mm_unpackhi_epi16(a, b);
  }
}

SENNET_INLINE __m128 load_four_floats(const float* from) { return _mm_loadu_ps(from); }
SENNET_INLINE void store_four_floats(float* to, __m128 v) { _mm_storeu_ps(to, v); }
SENNET_INLINE __m128 weighted_pair(__m128 a, float first, __m128 b, float second) {
  return _mm_add_ps(_mm_mul_ps(a, _mm_set1_ps(first)), _mm_mul_ps(b, _mm_set1_ps(second)));
}
SENNET_INLINE SixteenFloats widen_sixteen(ByteVector v) {
  const __m128i zero = _mm_setzero_si128();
  const __m128i low = _mm_unpacklo_epi8(v, zero);
  const __m128i high = _mm_unpackhi_epi8(v, zero);
  return {{_mm_cvtepi32_ps(_mm_unpacklo_epi16(low, zero)), _mm_cvtepi32_ps(_mm_unpackhi_epi16(low, zero)),
           _mm_cvtepi32_ps(_mm_unpacklo_epi16(high, zero)), _mm_cvtepi32_ps(_mm_unpackhi_epi16(high, zero))}};
}
SENNET_INLINE ByteVector round_sixteen(const SixteenFloats& v) {
  const __m128i low = _mm_packs_epi32(_mm_cvtps_epi32(v.fours[0]), _mm_cvtps_epi32(v.fours[1]));
  const __m128i high = _mm_packs_epi32(_mm_cvtps_epi32(v.fours[2]), _mm_cvtps_epi32(v.fours[3]));
  return _mm_packus_epi16(low, high);
}

#endif

}  // namespace sennet::kernels::SENNET_ISA

#pragma once

#include "simd.h"

// Loads one vector of stored weights as floats. Every float16 and int8 is a float too, so nothing is rounded, and a
// product with narrow weights has the bits of one with their values as floats.
namespace sennet::kernels::SENNET_ISA {

struct Half {
  uint16_t bits;
};

SENNET_INLINE Vec widen(const float* from) { return load(from); }

#if defined(SENNET_ISA_AVX512)

SENNET_INLINE Vec widen(const Half* from) {
  return _mm512_cvtph_ps(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from)));
}
SENNET_INLINE Vec widen(const int8_t* from) {
  return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
}

#elif defined(SENNET_ISA_AVX2)

SENNET_INLINE Vec widen(const Half* from) {
  return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
}
SENNET_INLINE Vec widen(const int8_t* from) { return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadu_si64(from))); }

#elif defined(SENNET_ISA_NEON)

SENNET_INLINE Vec widen(const Half* from) { return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(&from->bits))); }
SENNET_INLINE Vec widen(const int8_t* from) {
  int32_t four;
  std::memcpy(&four, from, sizeof four);
  return vcvtq_f32_s32(vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_s32(vdup_n_s32(four))))));
}

#else

SENNET_INLINE Vec widen(const Half* from) {
  constexpr int kExtraFractionBits = 23 - 10;
  constexpr int32_t kExtraBias = (127 - 15) << 23;
  constexpr int32_t kFloatInfinity = 255 << 23;
  // The bits of two halves, as numbers.
  constexpr float kFirstNormal = 0x0400;
  constexpr float kHalfInfinity = 0x7c00;

  const Bits bits{from[0].bits, from[1].bits, from[2].bits, from[3].bits};
  const Bits digits = bits & Bits(0x7fff);
  const Bits moved = digits << kExtraFractionBits;
  const Vec count = xsimd::to_float(digits);
  // A denormal half is a count of the smallest step. Rescaling its bits would meet flush-to-zero.
  const Vec finite =
      xsimd::select(count < Vec(kFirstNormal), count * Vec(0x1p-24f), from_bits(moved + Bits(kExtraBias)));
  const Vec size = xsimd::select(count < Vec(kHalfInfinity), finite, from_bits(moved | Bits(kFloatInfinity)));
  return flip_sign(size, sign_bit(from_bits(bits << 16)));
}
SENNET_INLINE Vec widen(const int8_t* from) { return xsimd::to_float(Bits{from[0], from[1], from[2], from[3]}); }

#endif

}  // namespace sennet::kernels::SENNET_ISA

#pragma once

#include "widen.h"

// Stores one vector of floats as float16, rounded to nearest even. Only the quiet NaN keeps its bits on every set.
namespace sennet::kernels::SENNET_ISA {

/// Whether a run reads a denormal float as the zero of its sign, which a conversion by bits must then do by hand.
#if defined(SENNET_ISA_WASM)
inline constexpr bool kReadsDenormalsAsZero = false;
#else
inline constexpr bool kReadsDenormalsAsZero = true;
#endif

#if defined(SENNET_ISA_AVX512)

SENNET_INLINE void narrow(Half* to, Vec x) {
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), _mm512_maskz_cvtps_ph(0xffff, x, _MM_FROUND_TO_NEAREST_INT));
}

#elif defined(SENNET_ISA_AVX2)

SENNET_INLINE void narrow(Half* to, Vec x) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

#elif defined(SENNET_ISA_NEON)

SENNET_INLINE void narrow(Half* to, Vec x) { vst1_u16(&to->bits, vreinterpret_u16_f16(vcvt_f16_f32(x))); }

#else

SENNET_INLINE void narrow(Half* to, Vec x) {
  constexpr int kExtraFractionBits = 23 - 10;
  constexpr int32_t kExtraBias = (127 - 15) << 23;
  constexpr int32_t kUnderHalfStep = (1 << (kExtraFractionBits - 1)) - 1;
  constexpr int32_t kQuietNan = 0x7e00;
  // This float's last place is the step of a denormal half, so adding it rounds to a count of those.
  constexpr float kDenormalShift = 0.5f;

  const Vec size = pick_smaller(magnitude(x), Vec(0x1p16f));  // That gives the bits of infinity.
  const Bits bits = to_bits(size);
  // Adding just under half a step, and the lowest bit that stays, sends a tie to the even side.
  const Bits rounded = bits + Bits(kUnderHalfStep - kExtraBias) + ((bits >> kExtraFractionBits) & Bits(1));
  const Bits denormal = to_bits(size + Vec(kDenormalShift)) - to_bits(Vec(kDenormalShift));
  const Vec number = xsimd::select(size < Vec(0x1p-14f), from_bits(denormal), from_bits(rounded >> kExtraFractionBits));
  const Vec digits = xsimd::select(x <= Vec(kInfinity), number, from_bits(Bits(kQuietNan)));
  int32_t lanes[kLanes];
  (to_bits(digits) | (to_bits(sign_bit(x)) >> 16)).store_unaligned(lanes);
  for (int lane = 0; lane < kLanes; ++lane) to[lane].bits = static_cast<uint16_t>(lanes[lane]);
}

#endif

}  // namespace sennet::kernels::SENNET_ISA

#pragma once

#include "../levels.h"

// The sources in this folder are compiled for each kernel set, and again for each of its Extensions. Only this header
// tells those apart. It offers one operation in two forms, whose sums are exact:
//
//   sum = Dot::add(sum, Dot::levels(words), Dot::weights(words))
//
// adds to each lane the four products of (uint8 level - Dot::kOffset) and int8 weight. What `levels` and `weights` give
// may be used many times. AnyDot takes all weights, and SymmetricDot none that is -128.
namespace sennet::kernels::SENNET_ISA {

#if defined(SENNET_ISA_NEON)

SENNET_INLINE int8x16_t as_weights(Bits words) { return vreinterpretq_s8_s32(words); }

/// NEON multiplies bytes of one signedness.
struct SignedDot {
  static constexpr int32_t kOffset = 128;
  static SENNET_INLINE int8x16_t levels(Bits words) { return as_weights(words ^ splat_level(kOffset)); }
  static SENNET_INLINE int8x16_t weights(Bits words) { return as_weights(words); }

  template <int kWord>
  static SENNET_INLINE int8x16_t repeated(int8x16_t words) {
    return as_weights(vdupq_laneq_s32(vreinterpretq_s32_s8(words), kWord));
  }
};

// add_word<kWord> is `add` with that word of the levels in every lane.
#if defined(SENNET_EXTENSION_MATRIX_PRODUCT)

struct AnyDot {
  static constexpr int32_t kOffset = 0;
  static SENNET_INLINE uint8x16_t levels(Bits words) { return as_levels(words); }
  static SENNET_INLINE int8x16_t weights(Bits words) { return as_weights(words); }
  static SENNET_INLINE Bits add(Bits sum, uint8x16_t x, int8x16_t w) { return vusdotq_s32(sum, x, w); }
  template <int kWord>
  static SENNET_INLINE Bits add_word(Bits sum, uint8x16_t x, int8x16_t w) {
    return vsudotq_laneq_s32(sum, w, x, kWord);
  }
};
using SymmetricDot = AnyDot;

#elif defined(SENNET_EXTENSION_DOT_PRODUCT)

struct AnyDot : SignedDot {
  static SENNET_INLINE Bits add(Bits sum, int8x16_t x, int8x16_t w) { return vdotq_s32(sum, x, w); }
  template <int kWord>
  static SENNET_INLINE Bits add_word(Bits sum, int8x16_t x, int8x16_t w) {
    return vdotq_laneq_s32(sum, w, x, kWord);
  }
};
using SymmetricDot = AnyDot;

#else

/// Two products fit 16 bits, unless both are -128 times -128.
template <bool kIsSymmetric>
struct WideningDot : SignedDot {
  static SENNET_INLINE Bits add(Bits sum, int8x16_t x, int8x16_t w) {
    const int16x8_t low = vmull_s8(vget_low_s8(x), vget_low_s8(w));
    const int16x8_t high = vmull_high_s8(x, w);
    if constexpr (kIsSymmetric) {
      return vpadalq_s16(sum, vpaddq_s16(low, high));
    } else {
      return vaddq_s32(sum, vpaddq_s32(vpaddlq_s16(low), vpaddlq_s16(high)));
    }
  }
  template <int kWord>
  static SENNET_INLINE Bits add_word(Bits sum, int8x16_t x, int8x16_t w) {
    return add(sum, repeated<kWord>(x), w);
  }
};
using AnyDot = WideningDot<false>;
using SymmetricDot = WideningDot<true>;

#endif

#elif defined(SENNET_EXTENSION_DOT_PRODUCT)

struct AnyDot {
  static constexpr int32_t kOffset = 0;
  static SENNET_INLINE Bits levels(Bits words) { return words; }
  static SENNET_INLINE Bits weights(Bits words) { return words; }
  static SENNET_INLINE Bits add(Bits sum, Bits x, Bits w) {
#if defined(__GNUC__) && !defined(__clang__) && defined(SENNET_ISA_AVX512)
    // From the intrinsic, GCC copies each sum to another register and back.
    __asm__("vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+v"(sum.data) : "v"(x.data), "v"(w.data));
    return sum;
#elif defined(__GNUC__) && !defined(__clang__)
    __asm__("%{vex%} vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+x"(sum.data) : "x"(x.data), "x"(w.data));
    return sum;
#elif defined(SENNET_ISA_AVX512)
    return _mm512_dpbusd_epi32(sum, x, w);
#else
    return _mm256_dpbusd_avx_epi32(sum, x, w);
#endif
  }
};
using SymmetricDot = AnyDot;

#else

/// vpmaddubsw would saturate, so the even and the odd bytes are multiplied apart, in 16 bits.
struct AnyDot {
  static constexpr int32_t kOffset = 0;
  struct Halves {
    Register even;
    Register odd;
  };

  static SENNET_INLINE Halves levels(Bits words) {
    return {as_register(words & Bits(0x00ff00ff)), SENNET_X86(srli_epi16)(as_register(words), 8)};
  }
  static SENNET_INLINE Halves weights(Bits words) {
    const Register raised = SENNET_X86(slli_epi16)(as_register(words), 8);
    return {SENNET_X86(srai_epi16)(raised, 8), SENNET_X86(srai_epi16)(as_register(words), 8)};
  }
  static SENNET_INLINE Bits add(Bits sum, Halves x, Halves w) {
    return sum + (as_bits(SENNET_X86(madd_epi16)(x.even, w.even)) + as_bits(SENNET_X86(madd_epi16)(x.odd, w.odd)));
  }
};

#if defined(SENNET_ISA_WASM)
using SymmetricDot = AnyDot;
#else
/// Moves each centred level's sign to the weight. vpmaddubsw then adds two products of at most 128 times 127.
struct SymmetricDot {
  static constexpr int32_t kOffset = 128;
  struct Signed {
    Register magnitudes;
#if defined(SENNET_ISA_AVX512)
    __mmask64 signs;
#else
    Register signs;
#endif
  };

  static SENNET_INLINE Signed levels(Bits words) {
    const Register centered = words ^ splat_level(kOffset);
#if defined(SENNET_ISA_AVX512)
    return {_mm512_abs_epi8(centered), _mm512_movepi8_mask(centered)};
#else
    return {SENNET_X86(abs_epi8)(centered), centered};
#endif
  }
  static SENNET_INLINE Bits weights(Bits words) { return words; }
  static SENNET_INLINE Bits add(Bits sum, Signed x, Bits w) {
#if defined(SENNET_ISA_AVX512)
    const Register turned = _mm512_mask_sub_epi8(w, x.signs, Bits(0), w);
#else
    const Register turned = SENNET_X86(sign_epi8)(w, x.signs);
#endif
    return sum + Bits(SENNET_X86(madd_epi16)(SENNET_X86(maddubs_epi16)(x.magnitudes, turned), Bits(0x00010001)));
  }
};
#endif

#endif

/// The bytes of one word of each of a panel's columns.
inline constexpr int kPanelRowBytes = kPanel * kWordBytes;

/// What the sums of one vector of columns start from, so that Dot's products make them those of steps.
template <class Dot>
SENNET_INLINE Bits first_sums(const ByteWeights& weights, int64_t column, int32_t zero) {
  const Bits sums = load_up_to(weights.column_sums, column, weights.columns) * Bits(Dot::kOffset - zero);
  return weights.bias ? sums + load_up_to(weights.bias, column, weights.columns) : sums;
}

}  // namespace sennet::kernels::SENNET_ISA

#pragma once

#include "dot_product.h"

// The dot products of block-quantized weights. Their sides are those of dot_product.h the other way round: each lane
// has four unsigned levels of its own, and all lanes share four signed bytes of a row.
//
// With a dot-product instruction, add_products takes whole bytes and adds to int32. Without one it takes only levels
// below 16, and adds to ShortSums, which is twice as fast as widening each term.
namespace sennet::kernels::SENNET_ISA {

/// The words that 16-bit sums can take: 8 x 2 products of 15 and 128 stay below 2^15.
inline constexpr int kWordsOfShortSums = 8;

#if defined(SENNET_EXTENSION_DOT_PRODUCT)
inline constexpr bool kSumsWholeBytes = true;
#else
inline constexpr bool kSumsWholeBytes = false;
#endif

#if defined(SENNET_ISA_NEON)

/// NEON multiplies signed bytes only, so a level of 8 bits first loses its middle.
inline constexpr bool kSumsSignedBytes = kSumsWholeBytes;

/// The two words of one step of a row.
struct StepBytes {
  int8x8_t words;

  SENNET_INLINE void read(const int8_t* from) { words = vld1_s8(from); }
};

struct ShortSums {
  /// One for each product, of the first two lanes and of the last two.
  int16x8_t low;
  int16x8_t high;

  SENNET_INLINE void clear() { low = high = vdupq_n_s16(0); }
  SENNET_INLINE Bits widened() const { return vpaddlq_s16(vpaddq_s16(low, high)); }
};

template <int kWord>
SENNET_INLINE void add_products(ShortSums& sums, Bits levels, const StepBytes& row) {
  const int8x16_t word = vreinterpretq_s8_s32(vdupq_lane_s32(vreinterpret_s32_s8(row.words), kWord));
  sums.low = vmlal_s8(sums.low, vget_low_s8(vreinterpretq_s8_s32(levels)), vget_low_s8(word));
  sums.high = vmlal_high_s8(sums.high, vreinterpretq_s8_s32(levels), word);
}

#if defined(SENNET_EXTENSION_DOT_PRODUCT)
template <int kWord>
SENNET_INLINE void add_products(Bits& sums, Bits levels, const StepBytes& row) {
  sums = vdotq_lane_s32(sums, vreinterpretq_s8_s32(levels), row.words, kWord);
}
#endif

#else

inline constexpr bool kSumsSignedBytes = false;

struct StepBytes {
  const uint8_t* words;

  SENNET_INLINE void read(const int8_t* from) { words = reinterpret_cast<const uint8_t*>(from); }
};

struct ShortSums {
  /// Two for each lane.
  Bits pairs;

  SENNET_INLINE void clear() { pairs = Bits(0); }
  SENNET_INLINE Bits widened() const {
    return as_bits(SENNET_X86(madd_epi16)(as_register(pairs), as_register(Bits(0x00010001))));
  }
};

template <int kWord>
SENNET_INLINE void add_products(ShortSums& sums, Bits levels, const StepBytes& row) {
  const Register word = as_register(splat_word(row.words + kWord * kWordBytes));
  const Register products = SENNET_X86(maddubs_epi16)(as_register(levels), word);
#if defined(__GNUC__) && !defined(__clang__) && defined(SENNET_ISA_AVX2)
  // Left to regroup the additions, GCC holds all products at once and runs out of registers.
  __asm__("vpaddw {%1, %0, %0|%0, %0, %1}" : "+x"(sums.pairs.data) : "x"(products));
#else
  sums.pairs = as_bits(SENNET_X86(add_epi16)(as_register(sums.pairs), products));
#endif
}

#if defined(SENNET_EXTENSION_DOT_PRODUCT)
template <int kWord>
SENNET_INLINE void add_products(Bits& sums, Bits levels, const StepBytes& row) {
  sums = AnyDot::add(sums, levels, splat_word(row.words + kWord * kWordBytes));
}
#endif

#endif

/// The low or the high four bits of each byte.
template <bool kIsHigh>
SENNET_INLINE Bits nibbles(Bits bytes) {
  if constexpr (kIsHigh) {
#if defined(SENNET_ISA_NEON)
    return as_bits(vshrq_n_u8(as_levels(bytes), 4));
#else
    return (bytes >> 4) & splat_level(15);
#endif
  } else {
    return bytes & splat_level(15);
  }
}

}  // namespace sennet::kernels::SENNET_ISA

#pragma once

#include "levels.h"

// A LevelTable holds 256 entries in the form that its instruction set looks up fastest. table[levels] is a vector of
// their entries.
namespace sennet::kernels::SENNET_ISA {

#if defined(SENNET_ISA_NEON)

class LevelTable {
 public:
  SENNET_INLINE explicit LevelTable(const uint8_t* entries)
      : quarters_{vld1q_u8_x4(entries), vld1q_u8_x4(entries + 64), vld1q_u8_x4(entries + 128),
                  vld1q_u8_x4(entries + 192)} {}

  /// An index beyond a quarter leaves its lane as it is.
  SENNET_INLINE Bits operator[](Bits levels) const {
    const uint8x16_t index = as_levels(levels);
    uint8x16_t found = vqtbl4q_u8(quarters_[0], index);
    found = vqtbx4q_u8(found, quarters_[1], veorq_u8(index, vdupq_n_u8(64)));
    found = vqtbx4q_u8(found, quarters_[2], veorq_u8(index, vdupq_n_u8(128)));
    return as_bits(vqtbx4q_u8(found, quarters_[3], veorq_u8(index, vdupq_n_u8(192))));
  }

 private:
  uint8x16x4_t quarters_[4];
};

#elif defined(SENNET_ISA_AVX512)

/// The table as 128 pairs of entries, of which one permutation reaches 64.
class LevelTable {
 public:
  SENNET_INLINE explicit LevelTable(const uint8_t* entries)
      : quarters_{load_bits(entries), load_bits(entries + 64), load_bits(entries + 128), load_bits(entries + 192)} {}

  SENNET_INLINE Bits operator[](Bits levels) const {
    const __m512i for_even = pairs_at(_mm512_srli_epi16(levels, 1), _mm512_slli_epi16(levels, 8));
    const __m512i for_odd = pairs_at(_mm512_srli_epi16(levels, 9), levels);
    constexpr __mmask64 kOddBytes = 0xaaaaaaaaaaaaaaaa;
    const __m512i firsts = _mm512_mask_blend_epi8(kOddBytes, for_even, _mm512_slli_epi16(for_odd, 8));
    const __m512i seconds = _mm512_mask_blend_epi8(kOddBytes, _mm512_srli_epi16(for_even, 8), for_odd);
    return _mm512_mask_blend_epi8(_mm512_test_epi8_mask(levels, splat_level(1)), firsts, seconds);
  }

 private:
  /// The sign of each 16 bits of `halves` tells the table's halves apart.
  SENNET_INLINE __m512i pairs_at(__m512i index, __m512i halves) const {
    return _mm512_mask_blend_epi16(_mm512_movepi16_mask(halves),
                                   _mm512_permutex2var_epi16(quarters_[0], index, quarters_[1]),
                                   _mm512_permutex2var_epi16(quarters_[2], index, quarters_[3]));
  }

  __m512i quarters_[4];
};

#else

/// A shuffle reaches 16 entries, and gives 0 for a negative index. So each row of 16 is stored as its difference from
/// the row before, and the rows of a half that a level reaches add up to its entry.
class LevelTable {
 public:
  SENNET_INLINE explicit LevelTable(const uint8_t* entries) {
    for (int row = 0; row < 2 * kHalfRows; ++row) {
      __m128i difference = load_sixteen(entries + row * 16);
      if (row % kHalfRows > 0) difference = _mm_xor_si128(difference, load_sixteen(entries + (row - 1) * 16));
      for (int copy = 0; copy < kVectorBytes; copy += 16) store_sixteen(rows_[row] + copy, difference);
    }
  }

  SENNET_INLINE Bits operator[](Bits levels) const {
    Register index = as_register(levels & splat_level(127));
    Bits low(0);
    Bits high(0);
    unrolled<kHalfRows>([&]<int kRow>() SENNET_INLINE_LAMBDA {
      low = low ^ as_bits(SENNET_X86(shuffle_epi8)(as_register(load_bits(rows_[kRow])), index));
      high = high ^ as_bits(SENNET_X86(shuffle_epi8)(as_register(load_bits(rows_[kHalfRows + kRow])), index));
      index = SENNET_X86(sub_epi8)(index, as_register(splat_level(16)));
    });
    return as_bits(SENNET_X86(blendv_epi8)(as_register(low), as_register(high), as_register(levels)));
  }

 private:
  static constexpr int kHalfRows = 8;
  alignas(kVectorBytes) uint8_t rows_[2 * kHalfRows][kVectorBytes];
};

#endif

}  // namespace sennet::kernels::SENNET_ISA

#pragma once

#include "panel.h"

#if defined(SENNET_ISA_WASM)
#include <nmmintrin.h>
#endif

// Vectors of 8-bit levels, and the ways between them and lanes of int32. xsimd has few of these, so like simd.h this
// header tells instruction sets apart. WebAssembly takes the SSE forms, which Emscripten translates.
namespace sennet::kernels::SENNET_ISA {

inline constexpr int kVectorBytes = kLanes * kWordBytes;

/// The lanes of one panel of columns.
struct PanelBits {
  Bits part[kPanelVectors];
};

SENNET_INLINE Bits load_bits(const void* from) { return to_bits(load(static_cast<const float*>(from))); }
SENNET_INLINE void store_bits(void* to, Bits bits) { store(static_cast<float*>(to), from_bits(bits)); }

/// As load_first, but `count` may be anything: no lane is read for 0 or less.
SENNET_INLINE Vec load_up_to(const float* from, int64_t first, int64_t count) {
  if (count - first >= kLanes) return load(from + first);
  return count > first ? load_first(from + first, count - first) : Vec(0.0f);
}
SENNET_INLINE Bits load_up_to(const int32_t* from, int64_t first, int64_t count) {
  return to_bits(load_up_to(reinterpret_cast<const float*>(from), first, count));
}

SENNET_INLINE Vec load_columns(const ColumnFloats& constants, int64_t first, int64_t count) {
  return constants.splat ? Vec(*constants.data) : load_up_to(constants.data, first, count);
}

/// The four bytes at `from`, in every lane.
SENNET_INLINE Bits splat_word(const uint8_t* from) {
  int32_t word;
  std::memcpy(&word, from, sizeof word);
  return Bits(word);
}
SENNET_INLINE Bits splat_level(uint8_t level) { return Bits(static_cast<int32_t>(level * 0x01010101u)); }

/// Copies fewer than 2 kPiece bytes, as two pieces that may overlap.
template <int kPiece>
SENNET_INLINE void copy_few_bytes(uint8_t* to, const uint8_t* from, int64_t count) {
  if (count >= kPiece) {
    std::memcpy(to, from, kPiece);
    std::memcpy(to + count - kPiece, from + count - kPiece, kPiece);
  } else if constexpr (kPiece > 1) {
    copy_few_bytes<kPiece / 2>(to, from, count);
  }
}

// load_first_levels and store_first_levels touch `count` bytes, from 1 to less than a vector.
#if defined(SENNET_ISA_AVX512)
SENNET_INLINE __mmask64 first_bytes(int64_t count) { return (uint64_t{1} << count) - 1; }
SENNET_INLINE Bits load_first_levels(const uint8_t* from, int64_t count) {
  return _mm512_maskz_loadu_epi8(first_bytes(count), from);
}
SENNET_INLINE void store_first_levels(uint8_t* to, Bits levels, int64_t count) {
  _mm512_mask_storeu_epi8(to, first_bytes(count), levels);
}
#else
SENNET_INLINE Bits load_first_levels(const uint8_t* from, int64_t count) {
  uint8_t bytes[kVectorBytes] = {};
  copy_few_bytes<kVectorBytes / 2>(bytes, from, count);
  return load_bits(bytes);
}
SENNET_INLINE void store_first_levels(uint8_t* to, Bits levels, int64_t count) {
  uint8_t bytes[kVectorBytes];
  store_bits(bytes, levels);
  copy_few_bytes<kVectorBytes / 2>(to, bytes, count);
}
#endif

/// For any positive count, of which they touch a vector at most.
SENNET_INLINE Bits load_levels(const uint8_t* from, int64_t count) {
  return count >= kVectorBytes ? load_bits(from) : load_first_levels(from, count);
}
SENNET_INLINE void store_levels(uint8_t* to, Bits levels, int64_t count) {
  if (count >= kVectorBytes) {
    store_bits(to, levels);
  } else {
    store_first_levels(to, levels, count);
  }
}

#if defined(SENNET_ISA_NEON)

SENNET_INLINE uint8x16_t as_levels(Bits bits) { return vreinterpretq_u8_s32(bits); }
SENNET_INLINE Bits as_bits(uint8x16_t levels) { return vreinterpretq_s32_u8(levels); }

SENNET_INLINE Bits larger_levels(Bits a, Bits b) { return as_bits(vmaxq_u8(as_levels(a), as_levels(b))); }
SENNET_INLINE Bits clamp_lanes(Bits x, Bits low, Bits high) { return vminq_s32(vmaxq_s32(x, low), high); }

SENNET_INLINE PanelBits widen_panel(const uint8_t* from) {
  const uint8x16_t levels = vld1q_u8(from);
  const uint16x8_t low = vmovl_u8(vget_low_u8(levels));
  const uint16x8_t high = vmovl_high_u8(levels);
  return {{vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(low))), vreinterpretq_s32_u32(vmovl_high_u16(low)),
           vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(high))), vreinterpretq_s32_u32(vmovl_high_u16(high))}};
}
SENNET_INLINE void narrow_panel(uint8_t* to, const PanelBits& levels) {
  const uint8x16_t low = vuzp1q_u8(as_levels(levels.part[0]), as_levels(levels.part[1]));
  const uint8x16_t high = vuzp1q_u8(as_levels(levels.part[2]), as_levels(levels.part[3]));
  vst1q_u8(to, vuzp1q_u8(low, high));
}

SENNET_INLINE void store_interleaved(uint8_t* to, Bits a, Bits b, Bits c, Bits d) {
  const uint8x16x4_t rows = {{as_levels(a), as_levels(b), as_levels(c), as_levels(d)}};
  vst4q_u8(to, rows);
}

#else

// SENNET_X86(name) is that intrinsic at the width of this set.
#if defined(SENNET_ISA_AVX512)
#define SENNET_X86(name) _mm512_##name
using Register = __m512i;
#elif defined(SENNET_ISA_AVX2)
#define SENNET_X86(name) _mm256_##name
using Register = __m256i;
#else
#define SENNET_X86(name) _mm_##name
using Register = __m128i;
#endif

#if defined(SENNET_ISA_WASM)
SENNET_INLINE Register as_register(Bits bits) { return __builtin_bit_cast(Register, bits.data); }
SENNET_INLINE Bits as_bits(Register value) { return __builtin_bit_cast(Bits::register_type, value); }
#else
SENNET_INLINE Register as_register(Bits bits) { return bits; }
SENNET_INLINE Bits as_bits(Register value) { return value; }
#endif

SENNET_INLINE __m128i load_sixteen(const uint8_t* from) {
  return _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
}
SENNET_INLINE void store_sixteen(uint8_t* to, __m128i levels) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), levels);
}

SENNET_INLINE Bits larger_levels(Bits a, Bits b) {
  return as_bits(SENNET_X86(max_epu8)(as_register(a), as_register(b)));
}
SENNET_INLINE Bits clamp_lanes(Bits x, Bits low, Bits high) {
  return as_bits(SENNET_X86(min_epi32)(SENNET_X86(max_epi32)(as_register(x), as_register(low)), as_register(high)));
}

// Unpacking works within each 16 bytes. spread_words deals a vector's words out among those, so that they come back in
// order.
#if defined(SENNET_ISA_AVX512)
SENNET_INLINE PanelBits widen_panel(const uint8_t* from) { return {{_mm512_cvtepu8_epi32(load_sixteen(from))}}; }
SENNET_INLINE void narrow_panel(uint8_t* to, const PanelBits& levels) {
  store_sixteen(to, _mm512_cvtepi32_epi8(levels.part[0]));
}
SENNET_INLINE Register spread_words(Bits levels) {
  static constexpr int32_t kOrder[] = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  return _mm512_permutexvar_epi32(load_bits(kOrder), levels);
}
#elif defined(SENNET_ISA_AVX2)
SENNET_INLINE PanelBits widen_panel(const uint8_t* from) {
  return {{_mm256_cvtepu8_epi32(_mm_loadu_si64(from)), _mm256_cvtepu8_epi32(_mm_loadu_si64(from + kLanes))}};
}
SENNET_INLINE void narrow_panel(uint8_t* to, const PanelBits& levels) {
  const __m256i halves = _mm256_packus_epi32(levels.part[0], levels.part[1]);
  const __m128i bytes = _mm_packus_epi16(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
  store_sixteen(to, _mm_shuffle_epi32(bytes, _MM_SHUFFLE(3, 1, 2, 0)));
}
SENNET_INLINE Register spread_words(Bits levels) {
  return _mm256_permutevar8x32_epi32(levels, _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7));
}
#else
SENNET_INLINE PanelBits widen_panel(const uint8_t* from) {
  const __m128i zero = _mm_setzero_si128();
  const __m128i low = _mm_unpacklo_epi8(load_sixteen(from), zero);
  const __m128i high = _mm_unpackhi_epi8(load_sixteen(from), zero);
  return {{as_bits(_mm_unpacklo_epi16(low, zero)), as_bits(_mm_unpackhi_epi16(low, zero)),
           as_bits(_mm_unpacklo_epi16(high, zero)), as_bits(_mm_unpackhi_epi16(high, zero))}};
}
SENNET_INLINE void narrow_panel(uint8_t* to, const PanelBits& levels) {
  const __m128i low = _mm_packus_epi32(as_register(levels.part[0]), as_register(levels.part[1]));
  const __m128i high = _mm_packus_epi32(as_register(levels.part[2]), as_register(levels.part[3]));
  store_sixteen(to, _mm_packus_epi16(low, high));
}
SENNET_INLINE Register spread_words(Bits levels) { return as_register(levels); }
#endif

SENNET_INLINE void store_interleaved(uint8_t* to, Bits a, Bits b, Bits c, Bits d) {
  const Register rows[] = {spread_words(a), spread_words(b), spread_words(c), spread_words(d)};
  const Register ab_low = SENNET_X86(unpacklo_epi8)(rows[0], rows[1]);
  const Register ab_high = SENNET_X86(unpackhi_epi8)(rows[0], rows[1]);
  const Register cd_low = SENNET_X86(unpacklo_epi8)(rows[2], rows[3]);
  const Register cd_high = SENNET_X86(unpackhi_epi8)(rows[2], rows[3]);
  store_bits(to, as_bits(SENNET_X86(unpacklo_epi16)(ab_low, cd_low)));
  store_bits(to + kVectorBytes, as_bits(SENNET_X86(unpackhi_epi16)(ab_low, cd_low)));
  store_bits(to + 2 * kVectorBytes, as_bits(SENNET_X86(unpacklo_epi16)(ab_high, cd_high)));
  store_bits(to + 3 * kVectorBytes, as_bits(SENNET_X86(unpackhi_epi16)(ab_high, cd_high)));
}

#endif

// widen_panel and narrow_panel, which takes lanes from 0 to 255, move a whole panel. These touch `count` levels of one.
#if defined(SENNET_ISA_AVX512)
SENNET_INLINE PanelBits widen_first(const uint8_t* from, int64_t count) {
  return {{_mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(first_lanes(count), from))}};
}
SENNET_INLINE void narrow_first(uint8_t* to, const PanelBits& levels, int64_t count) {
  _mm_mask_storeu_epi8(to, first_lanes(count), _mm512_cvtepi32_epi8(levels.part[0]));
}
#else
SENNET_INLINE PanelBits widen_first(const uint8_t* from, int64_t count) {
  uint8_t bytes[kPanel] = {};
  copy_few_bytes<kPanel / 2>(bytes, from, count);
  return widen_panel(bytes);
}
SENNET_INLINE void narrow_first(uint8_t* to, const PanelBits& levels, int64_t count) {
  uint8_t bytes[kPanel];
  narrow_panel(bytes, levels);
  copy_few_bytes<kPanel / 2>(to, bytes, count);
}
#endif

/// For any positive count, of which they touch a panel at most.
SENNET_INLINE PanelBits widen_levels(const uint8_t* from, int64_t count) {
  return count >= kPanel ? widen_panel(from) : widen_first(from, count);
}
SENNET_INLINE void narrow_levels(uint8_t* to, const PanelBits& levels, int64_t count) {
  if (count >= kPanel) {
    narrow_panel(to, levels);
  } else {
    narrow_first(to, levels, count);
  }
}

/// Adding this to a float within 2^22 of 0 rounds it to even, and leaves the whole number in the low bits. The bits of
/// any other sum are still in order with those, so an integer clamp serves for all.
inline constexpr float kRounder = 0x1.8p23f;
inline constexpr int32_t kRounderBits = 0x4b400000;

}  // namespace sennet::kernels::SENNET_ISA

#pragma once

#include "simd.h"

// A transposition in registers, which tells instruction sets apart as simd.h does. Each group of four lanes is loaded
// from a row of its own and turned within itself, since no CPU is slow at shuffles that stay inside such a group.
namespace sennet::kernels::SENNET_ISA {

// load_quads takes each group of four lanes `stride` floats behind the one before. zip_low and zip_high interleave the
// first and the last two lanes of each group. What xsimd's zips do to wide vectors depends on its version.
#if defined(SENNET_ISA_AVX512)
SENNET_INLINE Vec load_quads(const float* from, int64_t stride) {
  const __m512 one = _mm512_castps128_ps512(_mm_loadu_ps(from));
  const __m512 two = _mm512_insertf32x4(one, _mm_loadu_ps(from + stride), 1);
  const __m512 three = _mm512_insertf32x4(two, _mm_loadu_ps(from + 2 * stride), 2);
  return _mm512_insertf32x4(three, _mm_loadu_ps(from + 3 * stride), 3);
}
SENNET_INLINE Vec zip_low(Vec a, Vec b) { return _mm512_unpacklo_ps(a, b); }
SENNET_INLINE Vec zip_high(Vec a, Vec b) { return _mm512_unpackhi_ps(a, b); }
#elif defined(SENNET_ISA_AVX2)
SENNET_INLINE Vec load_quads(const float* from, int64_t stride) {
  return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(from)), _mm_loadu_ps(from + stride), 1);
}
SENNET_INLINE Vec zip_low(Vec a, Vec b) { return _mm256_unpacklo_ps(a, b); }
SENNET_INLINE Vec zip_high(Vec a, Vec b) { return _mm256_unpackhi_ps(a, b); }
#else
SENNET_INLINE Vec load_quads(const float* from, int64_t /*stride*/) { return load(from); }
SENNET_INLINE Vec zip_low(Vec a, Vec b) { return xsimd::zip_lo(a, b); }
SENNET_INLINE Vec zip_high(Vec a, Vec b) { return xsimd::zip_hi(a, b); }
#endif

/// Reads four floats of each of kLanes rows. Lane r of columns[c] is then float c of row r.
SENNET_INLINE void load_turned(const float* from, int64_t stride, Vec (&columns)[kQuadLanes]) {
  const Vec first = load_quads(from, kQuadLanes * stride);
  const Vec second = load_quads(from + stride, kQuadLanes * stride);
  const Vec third = load_quads(from + 2 * stride, kQuadLanes * stride);
  const Vec fourth = load_quads(from + 3 * stride, kQuadLanes * stride);
  const Vec even_low = zip_low(first, third);
  const Vec even_high = zip_high(first, third);
  const Vec odd_low = zip_low(second, fourth);
  const Vec odd_high = zip_high(second, fourth);
  columns[0] = zip_low(even_low, odd_low);
  columns[1] = zip_high(even_low, odd_low);
  columns[2] = zip_low(even_high, odd_high);
  columns[3] = zip_high(even_high, odd_high);
}

}  // namespace sennet::kernels::SENNET_ISA

#include <cstring>

#include "kernel_set.h"
#include "simd.h"

namespace sennet::kernels::SENNET_ISA {
namespace {

SENNET_INLINE void transpose_4x4(const float* from, int64_t from_stride, float* to, int64_t to_stride) {
  Quad rows[4];
  unrolled<4>([&](auto i) SENNET_INLINE_LAMBDA { rows[i] = Quad::load_unaligned(from + i * from_stride); });
  const Quad even_low = xsimd::zip_lo(rows[0], rows[2]), even_high = xsimd::zip_hi(rows[0], rows[2]);
  const Quad odd_low = xsimd::zip_lo(rows[1], rows[3]), odd_high = xsimd::zip_hi(rows[1], rows[3]);
  xsimd::zip_lo(even_low, odd_low).store_unaligned(to);
  xsimd::zip_hi(even_low, odd_low).store_unaligned(to + to_stride);
  xsimd::zip_lo(even_high, odd_high).store_unaligned(to + 2 * to_stride);
  xsimd::zip_hi(even_high, odd_high).store_unaligned(to + 3 * to_stride);
}

/// For a side below 4, such as the colours of an image.
template <int kShort>
void transpose_thin(const float* from, int64_t from_step, int64_t from_across, float* to, int64_t to_step,
                    int64_t to_across, int64_t length) {
  for (; length > 0; --length, from += from_step, to += to_step) {
    unrolled<kShort>(
        [&](auto i) SENNET_INLINE_LAMBDA { std::memcpy(to + i * to_across, from + i * from_across, sizeof(float)); });
  }
}

}  // namespace

void transpose(const float* from, int64_t from_stride, float* to, int64_t to_stride, int64_t rows, int64_t columns) {
  if (rows <= 0 || columns <= 0) return;
  constexpr decltype(&transpose_thin<1>) kThin[] = {nullptr, transpose_thin<1>, transpose_thin<2>, transpose_thin<3>};
  if (rows < 4) return kThin[rows](from, 1, from_stride, to, to_stride, 1, columns);
  if (columns < 4) return kThin[columns](from, from_stride, 1, to, 1, to_stride, rows);
  // Bands of 16 rows write whole cache lines. The last block of each side overlaps the one before.
  for (int64_t band = 0; band < rows; band += 16) {
    for (int64_t next_column = 0; next_column < columns; next_column += 4) {
      const int64_t column = least(next_column, columns - 4);
      for (int64_t next_row = band; next_row < least(band + 16, rows); next_row += 4) {
        const int64_t row = least(next_row, rows - 4);
        transpose_4x4(from + row * from_stride + column, from_stride, to + column * to_stride + row, to_stride);
      }
    }
  }
}

}  // namespace sennet::kernels::SENNET_ISA

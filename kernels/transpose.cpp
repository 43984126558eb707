#include <cstring>

#include "kernel_set.h"
#include "simd.h"

namespace sennet::kernels::SENNET_ISA {
namespace {

/// Reads kRows rows of four, and writes kColumns. What a short side lacks is filled with repeats.
template <int kRows = 4, int kColumns = 4>
SENNET_INLINE void transpose_4x4(const float* from, int64_t from_stride, float* to, int64_t to_stride) {
  Quad rows[4];
  unrolled<4>([&](auto i) SENNET_INLINE_LAMBDA { rows[i] = Quad::load_unaligned(from + i % kRows * from_stride); });
  const Quad even[] = {xsimd::zip_lo(rows[0], rows[2]), xsimd::zip_hi(rows[0], rows[2])};
  const Quad odd[] = {xsimd::zip_lo(rows[1], rows[3]), xsimd::zip_hi(rows[1], rows[3])};
  unrolled<kColumns>([&](auto i) SENNET_INLINE_LAMBDA {
    (i % 2 ? xsimd::zip_hi(even[i / 2], odd[i / 2]) : xsimd::zip_lo(even[i / 2], odd[i / 2]))
        .store_unaligned(to + i * to_stride);
  });
}

/// Turns two or three planes into dense pixels, and returns how many it did.
template <int kPlanes>
int64_t interleave(const float* from, int64_t from_stride, float* to, int64_t length) {
  int64_t done = 0;
  // Three planes write one element too many, which belongs to the next pixel.
  for (; done + 4 + kPlanes % 2 <= length; done += 4, from += 4, to += 4 * kPlanes) {
    if constexpr (kPlanes == 2) {
      const Quad first = Quad::load_unaligned(from), second = Quad::load_unaligned(from + from_stride);
      xsimd::zip_lo(first, second).store_unaligned(to);
      xsimd::zip_hi(first, second).store_unaligned(to + 4);
    } else {
      transpose_4x4<kPlanes, 4>(from, from_stride, to, kPlanes);
    }
  }
  return done;
}

/// The reverse, whose loads reach into the next pixel.
template <int kPlanes>
int64_t separate(const float* from, float* to, int64_t to_stride, int64_t length) {
  int64_t done = 0;
  for (; done + 5 <= length; done += 4) transpose_4x4<4, kPlanes>(from + done * kPlanes, kPlanes, to + done, to_stride);
  return done;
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
  if (rows < 4) {
    const int64_t done = rows == 1 || to_stride != rows
                             ? 0
                             : (rows == 2 ? interleave<2> : interleave<3>)(from, from_stride, to, columns);
    return kThin[rows](from + done, 1, from_stride, to + done * to_stride, to_stride, 1, columns - done);
  }
  if (columns < 4) {
    const int64_t done = columns == 1 || from_stride != columns
                             ? 0
                             : (columns == 2 ? separate<2> : separate<3>)(from, to, to_stride, rows);
    return kThin[columns](from + done * from_stride, from_stride, 1, to + done, 1, to_stride, rows - done);
  }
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

#include <cstring>

#include "kernel_set.h"
#include "tuning.h"

// Transposes a matrix in blocks of 4 x 4, on every instruction set, since memory sets the pace. A side below 4, such as
// the colours of an image, has ways of its own. Elements are only moved, so any bits survive.
namespace sennet::kernels::SENNET_ISA {
namespace {

/// Reads kRows rows of four, and writes kColumns. What a short side lacks is filled with repeats.
template <int kRows, int kColumns>
SENNET_INLINE void transpose_block(const float* from, int64_t from_stride, float* to, int64_t to_stride) {
  Quad rows[kQuadLanes];
  unrolled<kQuadLanes>(
      [&]<int kRow>() SENNET_INLINE_LAMBDA { rows[kRow] = Quad::load_unaligned(from + kRow % kRows * from_stride); });
  const Quad even[] = {xsimd::zip_lo(rows[0], rows[2]), xsimd::zip_hi(rows[0], rows[2])};
  const Quad odd[] = {xsimd::zip_lo(rows[1], rows[3]), xsimd::zip_hi(rows[1], rows[3])};
  unrolled<kColumns>([&]<int kColumn>() SENNET_INLINE_LAMBDA {
    if constexpr (kColumn % 2 == 0) {
      xsimd::zip_lo(even[kColumn / 2], odd[kColumn / 2]).store_unaligned(to + kColumn * to_stride);
    } else {
      xsimd::zip_hi(even[kColumn / 2], odd[kColumn / 2]).store_unaligned(to + kColumn * to_stride);
    }
  });
}

/// Turns two or three planes into dense pixels, and returns how many it did.
template <int kPlanes>
SENNET_INLINE int64_t interleave(const float* from, int64_t from_stride, float* to, int64_t length) {
  // Three planes write one element too many, so another pixel must follow.
  constexpr int kPixelsTouched = kQuadLanes + kPlanes % 2;
  int64_t done = 0;
  for (; done + kPixelsTouched <= length; done += kQuadLanes) {
    if constexpr (kPlanes == 2) {
      const Quad first = Quad::load_unaligned(from);
      const Quad second = Quad::load_unaligned(from + from_stride);
      xsimd::zip_lo(first, second).store_unaligned(to);
      xsimd::zip_hi(first, second).store_unaligned(to + kQuadLanes);
    } else {
      transpose_block<kPlanes, kQuadLanes>(from, from_stride, to, kPlanes);
    }
    from += kQuadLanes;
    to += kQuadLanes * kPlanes;
  }
  return done;
}

/// The reverse, whose loads reach into the next pixel.
template <int kPlanes>
SENNET_INLINE int64_t separate(const float* from, float* to, int64_t to_stride, int64_t length) {
  int64_t done = 0;
  for (; done + kQuadLanes < length; done += kQuadLanes) {
    transpose_block<kQuadLanes, kPlanes>(from + done * kPlanes, kPlanes, to + done, to_stride);
  }
  return done;
}

/// Copies element by element. A step moves along the long side, and `across` along the short one.
template <int kShort>
SENNET_INLINE void copy_thin(const float* from, int64_t from_step, int64_t from_across, float* to, int64_t to_step,
                             int64_t to_across, int64_t length) {
  for (; length > 0; --length) {
    unrolled<kShort>([&]<int kIndex>() SENNET_INLINE_LAMBDA {
      std::memcpy(to + kIndex * to_across, from + kIndex * from_across, sizeof(float));
    });
    from += from_step;
    to += to_step;
  }
}

template <int kRows>
SENNET_KERNEL void transpose_few_rows(const float* from, int64_t from_stride, float* to, int64_t to_stride,
                                      int64_t columns) {
  int64_t done = 0;
  if constexpr (kRows > 1) {
    if (to_stride == kRows) done = interleave<kRows>(from, from_stride, to, columns);
  }
  copy_thin<kRows>(from + done, 1, from_stride, to + done * to_stride, to_stride, 1, columns - done);
}

template <int kColumns>
SENNET_KERNEL void transpose_few_columns(const float* from, int64_t from_stride, float* to, int64_t to_stride,
                                         int64_t rows) {
  int64_t done = 0;
  if constexpr (kColumns > 1) {
    if (from_stride == kColumns) done = separate<kColumns>(from, to, to_stride, rows);
  }
  copy_thin<kColumns>(from + done * from_stride, from_stride, 1, to + done, 1, to_stride, rows - done);
}

/// The last block of each side overlaps the one before.
SENNET_KERNEL void transpose_in_bands(const float* from, int64_t from_stride, float* to, int64_t to_stride,
                                      int64_t rows, int64_t columns) {
  SENNET_ASSERT(rows >= kQuadLanes && columns >= kQuadLanes);
  int64_t band_rows = kTransposeBandRows;
  if (from_stride % kCollidingRowFloats == 0) {
    band_rows = to_stride % (kCollidingRowFloats / 2) == 0 ? kTwiceCollidingBandRows : kCollidingBandRows;
  }
  for (int64_t band = 0; band < rows; band += band_rows) {
    const int64_t band_end = least(band + band_rows, rows);
    for (int64_t next_column = 0; next_column < columns; next_column += kQuadLanes) {
      const int64_t column = least(next_column, columns - kQuadLanes);
      for (int64_t next_row = band; next_row < band_end; next_row += kQuadLanes) {
        const int64_t row = least(next_row, rows - kQuadLanes);
        transpose_block<kQuadLanes, kQuadLanes>(from + row * from_stride + column, from_stride,
                                                to + column * to_stride + row, to_stride);
      }
    }
  }
}

}  // namespace

void transpose(const float* from, int64_t from_stride, float* to, int64_t to_stride, int64_t rows, int64_t columns) {
  if (rows <= 0 || columns <= 0) return;
  SENNET_ASSERT(from && to);
  switch (rows) {
    case 1: return transpose_few_rows<1>(from, from_stride, to, to_stride, columns);
    case 2: return transpose_few_rows<2>(from, from_stride, to, to_stride, columns);
    case 3: return transpose_few_rows<3>(from, from_stride, to, to_stride, columns);
    default: break;
  }
  switch (columns) {
    case 1: return transpose_few_columns<1>(from, from_stride, to, to_stride, rows);
    case 2: return transpose_few_columns<2>(from, from_stride, to, to_stride, rows);
    case 3: return transpose_few_columns<3>(from, from_stride, to, to_stride, rows);
    default: return transpose_in_bands(from, from_stride, to, to_stride, rows, columns);
  }
}

}  // namespace sennet::kernels::SENNET_ISA

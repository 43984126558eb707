#pragma once

#include "dot_product.h"

// The innermost loops of a product of bytes: a tile of sums in registers, to which one segment of its rows is added.
namespace sennet::kernels::SENNET_ISA {

template <class Dot, int kRows, int kVectors>
struct ByteTile {
  Bits sums[kRows][kVectors];
  const uint8_t* rows[kRows];
  /// The next word of the first panel.
  const int8_t* weights;
  int64_t panel_bytes;

  template <int kVector>
  SENNET_INLINE Bits weights_of(int word = 0) const {
    return load_bits(weights + kVector / kPanelVectors * panel_bytes + kVector % kPanelVectors * kVectorBytes +
                     word * kPanelRowBytes);
  }

  /// `at` is where the word lies in each row.
  SENNET_INLINE void add_word(int64_t at) {
    decltype(Dot::weights(Bits())) columns[kVectors];
    unrolled<kVectors>([&]<int kVector>()
                           SENNET_INLINE_LAMBDA { columns[kVector] = Dot::weights(weights_of<kVector>()); });
    decltype(Dot::levels(Bits())) levels;
    unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA {
      if constexpr (kVector == 0) levels = Dot::levels(splat_word(rows[kRow] + at));
      sums[kRow][kVector] = Dot::add(sums[kRow][kVector], levels, columns[kVector]);
    });
    weights += kPanelRowBytes;
  }

#if defined(SENNET_ISA_NEON)
  /// NEON loads four words of a row at once, and multiplies by a lane.
  SENNET_INLINE void add_four_words(int64_t at) {
    decltype(Dot::levels(Bits())) levels[kRows];
    unrolled<kRows>([&]<int kRow>() SENNET_INLINE_LAMBDA { levels[kRow] = Dot::levels(load_bits(rows[kRow] + at)); });
    int8x16_t column;
    unrolled<kLanes * kVectors, kRows>([&]<int kPlace, int kRow>() SENNET_INLINE_LAMBDA {
      constexpr int kWord = kPlace / kVectors;
      constexpr int kVector = kPlace % kVectors;
      if constexpr (kRow == 0) column = Dot::weights(weights_of<kVector>(kWord));
      sums[kRow][kVector] = Dot::template add_word<kWord>(sums[kRow][kVector], levels[kRow], column);
    });
    weights += kLanes * kPanelRowBytes;
  }
#endif

#if defined(SENNET_EXTENSION_MATRIX_PRODUCT)
  /// Swaps the second half of `a` with the first of `b`.
  static SENNET_INLINE void swap_halves(Bits& a, Bits& b) {
    const int64x2_t first = vreinterpretq_s64_s32(a);
    const int64x2_t second = vreinterpretq_s64_s32(b);
    a = vreinterpretq_s32_s64(vzip1q_s64(first, second));
    b = vreinterpretq_s32_s64(vzip2q_s64(first, second));
  }

  /// Turns the sums of each two rows into blocks of 2 x 2, or back.
  SENNET_INLINE void swap_blocks() {
    unrolled<kRows / 2, kVectors>([&]<int kPair, int kVector>() SENNET_INLINE_LAMBDA {
      swap_halves(sums[2 * kPair][kVector], sums[2 * kPair + 1][kVector]);
    });
  }

  /// One instruction multiplies two words of two rows by those of two columns.
  SENNET_INLINE void add_four_words_to_blocks(int64_t at) {
    Bits levels[kRows];
    unrolled<kRows>([&]<int kRow>() SENNET_INLINE_LAMBDA {
      levels[kRow] = load_bits(rows[kRow] + at);
      if constexpr (kRow % 2 == 1) swap_halves(levels[kRow - 1], levels[kRow]);
    });
    int8x16_t columns[2];
    unrolled<2 * kVectors, kRows>([&]<int kPlace, int kRow>() SENNET_INLINE_LAMBDA {
      constexpr int kHalf = kPlace / kVectors;
      constexpr int kVector = kPlace % kVectors;
      if constexpr (kRow == 0) {
        const Bits first = weights_of<kVector>(2 * kHalf);
        const Bits second = weights_of<kVector>(2 * kHalf + 1);
        columns[0] = as_weights(vzip1q_s32(first, second));
        columns[1] = as_weights(vzip2q_s32(first, second));
      }
      sums[kRow][kVector] =
          vusmmlaq_s32(sums[kRow][kVector], as_levels(levels[kRow / 2 * 2 + kHalf]), columns[kRow % 2]);
    });
    weights += kLanes * kPanelRowBytes;
  }
#endif

  /// Adds the words from byte `at` to byte `end` of each row.
  SENNET_INLINE void add_segment(int64_t at, int64_t end) {
#if defined(SENNET_EXTENSION_MATRIX_PRODUCT)
    // A shorter segment would not pay for the two swaps.
    constexpr int kFewestBlockBytes = 2 * kVectorBytes;
    if constexpr (kRows % 2 == 0) {
      if (end - at >= kFewestBlockBytes) {
        swap_blocks();
        for (; at + kVectorBytes <= end; at += kVectorBytes) add_four_words_to_blocks(at);
        swap_blocks();
      }
    }
#endif
#if defined(SENNET_ISA_NEON)
    for (; at + kVectorBytes <= end; at += kVectorBytes) add_four_words(at);
#endif
    for (; at < end; at += kWordBytes) add_word(at);
  }
};

}  // namespace sennet::kernels::SENNET_ISA

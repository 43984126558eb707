#pragma once

#include "byte_rows.h"

// The product of bytes on x86 and WebAssembly without a dot product. Its only exact multiplication takes 16 bits, so a
// strip of rows is first split into its even and odd levels, once for all columns. The innermost loop then spends one
// multiplication and one addition on two products in each lane, and little else.
namespace sennet::kernels::SENNET_ISA {

/// Fewer rows would not share the splitting of the weights.
inline constexpr int64_t kFewestWidenedRows = 3;

#if defined(SENNET_ISA_NEON) || defined(SENNET_EXTENSION_DOT_PRODUCT)

inline constexpr bool kWidensRows = false;
SENNET_INLINE void multiply_widened_rows(const ByteGemm&) {}

#else

inline constexpr bool kWidensRows = true;
inline constexpr int kWidenedRows = 6;
/// Of a row, at a time. The strip then takes 7 KB of the stack.
inline constexpr int kWidenedWords = 128;

struct WidenedStrip {
  /// [row][even or odd][word], with room for a last vector that is not full.
  alignas(kVectorBytes) int32_t halves[kWidenedRows][2][kWidenedWords + kLanes];
  int64_t rows;
  int64_t words;

  /// Appends `count` words to a row that has `words`.
  SENNET_INLINE void append(int row, const uint8_t* from, int64_t count) {
    int32_t* even = halves[row][0] + words;
    int32_t* odd = halves[row][1] + words;
    for (int64_t word = 0; word < count; word += kLanes) {
      const AnyDot::Halves levels = AnyDot::levels(load_up_to(reinterpret_cast<const int32_t*>(from), word, count));
      store_bits(even + word, as_bits(levels.even));
      store_bits(odd + word, as_bits(levels.odd));
    }
  }
};

/// sum + the products of pairs of 16 bits.
SENNET_INLINE Bits add_pairs(Bits sum, Bits levels, Register weights) {
  const Bits products = as_bits(SENNET_X86(madd_epi16)(as_register(levels), weights));
#if defined(__GNUC__) && defined(SENNET_ISA_AVX2)
  // Compilers would add products to each other first, or move the sums about, in registers that there are not.
  __asm__ volatile("vpaddd {%1, %0, %0|%0, %0, %1}" : "+x"(sum.data) : "x"(products.data));
  return sum;
#else
  return sum + products;
#endif
}

/// Adds the strip to rows of sums that start from `first`, whose stride may be 0.
template <int kRows, int kVectors>
SENNET_KERNEL void multiply_widened_strip(const WidenedStrip& strip, const int8_t* weights, int64_t panel_bytes,
                                          Sums first, Sums out) {
  Bits sums[kRows][kVectors];
  unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA {
    sums[kRow][kVector] = load_bits(first.data + least(kRow, strip.rows - 1) * first.stride + kVector * kLanes);
  });
  for (int64_t word = 0, words = strip.words; word < words; ++word) {
    Register columns[kVectors];
    unrolled<2 * kRows, kVectors>([&]<int kStep, int kVector>() SENNET_INLINE_LAMBDA {
      constexpr int kHalf = kStep / kRows;
      constexpr int kRow = kStep % kRows;
      if constexpr (kRow == 0) {
        const int8_t* stored = weights + kVector / kPanelVectors * panel_bytes + kVector % kPanelVectors * kVectorBytes;
        const AnyDot::Halves split = AnyDot::weights(load_bits(stored + word * kPanelRowBytes));
        columns[kVector] = kHalf == 0 ? split.even : split.odd;
      }
      sums[kRow][kVector] = add_pairs(sums[kRow][kVector], Bits(strip.halves[kRow][kHalf][word]), columns[kVector]);
#if defined(__GNUC__) && defined(SENNET_ISA_AVX2)
      // There is no register to keep the stored weights for their odd half.
      if constexpr (kStep == kRows - 1 && kVector == kVectors - 1) __asm__ volatile("" : "+r"(weights));
#endif
    });
  }
  unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA {
    if (kRow < strip.rows) store_bits(out.data + kRow * out.stride + kVector * kLanes, sums[kRow][kVector]);
  });
}

/// `starts` has the first sums of `columns` from `column` on, and `word` is where the strip lies in the depth.
template <int kRows>
SENNET_INLINE void multiply_widened_columns(const ByteGemm& call, const WidenedStrip& strip, int64_t word,
                                            int64_t column, int64_t columns, int32_t* starts, int32_t* out) {
  const int64_t panel_bytes = call.segments * call.segment_words * kPanelRowBytes;
  for (int64_t done = 0; done < columns; done += 2 * kLanes) {
    const int64_t at = column + done;
    const int8_t* weights =
        call.weights.panels + at / kPanel * panel_bytes + at % kPanel * kWordBytes + word * kPanelRowBytes;
    const Sums sums = {out + at, call.out.stride};
    const Sums first = word == 0 ? Sums{starts + done, 0} : sums;
    if (columns - done > kLanes) {
      multiply_widened_strip<kRows, 2>(strip, weights, panel_bytes, first, sums);
    } else {
      multiply_widened_strip<kRows, 1>(strip, weights, panel_bytes, first, sums);
    }
  }
}

inline void multiply_widened_rows(const ByteGemm& call) {
  constexpr int kMostColumns = 128;
  WidenedStrip strip;
  for (int64_t column = 0; column < call.weights.columns; column += kMostColumns) {
    const int64_t columns = least(kMostColumns, call.weights.columns - column);
    int32_t starts[kMostColumns];
    for (int64_t done = 0; done < columns; done += kLanes) {
      store_bits(starts + done, first_sums<AnyDot>(call.weights, column + done, call.zero));
    }
    RowCursor cursor(call);
    for (int64_t row = 0; row < call.rows; row += kWidenedRows) {
      const uint8_t* rows[kWidenedRows];
      cursor.take(call, call.rows - row, rows);
      strip.rows = least(kWidenedRows, call.rows - row);
      const bool is_short = strip.rows <= kWidenedRows / 2;
      int32_t* out = call.out.data + row * call.out.stride;

      // Each turn fills the strip with the next words, from as many segments as that takes.
      int64_t segment = 0;
      int64_t in_segment = 0;
      for (int64_t word = 0; segment < call.segments; word += strip.words) {
        for (strip.words = 0; segment < call.segments && strip.words < kWidenedWords;) {
          const int64_t count = least(call.segment_words - in_segment, kWidenedWords - strip.words);
          const int64_t at = call.offsets[segment] + in_segment * kWordBytes;
          for (int i = 0; i < (is_short ? kWidenedRows / 2 : kWidenedRows); ++i) strip.append(i, rows[i] + at, count);
          strip.words += count;
          in_segment += count;
          if (in_segment == call.segment_words) {
            in_segment = 0;
            ++segment;
          }
        }
        if (is_short) {
          multiply_widened_columns<kWidenedRows / 2>(call, strip, word, column, columns, starts, out);
        } else {
          multiply_widened_columns<kWidenedRows>(call, strip, word, column, columns, starts, out);
        }
      }
    }
  }
}

#endif

}  // namespace sennet::kernels::SENNET_ISA

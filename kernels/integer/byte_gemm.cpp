#include "byte_rows.h"
#include "byte_tile.h"
#include "extensions.h"
#include "widened_rows.h"

// The product of 8-bit levels and int8 weights. It takes a few vectors of columns at a time, and passes over the rows
// in strips. Whole vectors of raw sums are all that it writes: requantize.cpp serves every extension with the rest.
namespace sennet::kernels::SENNET_ISA {
namespace {

/// The widest tile: four panels on AVX-512, and elsewhere one, or half of one where registers are few and narrow.
constexpr int kMostByteVectors = kRegisters == 32 ? 4 : 2;

/// The rows of a tile that leave registers for its operands and temporaries. More than 8 would run out of pointers.
constexpr int byte_tile_rows(int vectors) {
  if (kWidensRows) return 2;  // More go the other way.
  if (kLanes == 4) return 4;
  return kRegisters == 32 && vectors < 4 ? 8 : 6;
}

/// One stripe of columns.
struct ByteStripe {
  const int8_t* weights;
  int64_t panel_bytes;
  Bits starts[kMostByteVectors];
  int32_t* out;
};

/// Takes the rows from `row` to `end`, in tiles. A last tile that is not full repeats a row, and drops those sums.
template <class Dot, int kRows, int kVectors>
SENNET_KERNEL void multiply_byte_rows(const ByteGemm& call, const ByteStripe& stripe, RowCursor& shared_cursor,
                                      int64_t row, int64_t end) {
  RowCursor cursor = shared_cursor;
  const int64_t segment_bytes = call.segment_words * kWordBytes;
  for (; row < end; row += kRows) {
    const int64_t count = end - row;
    ByteTile<Dot, kRows, kVectors> tile;
    tile.weights = stripe.weights;
    tile.panel_bytes = stripe.panel_bytes;
    cursor.take(call, count, tile.rows);
    unrolled<kRows, kVectors>([&]<int kRow, int kVector>()
                                  SENNET_INLINE_LAMBDA { tile.sums[kRow][kVector] = stripe.starts[kVector]; });
    for (int64_t segment = 0; segment < call.segments; ++segment) {
      tile.add_segment(call.offsets[segment], call.offsets[segment] + segment_bytes);
    }
    const int64_t stride = call.out.stride;
    int32_t* out = stripe.out + row * stride;
    unrolled<kRows, kVectors>([&]<int kRow, int kVector>() SENNET_INLINE_LAMBDA {
      if (kRow < count) store_bits(out + kRow * stride + kVector * kLanes, tile.sums[kRow][kVector]);
    });
  }
  shared_cursor = cursor;
}

template <class Dot, int kVectors>
void multiply_byte_stripe(const ByteGemm& call, const ByteStripe& stripe) {
  constexpr int kRows = byte_tile_rows(kVectors);
  // What is left goes to the smallest tile that holds it.
  const int64_t rest = call.rows % kRows;
  const int64_t in_full_tiles = rest > kRows / 2 ? call.rows : call.rows - rest;
  RowCursor cursor(call);
  if (in_full_tiles > 0) multiply_byte_rows<Dot, kRows, kVectors>(call, stripe, cursor, 0, in_full_tiles);
  if (rest == 1) {
    multiply_byte_rows<Dot, 1, kVectors>(call, stripe, cursor, in_full_tiles, call.rows);
  } else if (in_full_tiles < call.rows) {
    multiply_byte_rows<Dot, kRows / 2, kVectors>(call, stripe, cursor, in_full_tiles, call.rows);
  }
}

/// Chooses the tile's width. Only a set whose vector is a whole panel has more than one.
template <class Dot, int kVectors = kMostByteVectors>
SENNET_INLINE void multiply_byte_stripe_of(int64_t vectors, const ByteGemm& call, const ByteStripe& stripe) {
  if constexpr (kVectors > kPanelVectors) {
    if (vectors < kVectors) {
      multiply_byte_stripe_of<Dot, kVectors - 1>(vectors, call, stripe);
      return;
    }
  }
  multiply_byte_stripe<Dot, kVectors>(call, stripe);
}

template <class Dot>
void multiply_bytes_with(const ByteGemm& call) {
  const ByteWeights& weights = call.weights;
  ByteStripe stripe;
  stripe.panel_bytes = call.segments * call.segment_words * kPanelRowBytes;
  for (int64_t column = 0; column < weights.columns; column += kMostByteVectors * kLanes) {
    stripe.weights = weights.panels + column / kPanel * stripe.panel_bytes + column % kPanel * kWordBytes;
    stripe.out = call.out.data + column;
    for (int vector = 0; vector < kMostByteVectors; ++vector) {
      stripe.starts[vector] = first_sums<Dot>(weights, column + vector * kLanes, call.zero);
    }
    multiply_byte_stripe_of<Dot>((weights.columns - column + kLanes - 1) / kLanes, call, stripe);
  }
}

void subtract_weight_zeros(const ByteGemm& call) {
  for (int64_t column = 0; column < call.weights.columns; column += kLanes) {
    const Bits zeros = load_up_to(call.weights.weight_zeros, column, call.weights.columns);
    for (int64_t row = 0; row < call.rows; ++row) {
      int32_t* sums = call.out.data + row * call.out.stride + column;
      store_bits(sums, load_bits(sums) - zeros * Bits(call.row_sums[row * kPanel]));
    }
  }
}

void multiply_bytes(const ByteGemm& call) {
  if (kWidensRows && call.rows >= kFewestWidenedRows) {
    multiply_widened_rows(call);
  } else if (call.weights.is_symmetric) {
    multiply_bytes_with<SymmetricDot>(call);
  } else {
    multiply_bytes_with<AnyDot>(call);
  }
  if (call.weights.weight_zeros) subtract_weight_zeros(call);
}

}  // namespace
}  // namespace sennet::kernels::SENNET_ISA

namespace sennet::kernels {
SENNET_EXTENDED_KERNEL(byte_gemm, ByteGemm, multiply_bytes)
}

#include "block_tile.h"
#include "extensions.h"
#include "platform/assert.h"

// The product of rows that are rounded to int8 and block-quantized weights. It takes one tile's width of columns at a
// time, whose weights stay in the cache while all rows pass over them.
#if defined(SENNET_EXTENSION_MATRIX_PRODUCT)

// There is no tile for this extension, and a second copy of the dot product's would only take room.
namespace sennet::kernels {
namespace neon_dot_product {
void rounded_block_product(const RoundedBlockProduct& call);
}
SENNET_EXTENDED_KERNEL(rounded_block_product, RoundedBlockProduct, neon_dot_product::rounded_block_product)
}  // namespace sennet::kernels

#else

namespace sennet::kernels::SENNET_ISA {
namespace {

/// Multiplies the tallest tile that `rows` fill, and returns its height.
template <int kBits, int kRows = kMostBlockTileRows>
SENNET_INLINE int multiply_tallest(const RoundedBlockProduct& call, const BlockTilePlace& place, int64_t rows,
                                   float* totals) {
  if constexpr (kRows > 1) {
    // Narrow vectors mean a phone or a browser, where the code for two rows is worth more than their time.
    constexpr int kFewerRows = kLanes == 4 ? 1 : kRows / 2;
    if (rows < kRows) return multiply_tallest<kBits, kFewerRows>(call, place, rows, totals);
  }
  BlockTile<kBits, kRows>::multiply(call, place, totals);
  return kRows;
}

void multiply_rounded_blocks(const RoundedBlockProduct& call) {
  SENNET_ASSERT(call.depth > 0);
  const BlockWeights& weights = call.weights;
  const int64_t padded_depth = (call.depth + kBlockStep - 1) / kBlockStep * kBlockStep;
  const int64_t blocks = (call.depth + weights.block - 1) / weights.block;
  alignas(64) float totals[kMostBlockTileRows * kBlockTileColumns];
  BlockTilePlace place;
  place.prefetch_bytes = prefetch_distance(weights, (kBlockTileColumns + kPanel - 1) / kPanel);
  for (int64_t column = 0; column < call.columns; column += kBlockTileColumns) {
    const int64_t width = least(kBlockTileColumns, call.columns - column);
    place.record = weights.first + column / kPanel * weights.panel_bytes;
    place.channel = static_cast<int>(column % kPanel);
    place.panel_bytes = width > kPanel ? weights.panel_bytes : 0;
    for (int64_t row = 0; row < call.rows;) {
      const int64_t in_band = row % kRoundedBandRows;
      const int64_t band = row - in_band;
      place.band_rows = least(kRoundedBandRows, call.rows - band);
      place.bytes = call.bytes + band * padded_depth + in_band * kBlockStep;
      place.blocks = call.blocks + band * blocks + in_band;
      const int height = weights.bits == 4 ? multiply_tallest<4>(call, place, call.rows - row, totals)
                                           : multiply_tallest<8>(call, place, call.rows - row, totals);
      for (int done = 0; done < height; ++done, ++row) {
        float* out = call.out + row * call.out_stride + column;
        for_each_vector(width, [&](int64_t index, auto lanes) SENNET_INLINE_LAMBDA {
          lanes.put(out + index, load(totals + done * kBlockTileColumns + index));
        });
      }
    }
  }
}

}  // namespace
}  // namespace sennet::kernels::SENNET_ISA

namespace sennet::kernels {
SENNET_EXTENDED_KERNEL(rounded_block_product, RoundedBlockProduct, multiply_rounded_blocks)
}

#endif

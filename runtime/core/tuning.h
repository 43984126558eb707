#pragma once

#include <cstdint>

// The layers' numbers that depend on caches and on the speed of memory. They decide where tiles and rounds are cut, so
// they change the speed, and never a result. The kernels have their own, in kernels/tuning.h.
namespace sennet::runtime::tuning {

// Matrix products: Dense, direct Conv and MatMul.

/// Rows that must share a weight before their arithmetic takes as long as fetching it. A product with fewer is "thin",
/// and its work is counted as if it had this many.
inline constexpr int64_t kRowsToHideWeights = 8;

/// Steps of depth in one round. A panel this deep (48 KB of float32) stays in the second-level cache while a tile's
/// rows pass over it.
inline constexpr int64_t kDepthPerRound = 768;

/// The same for a thin product. It hardly reuses a panel, so fewer rounds are worth more than a cached one.
inline constexpr int64_t kThinDepthPerRound = 2048;

/// Floats that a tile's rows may span, in the input and in the output. 32 KB is a first-level cache.
inline constexpr int64_t kCachedRowFloats = 8192;

/// Rows that a tile may take even where they outgrow that cache, since every tile fetches its weights anew.
inline constexpr int64_t kRowsPerWeightFetch = 48;

/// Rows up to which a product is cut by columns only. A second tile would fetch all the weights for a few rows.
inline constexpr int64_t kMostUncutRows = 64;

/// Pixels up to which a direct convolution's tile grows when each has little work. It bounds the patch that the tile
/// copies and then wants to find in the cache.
inline constexpr int64_t kMostGrownConvPixels = 1024;

// Convolutions with lanes across pixels.

/// A tile's work, in the usual shares.
inline constexpr int64_t kPixelLaneTileShares = 3;

/// Pixels that a tile takes in any case: what the widest kernels take at a time.
inline constexpr int64_t kFewestLanePixels = 64;

/// Pixels of a row for each that its windows reach beyond it, which are computed and dropped.
inline constexpr int64_t kPixelsPerOverhang = 16;

/// Rows of a tile for each that its windows reach beyond it, which the next tile takes apart again.
inline constexpr int64_t kRowsPerOverhang = 3;

/// A layer whose tiles would have more work is left to the direct convolution, which also cuts its depth and groups.
inline constexpr int64_t kMostPixelLaneWork = 6 << 20;

// Winograd convolutions.

/// Floats of transformed inputs and products in one block of squares. 192 KB fits a small second-level cache.
inline constexpr int64_t kWinogradBlockFloats = 48 << 10;

/// Output channels whose products are counted against that, since a tile computes only some of the channels.
inline constexpr int64_t kWinogradCountedOutputs = 64;

/// Squares that a block may take even where they outgrow that cache. Large weights come from memory for every block,
/// so it must be long enough to hide that.
inline constexpr int64_t kFewestWinogradSquares = 18;

/// Squares are the rows of a block's products, so more than this would gain little.
inline constexpr int64_t kMostWinogradSquares = kRowsPerWeightFetch;

// Bands.

/// Bytes of one image from which a tensor is kept out of memory, since it outgrows a large second-level cache.
inline constexpr int64_t kLargeImageBytes = 1 << 20;

/// Bytes that a band should read and write, with the weights of its layers. One thread does as well with half, but
/// two then spend more on waiting and on the rows that they pass between them.
inline constexpr int64_t kBandBytes = 1280 << 10;

/// A chain ends before its shortest band takes more bytes than this...
inline constexpr int64_t kMostBandBytes = 2 << 20;

/// ...unless its largest tensor is this many times larger than the band, which then at least fits in a later cache.
inline constexpr int64_t kLeastBandSaving = 4;

/// Pixels that each layer computes in a band, at least, since it fetches its weights anew for each.
inline constexpr int64_t kFewestStripPixels = 384;

/// Up to this many transformed weights (640 KB), a thread that has to make them does so once, and keeps them.
inline constexpr int64_t kWholeWinogradWeights = 160 << 10;

/// Of more, it makes this many at a time (288 KB), and uses them while they are in the second-level cache.
inline constexpr int64_t kWinogradPieceWeights = 72 << 10;

/// Every block then makes them anew. So it takes as many squares as keep a tile's multiply-adds below this.
inline constexpr int64_t kMostWinogradTileWork = 9 << 19;

/// With this many, making the weights takes a tenth of the time, and more squares would only outgrow the cache.
inline constexpr int64_t kMostSquaresPerTransform = 60;

// Other layers.

/// Rows of a panel that Pack reorders at a time. They take 16 KB, half of a small first-level cache.
inline constexpr int64_t kPackStagingRows = 256;

/// Floats that hold what passes between a program's instructions: 12 KB of stack, which leaves most of the first-level
/// cache to the operands.
inline constexpr int kProgramFloats = 3072;

/// Floats of one such result (4 KB). Each operand brings a block of the same size into the cache.
inline constexpr int kMostProgramSlotFloats = 1024;

/// Floats that are written at once (16 KB), so that the program still finds them in the first-level cache.
inline constexpr int64_t kNormalizedAtOnce = 4096;

/// A transposed block leaves room for this many rows, so that it uses whole cache lines on both sides.
inline constexpr int64_t kTransposedBlockRows = 256;

/// In elements. Shorter pitched rows would waste most of each cache line.
inline constexpr int64_t kShortestPitchedRow = 8;

}  // namespace sennet::runtime::tuning

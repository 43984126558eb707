#pragma once

#include "simd.h"

// The kernels' numbers that depend on caches. They change the speed, and never a result. Those that depend on registers
// stand beside their loops.
namespace sennet::kernels::SENNET_ISA {

/// Floats in a cache line of 64 bytes.
inline constexpr int kCacheLineFloats = 16;

/// Floats that narrow weights are widened into at a time. At 16 KB, they leave half of a small first-level cache to the
/// rows that pass over them.
inline constexpr int kWidenedBlockFloats = 4096;

/// The steps of depth from which a tile prefetches the output of the next strip. A shallower one cannot spare the time.
inline constexpr int kLeastDepthToPrefetchOutput = 64;

/// Rows that a transposition takes at a time. Each row of the target then gets several whole cache lines.
inline constexpr int kTransposeBandRows = 4 * kCacheLineFloats;
/// Rows that lie a multiple of this many floats apart meet in a few sets of the first-level cache, and evict each
/// other.
inline constexpr int kCollidingRowFloats = 256;
/// The band for such rows in the source, which is the ways of a set, and that for such rows on both sides.
inline constexpr int kCollidingBandRows = 8;
inline constexpr int kTwiceCollidingBandRows = 2 * kCacheLineFloats;

}  // namespace sennet::kernels::SENNET_ISA

#pragma once

#include "kernels/blocks.h"
#include "levels.h"
#include "widen.h"

// Reads the records of kernels/blocks.h, for one vector of a panel's channels at a time.
namespace sennet::kernels::SENNET_ISA {

/// A panel of up to this many bytes ends before the CPU's own prefetcher has gained much on it.
inline constexpr int64_t kLongestShortPanel = 16 << 10;
/// Bytes that a longer one is fetched ahead, which covers the memory's latency.
inline constexpr int64_t kPrefetchBytesInPanel = 2 << 10;

/// How far ahead a loop that reads this many panels side by side should prefetch.
SENNET_INLINE int64_t prefetch_distance(const BlockWeights& weights, int panels) {
  return weights.panel_bytes <= kLongestShortPanel ? panels * weights.panel_bytes : kPrefetchBytesInPanel;
}

SENNET_INLINE Vec block_scales(const BlockWeights& weights, const uint8_t* record, int channel) {
  if (weights.has_float16_scales) return widen(reinterpret_cast<const Half*>(record) + channel);
  return load(reinterpret_cast<const float*>(record) + channel);
}

SENNET_INLINE Vec block_offsets(const BlockWeights& weights, const uint8_t* record, int channel) {
  const uint8_t* end = record + weights.header_bytes;
  if (weights.offsets == BlockOffsets::none) return Vec(0.0f);
  if (weights.offsets == BlockOffsets::int8) return widen(reinterpret_cast<const int8_t*>(end) - kPanel + channel);
  return load(reinterpret_cast<const float*>(end) - kPanel + channel);
}

}  // namespace sennet::kernels::SENNET_ISA

#pragma once

#include "checks.h"

// What the checks of the kernels in kernels/bytes.h share.
namespace sennet::selftest {

inline int64_t whole_panels(int64_t columns) {
  return (columns + kernels::kPanel - 1) / kernels::kPanel * kernels::kPanel;
}

/// Half of them are 0 or 255, where a narrow product would saturate.
inline uint8_t random_level(Bench& bench) {
  const uint32_t bits = bench.random_bits();
  if (bits >> 31) return static_cast<uint8_t>(bits >> 16);
  return bits >> 30 ? UINT8_MAX : 0;
}

inline std::span<uint8_t> random_levels(Bench& bench, int64_t count) {
  const std::span<uint8_t> levels = bench.array<uint8_t>(count);
  for (uint8_t& level : levels) level = random_level(bench);
  return levels;
}

/// From -largest to largest.
inline std::span<int32_t> random_sums(Bench& bench, int64_t count, int32_t largest) {
  const std::span<int32_t> sums = bench.array<int32_t>(count);
  for (int32_t& sum : sums) sum = static_cast<int32_t>(bench.random_bits() % (2 * largest + 1)) - largest;
  return sums;
}

}  // namespace sennet::selftest

#pragma once

#include "kernels/kernels.h"
#include "simd.h"

// What the two files of the depthwise convolution share.
namespace sennet::kernels::SENNET_ISA {

/// The taps along each axis, at most, of a window whose weights fit in registers.
inline constexpr int kSmallTaps = 3;
/// In depthwise_small each sum is one long chain, which only a CPU that looks far ahead overlaps with the next. Those
/// with wide vectors do. The others slide where they can.
inline constexpr bool kPrefersSmall = kLanes >= 8;

SENNET_INLINE bool is_inside(int64_t column, int64_t width) {
  return static_cast<uint64_t>(column) < static_cast<uint64_t>(width);  // A negative column wraps around.
}

/// For one plane of 1 to kSmallTaps rows of kSmallTaps taps, at any stride and dilation.
void depthwise_small(const Depthwise& call);

}  // namespace sennet::kernels::SENNET_ISA

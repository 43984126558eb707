#pragma once

#include "kernels/kernels.h"
#include "simd.h"

namespace sennet::kernels::SENNET_ISA {

/// The clamp of a Finish, in registers. A sum comes out of arithmetic and so is never denormal. Flushing the bounds
/// once therefore gives the bits of `clamp`, at no cost for each sum.
struct Bounds {
  Vec low;
  Vec high;

  /// For a Finish that clamps.
  static SENNET_INLINE Bounds of(const Finish& finish) {
    return {flush_pick(Vec(finish.low)), flush_pick(Vec(finish.high))};
  }

  /// For any Finish, where a branch for each sum would cost more than a clamp that changes nothing.
  static SENNET_INLINE Bounds or_infinite(const Finish& finish) {
    const float low = finish.clamps ? finish.low : -kInfinity;
    const float high = finish.clamps ? finish.high : kInfinity;
    return {flush_pick(Vec(low)), flush_pick(Vec(high))};
  }

  SENNET_INLINE Vec clamp_sum(Vec sum) const { return pick_between(sum, low, high); }
};

}  // namespace sennet::kernels::SENNET_ISA

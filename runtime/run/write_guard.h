#pragma once

#include "plan/arrangement.h"

// Checks that a layer's tiles stay inside its tensors. AddressSanitizer cannot, since the arena is one allocation.
//
// A layer may write its outputs' rows, or a strip its share of them, its scratch, and the scratch of each thread. The
// guard hashes the gaps between those, before the layer and after it, which needs no memory. It covers all of a small
// arena, and in a large one the bytes at both ends of each gap, where a tile that runs over an edge lands. It misses a
// write of what was there.
namespace sennet::runtime {

class WriteGuard {
 public:
  /// An arena of up to this many bytes is covered whole. Hashing it takes about as long as a small layer does.
  static constexpr size_t kSmallArena = 8 << 10;
  /// The bytes that are covered at each end of a gap in a larger arena: four of the widest vectors.
  static constexpr size_t kReach = 256;

  /// Call it just before the layer's first tile. In a chain, give the strip and the image.
  void watch(const Arrangement& plan, uint32_t layer, const Strip* strip = nullptr, int64_t image = 0);
  /// Says what is wrong if the arena has changed, since `watch`, where the layer has no business. Otherwise null.
  const char* find_stray_write(const Arrangement& plan) const;

 private:
  uint64_t hash_gaps(const Arrangement& plan) const;

  uint32_t layer_ = 0;
  /// Null for a whole layer.
  const Strip* strip_ = nullptr;
  int64_t image_ = 0;
  uint64_t hash_ = 0;
};

}  // namespace sennet::runtime

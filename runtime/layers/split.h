#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>

#include "platform/assert.h"

// How work is counted, and cut into tiles. The unit is one multiply-add at full speed. Counts come from shapes alone,
// so every machine cuts the same tiles.
namespace sennet::runtime {

/// The work of reading and writing one element.
inline constexpr int64_t kElementWork = 12;
/// The work of one step of a scalar loop.
inline constexpr int64_t kScalarWork = 48;

/// Kernels compute whole vectors, so the work of a row is that of a multiple of this many floats.
inline constexpr int64_t kCountedVectorFloats = 8;

struct TileWork {
  /// Tiles that a phase aims for, so that a few threads can share it evenly.
  static constexpr int64_t kTilesPerPhase = 8;
  /// Below this work, starting a tile or handing it to a thread costs more than it gains.
  static constexpr int64_t kLeast = 1 << 17;
  /// A run can pause only between tiles, so this work bounds how far it overshoots a frame's budget.
  static constexpr int64_t kMost = 1 << 20;
};

/// The work that one tile should hold, in a phase with `total` work.
constexpr int64_t tile_work(int64_t total) {
  return std::clamp(total / TileWork::kTilesPerPhase, TileWork::kLeast, TileWork::kMost);
}

/// A product of work or sizes that stays far from overflow.
int64_t capped_product(std::initializer_list<int64_t> factors);

/// Cuts `count` items into `tiles` tiles of `size` items. The last may be shorter.
struct Split {
  int64_t count = 0;
  int64_t size = 1;
  int64_t tiles = 0;

  /// Tiles of nearly equal size that hold at most `most` items, rounded up to a multiple of `step`.
  static Split at_most(int64_t count, int64_t most, int64_t step = 1);
  /// The same, with as many items as make up tile_work.
  static Split by_work(int64_t count, int64_t item_work, int64_t step = 1);

  int64_t begin(int64_t tile) const {
    SENNET_ASSERT(tile >= 0 && tile < tiles);
    return tile * size;
  }
  int64_t length(int64_t tile) const { return std::min(size, count - begin(tile)); }
  int64_t end(int64_t tile) const { return begin(tile) + length(tile); }
};

}  // namespace sennet::runtime

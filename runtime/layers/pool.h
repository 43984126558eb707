#pragma once

#include "layers/window.h"

// What the two ways to pool share. Padding is never read: each window is cut down to its taps inside the image.
namespace sennet::runtime {

/// The work of one tap on one channel, which is a load and an addition or a maximum.
inline constexpr int64_t kPoolTapWork = 3;

/// The window of one output pixel.
struct PoolWindow {
  /// Indexes the arrays that have an entry for each spatial axis.
  enum Axis : uint8_t { kZ, kY, kX, kAxes };

  /// For that pixel alone, and all channels.
  kernels::Pool call;
  /// The position of the first tap inside the image.
  int64_t origin[kAxes];

  int64_t taps() const { return call.counts[kZ] * call.counts[kY] * call.counts[kX]; }
};

struct Pooling {
  PoolParams::Kind kind;
  bool writes_indices;
  bool column_major;
  int64_t out_stride;

  /// Of pixel `column` in the first row of the run.
  PoolWindow window_at(const Tile& tile, const Sliding& geometry, const PixelRun& run, int64_t column) const;
  /// Notes in `indices` which of the taps [first_tap, end_tap) hold the maxima of the call's channels. Call it for the
  /// last taps first, so that the first of equal maxima stays.
  void find_maxima(const Sliding& geometry, const PoolWindow& window, int64_t first_tap, int64_t end_tap,
                   int64_t* indices) const;
};

/// For windows that are too much work for one tile. At most `most_taps` of each lie inside the image.
void pool_large_windows(Prepare& prepare, const Sliding& geometry, const Pooling& pooling, int64_t most_taps);

}  // namespace sennet::runtime

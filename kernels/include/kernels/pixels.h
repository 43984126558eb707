#pragma once

#include <cstdint>

namespace sennet::kernels {

/// Textures are converted in runs of up to this many pixels.
inline constexpr int kPixelRun = 128;

/// One channel of a run.
struct alignas(64) PixelPlane {
  float values[kPixelRun];
};

/// Every array holds a whole run, and `count` is rounded up to whole vectors. No multiply-add is fused here, so all
/// kernel sets give the same bits.
struct PixelKernels {
  /// Plane c becomes byte c of each word, divided by 255. There are 1 or 4 channels.
  void (*unpack)(const int32_t* words, int channels, int count, PixelPlane* planes);
  /// The way back, clamped and rounded. NaN gives 0.
  void (*pack)(const PixelPlane* planes, int channels, int count, int32_t* words);
  /// a + (b - a) share, with a share for each pixel or with one for all.
  void (*blend_each)(const PixelPlane& a, const PixelPlane& b, const PixelPlane& shares, int count, PixelPlane& out);
  void (*blend)(const PixelPlane& a, const PixelPlane& b, float share, int count, PixelPlane& out);
  /// The sum of `terms` planes, each times its weight, plus `bias`.
  void (*weigh)(const PixelPlane* planes, const float* weights, int terms, float bias, int count, PixelPlane& out);
};

}  // namespace sennet::kernels

#pragma once

#include <cstddef>
#include <cstdint>

namespace sennet::kernels {

/// Textures are converted in runs of up to this many pixels.
inline constexpr int kPixelRun = 128;

/// One channel of a run.
struct alignas(64) PixelPlane {
  float values[kPixelRun];
};

inline constexpr int kPaintedPixels = 16;

/// Writes `rows` runs of a texture of bytes. `count` is a multiple of kPaintedPixels.
struct PixelPaint {
  int count, rows;
  /// Row r samples upper + (lower - upper) shares[r], or `upper` if `lower` is null.
  const PixelPlane* upper;
  const PixelPlane* lower;
  const float* shares;
  /// Byte c is the sample of plane planes[c] times weights[c] plus biases[c], clamped to [0, 1], times 255 and rounded.
  /// NaN gives 0. In a pixel of 4 bytes, a single channel fills the first three, and a missing fourth is 255.
  int channels;
  int planes[4];
  float weights[4], biases[4];
  int pixel_bytes;  ///< 1 or 4.
  uint8_t* out;
  ptrdiff_t pitch;
};

/// Every array holds a whole run, and `count` is rounded up to whole vectors. No multiply-add is fused here, so all
/// kernel sets give the same bits.
struct PixelKernels {
  /// Plane c becomes byte c of each word, divided by 255. There are 1 or 4 channels.
  void (*unpack)(const int32_t* words, int channels, int count, PixelPlane* planes);
  void (*paint)(const PixelPaint&);
  /// a + (b - a) share, with a share for each pixel or with one for all.
  void (*blend_each)(const PixelPlane& a, const PixelPlane& b, const PixelPlane& shares, int count, PixelPlane& out);
  void (*blend)(const PixelPlane& a, const PixelPlane& b, float share, int count, PixelPlane& out);
  /// The sum of `terms` planes, each times its weight, plus `bias`.
  void (*weigh)(const PixelPlane* planes, const float* weights, int terms, float bias, int count, PixelPlane& out);
};

}  // namespace sennet::kernels

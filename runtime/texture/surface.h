#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/kernels.h"
#include "kernels/shuffles.h"
#include "sennet/texture.h"

// A Surface describes textures and image tensors alike, so that one conversion serves both directions. Pixels travel
// between surfaces in short runs, as one plane of floats for each channel.
namespace sennet::runtime {

using kernels::kPixelRun;
using kernels::PixelPlane;

/// A run of pixels, with its channels in the order that its surface stores them.
struct PixelRun {
  PixelPlane planes[4];
};

/// The columns of a row that a run takes, in rising order.
struct PickedColumns {
  /// Pixels of four bytes in one vector.
  static constexpr int kPerWindow = kernels::kShuffleBytes / sizeof(float);

  int32_t indices[kPixelRun];
  /// If a picture is enlarged, neighbours take their pixels from one load.
  kernels::ShuffleWindow windows[kPixelRun / kPerWindow];
  bool has_windows;

  /// Once the first `count` indices are set, for a row of `width` pixels.
  void find_windows(int count, int width);
};

/// Where the pixels of a texture or an image tensor lie in its buffer. Offsets count bytes.
struct Surface {
  int width = 0;
  int height = 0;
  int channels = 0;
  bool is_tensor = false;
  /// One byte for each channel, and not a float.
  bool holds_bytes = false;
  bool bgr = false;
  bool bottom_up = false;
  /// From one pixel to the next, within a plane if there are planes.
  size_t pixel_bytes = 0;
  size_t row_pitch = 0;
  /// From one channel to the next, or 0 if a pixel's channels lie together.
  size_t plane_pitch = 0;

  /// `y` counts from the top of the picture.
  size_t offset(int x, int y) const {
    return static_cast<size_t>(bottom_up ? height - 1 - y : y) * row_pitch + static_cast<size_t>(x) * pixel_bytes;
  }
  /// Swaps red and blue where they are stored swapped, so it maps both to and from RGBA order.
  int reorder(int channel) const { return bgr && channel % 2 == 0 ? 2 - channel : channel; }
};

bool is_image_size(int width, int height);
/// Checks a layout against the size of its buffer.
Result<Surface> surface_of(const TextureLayout& texture, size_t bytes);
Result<Surface> surface_of(const ImageLayout& image, size_t floats);

/// Reads `count` pixels, at most kPixelRun, from `start`: those at `columns`, or consecutive ones if
/// that is null.
void read_pixels(const kernels::Kernels& kernels, const Surface& surface, const std::byte* start,
                 const PickedColumns* columns, int count, PixelRun& run);
/// Writes `count` consecutive pixels, at most kPixelRun.
void write_pixels(const kernels::Kernels& kernels, const Surface& surface, const PixelRun& run, int count,
                  std::byte* start);
/// PixelKernels::paint, for any count.
void paint_pixels(const kernels::Kernels& kernels, kernels::PixelPaint paint);

}  // namespace sennet::runtime

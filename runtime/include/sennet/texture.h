#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "sennet/isa.h"
#include "sennet/language.h"
#include "sennet/status.h"

#pragma push_macro("Status")
#undef Status

// Between a game's pixels and a network's image tensors, with resizing and scaling on the way.
namespace sennet {

/// The largest width or height of a texture or an image tensor.
inline constexpr int kMaxImageSize = 1 << 16;

/// Channels are named in memory order. A byte stands for 0 to 1, with no sRGB decoding.
enum class PixelFormat : int32_t {
  rgba8 = 0,
  bgra8 = 1,
  r8 = 2,
  rgba32f = 3,
  r32f = 4,
};

/// How pixels lie in memory. They need no alignment.
struct TextureLayout {
  PixelFormat format = PixelFormat::rgba8;
  int width = 0;
  int height = 0;
  /// Bytes from one row to the next, or 0 if there are no gaps. The gaps are neither read nor written.
  size_t row_pitch = 0;
  /// The first row in memory is the bottom one, as in OpenGL and Unity.
  bool bottom_up = false;
};

/// How one image lies in a float32 tensor, top row first. For a batch, make one call for each image.
struct ImageLayout {
  /// 1 for grey, 3 for RGB or 4 for RGBA.
  int channels = 3;
  int width = 0;
  int height = 0;
  /// HWC instead of CHW.
  bool channels_last = false;
  /// The first channel is blue and the third red, as in models trained with OpenCV.
  bool bgr = false;
};

/// What happens when the two sizes differ. Sampling is bilinear between pixel centres, without antialiasing.
enum class Fit : int32_t {
  stretch = 0,
  letterbox = 1,  ///< Keeps the aspect ratio, centres the picture and fills the rest with `border`.
};

struct TextureOptions {
  Fit fit = Fit::stretch;
  /// Each result is `value * scale + bias`. Indexed by the tensor's channels, in both directions.
  float scale[4] = {1, 1, 1, 1};
  float bias[4] = {0, 0, 0, 0};
  /// An RGBA colour from 0 to 1. On the way to a tensor it is scaled like any pixel.
  float border[4] = {0, 0, 0, 0};
  /// The shares of red, green and blue where colour goes into one channel. The default is Rec. 601 luma.
  float grey_weights[3] = {0.299f, 0.587f, 0.114f};
  /// Changes only the speed: every kernel set gives the same bits here.
  Isa isa = Isa::best;
};

struct PixelRect {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
};

/// Where Fit::letterbox puts the picture, from the destination's top left corner. Maps a detector's boxes back to the
/// texture. Empty if a size is not from 1 to kMaxImageSize.
SENNET_API PixelRect letterbox_rect(int source_width, int source_height, int destination_width, int destination_height);

// Both conversions run on the calling thread, which may be any, allocate nothing and take at most 16 KB of stack. The
// buffers must not overlap. Grey goes into red, green and blue alike, and a missing alpha is 1. A layout that makes no
// sense, or a buffer too small for it, gives ErrorCode::invalid_argument, and nothing is written.

SENNET_API Status texture_to_tensor(std::span<const std::byte> pixels, const TextureLayout& texture,
                                    std::span<float> tensor, const ImageLayout& image,
                                    const TextureOptions& options = {});

/// Bytes are clamped and rounded to the nearest, and NaN gives 0. Float pixels are not clamped.
SENNET_API Status tensor_to_texture(std::span<const float> tensor, const ImageLayout& image,
                                    std::span<std::byte> pixels, const TextureLayout& texture,
                                    const TextureOptions& options = {});

}  // namespace sennet

#pragma pop_macro("Status")

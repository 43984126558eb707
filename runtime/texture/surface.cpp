#include "texture/surface.h"

#include <algorithm>
#include <cstring>

#include "platform/assert.h"

// The host's layouts are checked here, once, so that every offset of a Surface lies in its buffer. The buffer may have
// any alignment, so its pixels are only ever touched through memcpy or as bytes.
namespace sennet::runtime {
namespace {

Status refuse(const char* message) { return {ErrorCode::invalid_argument, message}; }

/// Copies pixels of kBytes each: those at `columns`, or consecutive ones if that is null.
template <size_t kBytes>
void gather(const std::byte* start, const int32_t* columns, int count, void* to) {
  if (!columns) {
    std::memcpy(to, start, kBytes * static_cast<size_t>(count));
    return;
  }
  for (int i = 0; i < count; ++i) {
    std::memcpy(static_cast<std::byte*>(to) + kBytes * i, start + kBytes * columns[i], kBytes);
  }
}

void read_bytes(const kernels::Kernels& kernels, int channels, const std::byte* start, const int32_t* columns,
                int count, PixelRun& run) {
  // One word for each pixel. The kernel reads whole vectors, so the rest must be set too.
  int32_t words[kPixelRun];
  std::fill(words + count, words + kPixelRun, 0);
  if (channels == 4) {
    gather<4>(start, columns, count, words);
  } else {
    for (int i = 0; i < count; ++i) words[i] = std::to_integer<int32_t>(start[columns ? columns[i] : i]);
  }
  kernels.pixels->unpack(words, channels, count, run.planes);
}

void write_bytes(const kernels::Kernels& kernels, int channels, const PixelRun& run, int count, std::byte* start) {
  int32_t words[kPixelRun];
  kernels.pixels->pack(run.planes, channels, count, words);
  if (channels == 4) {
    std::memcpy(start, words, 4 * static_cast<size_t>(count));
  } else {
    for (int i = 0; i < count; ++i) start[i] = static_cast<std::byte>(words[i]);
  }
}

}  // namespace

bool is_image_size(int width, int height) {
  return std::min(width, height) >= 1 && std::max(width, height) <= kMaxImageSize;
}

Result<Surface> surface_of(const TextureLayout& texture, size_t bytes) {
  using enum PixelFormat;
  const PixelFormat format = texture.format;
  if (format < rgba8 || format > r32f) return refuse("the texture's pixel format is unknown");
  if (!is_image_size(texture.width, texture.height)) return refuse("the texture's sizes must be from 1 to 65536");

  const bool is_grey = format == r8 || format == r32f;
  Surface surface = {.width = texture.width, .height = texture.height, .channels = is_grey ? 1 : 4};
  surface.holds_bytes = format != rgba32f && format != r32f;
  surface.bgr = format == bgra8;
  surface.bottom_up = texture.bottom_up;
  surface.pixel_bytes = static_cast<size_t>(surface.channels) * (surface.holds_bytes ? 1 : sizeof(float));
  const size_t row_bytes = surface.pixel_bytes * static_cast<size_t>(texture.width);
  surface.row_pitch = texture.row_pitch == 0 ? row_bytes : texture.row_pitch;
  if (surface.row_pitch < row_bytes) return refuse("the texture's row pitch is less than the bytes of one row");
  // The last row needs no padding. Dividing, where one might multiply, cannot overflow.
  if (bytes < row_bytes || (bytes - row_bytes) / surface.row_pitch < static_cast<size_t>(texture.height - 1)) {
    return refuse("the texture's buffer is too small for its sizes and row pitch");
  }
  return surface;
}

Result<Surface> surface_of(const ImageLayout& image, size_t floats) {
  if (image.channels != 1 && image.channels != 3 && image.channels != 4) {
    return refuse("an image tensor must have 1, 3 or 4 channels");
  }
  if (!is_image_size(image.width, image.height)) return refuse("the image tensor's sizes must be from 1 to 65536");
  if (floats < static_cast<uint64_t>(int64_t{image.channels} * image.width * image.height)) {
    return refuse("the image tensor's buffer is too small for its sizes");
  }

  Surface surface = {.width = image.width, .height = image.height, .channels = image.channels};
  surface.is_tensor = true;
  surface.bgr = image.bgr && image.channels > 1;
  surface.pixel_bytes = sizeof(float) * static_cast<size_t>(image.channels_last ? image.channels : 1);
  surface.row_pitch = surface.pixel_bytes * static_cast<size_t>(image.width);
  surface.plane_pitch = image.channels_last ? 0 : surface.row_pitch * static_cast<size_t>(image.height);
  return surface;
}

void read_pixels(const kernels::Kernels& kernels, const Surface& surface, const std::byte* start,
                 const int32_t* columns, int count, PixelRun& run) {
  SENNET_ASSERT(count <= kPixelRun);
  if (surface.holds_bytes) {
    read_bytes(kernels, surface.channels, start, columns, count, run);
    return;
  }
  // Planes of floats are copied as they are, and interleaved floats are transposed.
  if (surface.pixel_bytes == sizeof(float)) {
    for (int channel = 0; channel < surface.channels; ++channel) {
      gather<sizeof(float)>(start + surface.plane_pitch * channel, columns, count, run.planes[channel].values);
    }
    return;
  }
  float interleaved[4 * kPixelRun];
  if (surface.channels == 3) {
    gather<3 * sizeof(float)>(start, columns, count, interleaved);
  } else {
    gather<4 * sizeof(float)>(start, columns, count, interleaved);
  }
  kernels.transpose(interleaved, surface.channels, run.planes[0].values, kPixelRun, count, surface.channels);
}

void write_pixels(const kernels::Kernels& kernels, const Surface& surface, const PixelRun& run, int count,
                  std::byte* start) {
  SENNET_ASSERT(count <= kPixelRun);
  if (surface.holds_bytes) {
    write_bytes(kernels, surface.channels, run, count, start);
    return;
  }
  const size_t bytes = surface.pixel_bytes * static_cast<size_t>(count);
  if (surface.pixel_bytes == sizeof(float)) {
    for (int channel = 0; channel < surface.channels; ++channel) {
      std::memcpy(start + surface.plane_pitch * channel, run.planes[channel].values, bytes);
    }
    return;
  }
  float interleaved[4 * kPixelRun];
  kernels.transpose(run.planes[0].values, kPixelRun, interleaved, surface.channels, surface.channels, count);
  std::memcpy(start, interleaved, bytes);
}

}  // namespace sennet::runtime

#include "texture/surface.h"

#include <algorithm>
#include <cstring>

#include "core/memory.h"
#include "platform/assert.h"

// The host's layouts are checked here, once, so that every offset of a Surface lies in its buffer. The buffer may have
// any alignment, so its pixels are only ever touched through memcpy or as bytes.
namespace sennet::runtime {
namespace {

Status refuse(const char* message) { return {ErrorCode::invalid_argument, message}; }

/// Where GCC knows that a copy is this short, it uses a string instruction, which takes longer to start than to copy.
void copy_run(void* to, const void* from, size_t bytes) { std::memmove(to, from, bytes); }

/// Copies pixels of kBytes each: those at `columns`, or consecutive ones if that is null.
template <size_t kBytes>
void gather(const std::byte* start, const PickedColumns* columns, int count, void* to) {
  if (!columns) {
    copy_run(to, start, kBytes * static_cast<size_t>(count));
  } else if (kBytes == sizeof(float) && columns->has_windows) {
    kernels::shuffle_kernels().shuffle({.count = 1,
                                        .bytes = round_up<int64_t>(count * kBytes, kernels::kShuffleBytes),
                                        .windows = columns->windows,
                                        .windows_per_vector = 1,
                                        .from = start,
                                        .to = static_cast<std::byte*>(to)});
  } else {
    for (int i = 0; i < count; ++i) {
      std::memcpy(static_cast<std::byte*>(to) + kBytes * i, start + kBytes * columns->indices[i], kBytes);
    }
  }
}

void read_bytes(const kernels::Kernels& kernels, int channels, const std::byte* start, const PickedColumns* columns,
                int count, PixelRun& run) {
  // One word for each pixel. The kernel reads whole vectors, so the rest must be set too.
  int32_t words[kPixelRun];
  if (channels == 4) {
    std::fill(words + count, words + kPixelRun, 0);
    gather<4>(start, columns, count, words);
  } else if (columns) {
    std::fill(words + count, words + kPixelRun, 0);
    for (int i = 0; i < count; ++i) words[i] = std::to_integer<int32_t>(start[columns->indices[i]]);
  } else {
    // Compilers make vectors of a loop of fixed length.
    uint8_t levels[kPixelRun];
    std::fill(levels + count, levels + kPixelRun, 0);
    copy_run(levels, start, static_cast<size_t>(count));
    std::copy_n(levels, kPixelRun, words);
  }
  kernels.pixels->unpack(words, channels, count, run.planes);
}

}  // namespace

void PickedColumns::find_windows(int count, int width) {
  has_windows = width >= kPerWindow;
  for (int first = 0; has_windows && first < count; first += kPerWindow) {
    const int start = std::min(indices[first], width - kPerWindow);
    kernels::ShuffleWindow& window = windows[first / kPerWindow];
    window.offset = start * static_cast<int32_t>(sizeof(float));
    for (int i = 0; i < kPerWindow; ++i) {
      const auto pixel = static_cast<uint32_t>(indices[std::min(first + i, count - 1)] - start);
      has_windows &= pixel < kPerWindow;
      // The pixel's four bytes, in order.
      const uint32_t picks = pixel * 0x04040404 + 0x03020100;
      std::memcpy(window.picks + i * sizeof picks, &picks, sizeof picks);
    }
  }
}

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
                 const PickedColumns* columns, int count, PixelRun& run) {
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
    paint_pixels(kernels, {.count = count,
                           .rows = 1,
                           .upper = run.planes,
                           .channels = surface.channels,
                           .planes = {0, 1, 2, 3},
                           .weights = {1, 1, 1, 1},
                           .pixel_bytes = surface.channels,
                           .out = reinterpret_cast<uint8_t*>(start)});
    return;
  }
  const size_t bytes = surface.pixel_bytes * static_cast<size_t>(count);
  if (surface.pixel_bytes == sizeof(float)) {
    for (int channel = 0; channel < surface.channels; ++channel) {
      copy_run(start + surface.plane_pitch * channel, run.planes[channel].values, bytes);
    }
    return;
  }
  float interleaved[4 * kPixelRun];
  kernels.transpose(run.planes[0].values, kPixelRun, interleaved, surface.channels, surface.channels, count);
  copy_run(start, interleaved, bytes);
}

void paint_pixels(const kernels::Kernels& kernels, kernels::PixelPaint paint) {
  if (paint.count % kernels::kPaintedPixels == 0) {
    kernels.pixels->paint(paint);
    return;
  }
  uint8_t whole[4 * kPixelRun];
  kernels::PixelPaint one_row = paint;
  one_row.count = round_up(paint.count, kernels::kPaintedPixels);
  one_row.rows = 1;
  one_row.out = whole;
  for (int row = 0; row < paint.rows; ++row) {
    if (paint.lower) one_row.shares = paint.shares + row;
    kernels.pixels->paint(one_row);
    copy_run(paint.out + row * paint.pitch, whole, static_cast<size_t>(paint.count) * paint.pixel_bytes);
  }
}

}  // namespace sennet::runtime

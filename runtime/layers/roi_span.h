#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "layers/params.h"

// Where the cells of a RoiPool's box and their samples lie, along one axis of the image.
namespace sennet::runtime {

/// Along one axis of one cell. It bounds the time of a tile, whatever the box.
inline constexpr int64_t kMostRoiSamples = 4096;

/// The two pixels around a sample, along one axis.
struct PixelPair {
  int64_t indices[2] = {};
  float weights[2] = {};
};

/// One cell along one axis, in pixels.
struct CellSpan {
  float start;
  float size;
  /// For max_of_pixels, these are whole pixels from `start` on.
  int64_t samples;
  int64_t image_size;

  /// Cell `index` of the `cells` between the box's `low` and `high` edges.
  CellSpan(const RoiPoolParams& params, float low, float high, int64_t index, int64_t cells, int64_t pixels)
      : image_size(pixels) {
    const bool takes_pixels = params.kind == RoiPoolParams::max_of_pixels;
    const auto scale = static_cast<float>(params.scale);
    const float shift = params.half_pixel ? 0.5f : 0;
    low = low * scale - shift;
    high = high * scale - shift;
    if (takes_pixels) {
      low = std::round(low);
      high = std::round(high) + 1;
    }
    size = (params.half_pixel ? high - low : std::max(high - low, 1.0f)) / static_cast<float>(cells);

    if (takes_pixels) {
      start = clamped(std::floor(static_cast<float>(index) * size) + low);
      const float end = clamped(std::ceil(static_cast<float>(index + 1) * size) + low);
      samples = std::min(static_cast<int64_t>(end), image_size) - static_cast<int64_t>(start);
    } else {
      start = low + static_cast<float>(index) * size;
      samples = params.samples ? params.samples : one_sample_per_pixel();
    }
  }

  /// To the image. NaN becomes 0.
  float clamped(float position) const { return position > 0 ? std::min(position, static_cast<float>(image_size)) : 0; }

  /// At most one more than the limit, which is enough to be refused.
  int64_t one_sample_per_pixel() const {
    return size > 0 ? static_cast<int64_t>(std::min<float>(std::ceil(size), kMostRoiSamples + 1)) : 0;
  }

  /// A sample that lies more than a pixel outside the image weighs nothing.
  PixelPair around(int64_t sample) const {
    const float position = start + (static_cast<float>(sample) + 0.5f) * size / static_cast<float>(samples);
    const bool is_near = position >= -1 && position <= static_cast<float>(image_size);
    if (!is_near) return {};
    const float inside = std::max(position, 0.0f);
    const int64_t low = std::min(static_cast<int64_t>(inside), image_size - 1);
    const int64_t high = std::min(low + 1, image_size - 1);
    const float share = low == high ? 0 : inside - static_cast<float>(low);
    return {.indices = {low, high}, .weights = {1 - share, share}};
  }
};

}  // namespace sennet::runtime

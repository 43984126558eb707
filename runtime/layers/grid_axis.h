#pragma once

#include <algorithm>

#include "layers/filter.h"

// Where a point of GridSample lies along one axis of the image, and which samples it takes there.
namespace sennet::runtime {

/// Of the cubic filter, along one axis and in three.
inline constexpr int kMostGridTaps = 4;
inline constexpr int kMostGridPixels = kMostGridTaps * kMostGridTaps * kMostGridTaps;
/// ONNX fixes the cubic filter's parameter for this operator.
inline constexpr double kGridCubicA = -0.75;
/// In pixels. Coordinates are held within this, so that infinite and undefined ones simply lie far outside.
inline constexpr float kFarOutside = 1e9f;

constexpr int grid_taps(ResizeParams::Filter filter) {
  if (filter == ResizeParams::nearest) return 1;
  return filter == ResizeParams::linear ? 2 : kMostGridTaps;
}

/// A coordinate of the grid as a position among pixels whose centres lie at 0 to `last`.
inline float grid_position(GridSampleParams::Units units, float coordinate, float last) {
  float position = coordinate;
  if (units == GridSampleParams::corner_centers) {
    position = (coordinate + 1) / 2 * last;
  } else if (units == GridSampleParams::image_edges) {
    position = ((coordinate + 1) * (last + 1) - 1) / 2;
  }
  return position > -kFarOutside ? std::min(position, kFarOutside) : -kFarOutside;
}

/// Sends a position back into the image, between mirrors.
inline double reflected_position(GridSampleParams::Units units, double position, double last) {
  // The mirrors stand at the image's edges, or at the centres of its outermost pixels.
  const double margin = units == GridSampleParams::image_edges ? 0.5 : 0;
  const double period = 2 * (last + 2 * margin);
  double folded = std::fabs(position + margin);
  if (folded >= period) folded = period > 0 ? std::fmod(folded, period) : 0;
  return std::min(folded, period - folded) - margin;
}

/// Where the border's rule sends a position. With zeros for a border, it may stay outside.
inline double within_border(const GridSampleParams& params, double position, double last) {
  if (params.border == GridSampleParams::zeros) return position;
  if (params.border == GridSampleParams::reflection) position = reflected_position(params.units, position, last);
  return std::min(std::max(position, 0.0), last);
}

/// To nearest even. Doubles of this size have no fraction, and the C library's functions would cost a call each.
inline double nearest_pixel(double position) {
  constexpr double kWholeDoubles = 0x1.8p52;
  return position + kWholeDoubles - kWholeDoubles;
}

/// The samples along one axis that lie in the image.
template <ResizeParams::Filter kFilter>
struct AxisSamples {
  static constexpr int kTaps = grid_taps(kFilter);

  int count = 0;
  int32_t indices[kTaps] = {};
  float weights[kTaps] = {};

  AxisSamples(const GridSampleParams& params, float coordinate, int64_t size) {
    constexpr bool kIsNearest = kFilter == ResizeParams::nearest;
    constexpr bool kIsCubic = kFilter == ResizeParams::cubic;
    const auto last = static_cast<float>(size - 1);
    const float point = grid_position(params.units, coordinate, last);

    // The cubic filter applies the border to each tap, and the others to the point itself.
    const double center = kIsCubic ? point : within_border(params, point, last);
    const double nearest = nearest_pixel(center);
    const int64_t first = static_cast<int64_t>(nearest) - (!kIsNearest && nearest > center) - kIsCubic;
    for (int tap = 0; tap < kTaps; ++tap) {
      const auto position = static_cast<double>(first + tap);
      const int64_t index = kIsCubic ? static_cast<int64_t>(within_border(params, position, last)) : first + tap;
      if (index < 0 || index >= size) continue;
      indices[count] = static_cast<int32_t>(index);
      weights[count] = kIsNearest ? 1 : static_cast<float>(filter_weight(kFilter, position - center, kGridCubicA));
      ++count;
    }
  }

  /// Combines each of the pixels so far with each sample, and returns how many that makes. Going backwards reads every
  /// entry before it is replaced.
  int spread(int pixels, int32_t size, int32_t* pixel_indices, float* pixel_weights) const {
    for (int pixel = pixels - 1; pixel >= 0; --pixel) {
      const int32_t index = pixel_indices[pixel] * size;
      const float weight = pixel_weights[pixel];
      for (int sample = 0; sample < kTaps && sample < count; ++sample) {
        pixel_indices[pixel * count + sample] = index + indices[sample];
        pixel_weights[pixel * count + sample] = weight * weights[sample];
      }
    }
    return pixels * count;
  }
};

}  // namespace sennet::runtime

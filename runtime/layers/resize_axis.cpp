#include "layers/resize_axis.h"

#include <cmath>

#include "layers/filter.h"
#include "layers/picked_lines.h"

// The formulas are those of ONNX's Resize. The order of their operations decides to which side a coordinate falls when
// it lies between two elements, so keep it.
namespace sennet::runtime {
namespace {

/// Where an output index lies in the input, whose elements stand at whole numbers.
double source_coordinate(const ResizedAxis& axis, ResizeParams::Mapping mapping, int64_t out_index) {
  const auto index = static_cast<double>(out_index);
  const auto last_in = static_cast<double>(axis.in_size - 1);
  const auto last_out = static_cast<double>(axis.out_size - 1);
  const auto unscaled = [&](double length) { return length * axis.scale_denominator / axis.scale_numerator; };
  const double center = unscaled(index + 0.5);
  switch (mapping) {
    case ResizeParams::half_pixel: return center - 0.5;
    case ResizeParams::half_pixel_symmetric: return (last_in + 1 - unscaled(last_out + 1)) / 2 + center - 0.5;
    case ResizeParams::pytorch_half_pixel: return axis.out_size > 1 ? center - 0.5 : 0;
    case ResizeParams::align_corners: return axis.out_size > 1 ? index * last_in / last_out : 0;
    case ResizeParams::asymmetric: return unscaled(index);
    case ResizeParams::tf_half_pixel_for_nn: return center;
    case ResizeParams::tf_crop_and_resize: break;
  }
  if (axis.out_size == 1) return (axis.region_start + axis.region_end) / 2 * last_in;
  return axis.region_start * last_in + index * (axis.region_end - axis.region_start) * last_in / last_out;
}

/// Only a crop has an outside. The other mappings repeat the edge.
bool takes_outside_value(const ResizeParams& params, const ResizedAxis& axis, double coordinate) {
  if (params.mapping != ResizeParams::tf_crop_and_resize) return false;
  const bool is_inside = coordinate >= 0 && static_cast<float>(coordinate) <= static_cast<float>(axis.in_size - 1);
  return !is_inside;
}

double nearest_index(ResizeParams::Rounding rounding, const ResizedAxis& axis, double coordinate) {
  if (rounding == ResizeParams::prefer_floor) return std::ceil(coordinate - 0.5);
  if (rounding == ResizeParams::prefer_ceil) return std::floor(coordinate + 0.5);
  const bool rounds_up =
      rounding == ResizeParams::ceil || (rounding == ResizeParams::floor_unless_shrinking && axis.scale() < 1);
  return rounds_up ? std::ceil(coordinate) : std::floor(coordinate);
}

/// The entry of an axis's map for copy_mapped.
int32_t nearest_source(const ResizeParams& params, const ResizedAxis& axis, int64_t out_index) {
  // Rounding to float undoes the error of a scale such as 0.6f.
  const double coordinate = static_cast<float>(source_coordinate(axis, params.mapping, out_index));
  if (takes_outside_value(params, axis, coordinate)) return kFillIndex;
  const auto last = static_cast<double>(axis.in_size - 1);
  return static_cast<int32_t>(std::clamp(nearest_index(params.rounding, axis, coordinate), 0.0, last));
}

/// The filter along one axis.
struct AxisFilter {
  const ResizeParams& params;
  int64_t in_size;
  /// Distances are multiplied by this. Below 1, the filter reaches further, which is how shrinking avoids aliasing.
  double narrowing;
  int64_t taps;

  double weight(int64_t index, double coordinate) const {
    if (params.excludes_outside && !in_range(index, 0, in_size - 1)) return 0;
    return filter_weight(params.filter, (static_cast<double>(index) - coordinate) * narrowing, params.cubic_a);
  }

  /// Writes the taps around a coordinate, with weights that add up to 1.
  void write_taps(double coordinate, int32_t* indices, float* weights) const {
    const int64_t first = static_cast<int64_t>(std::floor(coordinate)) - taps / 2 + 1;
    double total = 0;
    for (int64_t tap = 0; tap < taps; ++tap) total += weight(first + tap, coordinate);
    for (int64_t tap = 0; tap < taps; ++tap) {
      indices[tap] = static_cast<int32_t>(std::clamp<int64_t>(first + tap, 0, in_size - 1));
      weights[tap] = static_cast<float>(weight(first + tap, coordinate) / total);
    }
  }
};

AxisFilter filter_along(const ResizeParams& params, const ResizedAxis& axis) {
  // The lower bound keeps the taps in proportion to the input, however small the scale.
  const double narrowest = 0.5 / static_cast<double>(axis.in_size);
  const double narrowing = params.antialias ? std::clamp(axis.scale(), narrowest, 1.0) : 1;
  const int reach = params.filter == ResizeParams::cubic ? 2 : 1;
  return {.params = params,
          .in_size = axis.in_size,
          .narrowing = narrowing,
          .taps = 2 * static_cast<int64_t>(std::ceil(reach / narrowing))};
}

/// Resizes the only line that there is. A tile finds the taps of its own indices, a few at a time.
struct LongLine {
  /// From this many outputs on, tables would hold up a prepare for a third of a millisecond.
  static constexpr int64_t kFewestOutputs = 1 << 14;
  /// Elements of one index, so that a tile can hold several.
  static constexpr int64_t kMostChannels = 4096;
  static constexpr int64_t kIndicesAtOnce = 128;
  /// Of a cubic filter that does not widen.
  static constexpr int64_t kMostTaps = 4;
  /// Of finding one tap, which takes a few divisions in double.
  static constexpr int64_t kTapWork = 8 * kScalarWork;

  ResizeParams params;
  ResizedAxis axis;
  int64_t channels;
  int64_t index_bytes;

  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    const AxisFilter filter = filter_along(params, axis);
    int32_t indices[kIndicesAtOnce * kMostTaps];
    float weights[kIndicesAtOnce * kMostTaps];
    for (; begin < end; begin += kIndicesAtOnce) {
      const int64_t count = std::min(kIndicesAtOnce, end - begin);
      if (params.filter == ResizeParams::nearest) {
        for (int64_t i = 0; i < count; ++i) indices[i] = nearest_source(params, axis, begin + i);
        const PickedLines line = {.indices = indices, .index_bytes = index_bytes, .block_bytes = index_bytes};
        line.copy_blocks(kFirstInput.in(tile), tile.out<std::byte>() + begin * index_bytes, 1, 0, count);
        continue;
      }
      for (int64_t i = 0; i < count; ++i) {
        const double coordinate = source_coordinate(axis, params.mapping, begin + i);
        filter.write_taps(coordinate, indices + i * filter.taps, weights + i * filter.taps);
      }
      tile.kernels->blend({.count = count,
                           .taps = filter.taps,
                           .channels = channels,
                           .x = tile.in(ResizeInput::kValues),
                           .stride = channels,
                           .indices = indices,
                           .weights = weights,
                           .out = tile.out() + begin * channels});
    }
  }
};

}  // namespace

bool resize_long_line(Prepare& prepare, const ResizeParams& params, const ResizedAxis& axis) {
  const Lines lines(prepare.out(), axis.axis);
  const bool is_nearest = params.filter == ResizeParams::nearest;
  if (lines.outer != 1 || lines.length < LongLine::kFewestOutputs || lines.inner > LongLine::kMostChannels)
    return false;
  if (params.mapping == ResizeParams::tf_crop_and_resize) return false;
  const int64_t taps = is_nearest ? 1 : filter_along(params, axis).taps;
  if (taps > LongLine::kMostTaps || (!is_nearest && prepare.output().type != DataType::float32)) return false;

  const int64_t index_bytes = lines.inner * element_size(prepare.output().type);
  const int64_t work = taps * LongLine::kTapWork + lines.inner * (kElementWork + 2 * taps);
  prepare.ranges(lines.length, work, LongLine{params, axis, lines.inner, index_bytes});
  return true;
}

const int32_t* nearest_map(Prepare& prepare, const ResizeParams& params, const ResizedAxis& axis) {
  int32_t* map = prepare.table<int32_t>(axis.out_size);
  if (!map) return nullptr;
  for (int64_t i = 0; i < axis.out_size; ++i) map[i] = nearest_source(params, axis, i);
  return map;
}

AxisTaps filter_taps(Prepare& prepare, const ResizeParams& params, const ResizedAxis& axis) {
  const AxisFilter filter = filter_along(params, axis);
  int32_t* indices = prepare.table<int32_t>(axis.out_size * filter.taps);
  float* weights = prepare.table<float>(axis.out_size * filter.taps);
  bool* is_outside = prepare.table<bool>(axis.out_size);
  if (prepare.out_of_memory) return {};

  // An index that lies outside still gets valid taps, and is overwritten after the blend.
  bool any_outside = false;
  for (int64_t i = 0; i < axis.out_size; ++i) {
    const double coordinate = source_coordinate(axis, params.mapping, i);
    is_outside[i] = takes_outside_value(params, axis, coordinate);
    any_outside |= is_outside[i];
    filter.write_taps(is_outside[i] ? 0 : coordinate, indices + i * filter.taps, weights + i * filter.taps);
  }
  return {.out_size = axis.out_size,
          .count = filter.taps,
          .indices = indices,
          .weights = weights,
          .is_outside = any_outside ? is_outside : nullptr,
          .outside_value = static_cast<float>(params.outside_value)};
}

}  // namespace sennet::runtime

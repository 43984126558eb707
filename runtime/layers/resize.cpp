#include <cmath>

#include "layers/copy.h"
#include "layers/filter.h"

// Nearest is one mapped copy. The other filters are separable, so they are one pass for each axis that changes.
namespace sennet::runtime {
namespace {

enum Input : uint8_t { kImage, kAxes, kScales, kSizes, kRegion };

bool check(const Layer& layer) {
  const auto p = layer.as<ResizeParams>();
  return up_to(p.filter, ResizeParams::cubic) && up_to(p.mapping, ResizeParams::tf_crop_and_resize) &&
         up_to(p.rounding, ResizeParams::floor_unless_shrinking) && up_to(p.aspect, ResizeParams::not_smaller);
}

float float_at(const void* data, int index) {
  float value = 0;
  std::memcpy(&value, static_cast<const std::byte*>(data) + index * sizeof value, sizeof value);
  return value;
}

int64_t whole_size(double size) { return size >= 0 && size <= kMaxSize ? static_cast<int64_t>(size) : -1; }

/// The one scale that fits the input to `sizes`.
double fitting_scale(ResizeParams::Aspect aspect, const Shape& in, const Shape& sizes) {
  double scale = 0;
  for (int i = 0; i < in.rank(); ++i) {
    const double own = static_cast<double>(sizes[i]) / static_cast<double>(in[i]);
    scale = i == 0 ? own : aspect == ResizeParams::not_larger ? std::min(scale, own) : std::max(scale, own);
  }
  return scale;
}

Dim scaled_size(Infer& c, Dim size, const void* scales, int index) {
  if (!scales) return c.unknown();
  const float scale = float_at(scales, index);
  if (!c.require(scale > 0 && scale < 1e9f, "a scale is not a positive number")) return 0;
  if (scale == std::floor(scale)) return size * static_cast<int64_t>(scale);
  // In float, as the exporters compute it: 10 x 0.7f is 7.
  return size.known() ? whole_size(static_cast<float>(size.factor) * scale) : c.unknown();
}

void infer(Infer& c) {
  const auto p = c.layer.as<ResizeParams>();
  const Dims x = c.in(kImage);
  c.require(p.filter == ResizeParams::nearest || c.type(kImage) == DataType::float32,
            "only floats can be interpolated");
  const auto given = [&](int input) { return c.layer.has_input(input) && c.in(input).product() != 0; };
  Dims axes, sizes, listed, shape = x;
  if (!c.require(given(kScales) || given(kSizes), "neither scales nor sizes are given")) return;
  if (!c.axes(kAxes, x.rank(), x.rank(), axes) || (given(kSizes) && !c.list(kSizes, sizes))) {
    return c.failed() ? void() : c.set(0, c.unknown_sizes(x.rank()));
  }
  c.same(c.in(given(kSizes) ? kSizes : kScales).product(), axes.rank(), "the number of scales or sizes");
  if (p.mapping == ResizeParams::tf_crop_and_resize && given(kRegion))
    c.same(c.in(kRegion).product(), 2 * axes.rank(), "the region's length");
  for (const Dim axis : axes) listed.push_back(x[axis.factor]);
  for (int i = 0; i < axes.rank() && !c.failed(); ++i) {
    Dim& size = shape[axes[i].factor];
    if (!given(kSizes)) {
      size = scaled_size(c, size, c.data(kScales), i);
    } else if (p.aspect == ResizeParams::stretch) {
      size = sizes[i];
    } else if (listed.known() && sizes.known()) {
      size = whole_size(
          fitting_scale(p.aspect, listed.to_shape(), sizes.to_shape()) * static_cast<double>(size.factor) + 0.5);
    } else {
      size = c.unknown();
    }
    c.require(listed[i] != 0 || !size.known() || size == 0, "an empty axis cannot be resized");
  }
  c.set(0, shape);
}

struct ResizedAxis {
  int axis;
  int64_t in, out;
  /// The scale is their ratio, kept apart so that whole coordinates come out whole.
  double grown, from;
  double region_start = 0, region_end = 1;

  double scale() const { return grown / from; }

  double coordinate(ResizeParams::Mapping mapping, int64_t index) const {
    const auto i = static_cast<double>(index), last_in = static_cast<double>(in - 1),
               last_out = static_cast<double>(out - 1);
    const double centered = (i + 0.5) * from / grown;
    switch (mapping) {
      case ResizeParams::half_pixel: return centered - 0.5;
      case ResizeParams::half_pixel_symmetric:
        return (last_in + 1 - (last_out + 1) * from / grown) / 2 + centered - 0.5;
      case ResizeParams::pytorch_half_pixel: return out > 1 ? centered - 0.5 : 0;
      case ResizeParams::align_corners: return out > 1 ? i * last_in / last_out : 0;
      case ResizeParams::asymmetric: return i * from / grown;
      case ResizeParams::tf_half_pixel_for_nn: return centered;
      case ResizeParams::tf_crop_and_resize: break;
    }
    if (out == 1) return (region_start + region_end) / 2 * last_in;
    return region_start * last_in + i * (region_end - region_start) * last_in / last_out;
  }
  bool is_outside(const ResizeParams& p, double at) const {
    return p.mapping == ResizeParams::tf_crop_and_resize &&
           !(at >= 0 && static_cast<float>(at) <= static_cast<float>(in - 1));
  }
};

const int32_t* nearest_map(Prepare& c, const ResizeParams& p, const ResizedAxis& a) {
  int32_t* map = c.table<int32_t>(a.out);
  for (int64_t i = 0; map && i < a.out; ++i) {
    // Rounding to float undoes the error of a scale such as 0.6f.
    const double at = static_cast<float>(a.coordinate(p.mapping, i));
    const bool up =
        p.rounding == ResizeParams::ceil || (p.rounding == ResizeParams::floor_unless_shrinking && a.scale() < 1);
    const double index = p.rounding == ResizeParams::prefer_floor  ? std::ceil(at - 0.5)
                         : p.rounding == ResizeParams::prefer_ceil ? std::floor(at + 0.5)
                         : up                                      ? std::ceil(at)
                                                                   : std::floor(at);
    map[i] = a.is_outside(p, at) ? -1 : static_cast<int32_t>(std::clamp(index, 0.0, static_cast<double>(a.in - 1)));
  }
  return map;
}

void add_filter_pass(Prepare& c, const ResizeParams& p, const ResizedAxis& a, const Lines& lines, Place from,
                     Place to) {
  const double narrowing = p.antialias ? std::clamp(a.scale(), 0.5 / static_cast<double>(a.in), 1.0) : 1;
  const int64_t taps = 2 * static_cast<int64_t>(std::ceil((p.filter == ResizeParams::cubic ? 2 : 1) / narrowing));
  int32_t* indices = c.table<int32_t>(a.out * taps);
  float* weights = c.table<float>(a.out * taps);
  bool* outside = c.table<bool>(a.out);
  if (c.out_of_memory) return;
  for (int64_t i = 0; i < a.out; ++i) {
    double at = a.coordinate(p.mapping, i), total = 0;
    outside[i] = a.is_outside(p, at);
    if (outside[i]) at = 0;
    const int64_t first = static_cast<int64_t>(std::floor(at)) - taps / 2 + 1;
    const auto weight = [&](int64_t index) {
      const bool dropped = p.excludes_outside && !in_range(index, 0, a.in - 1);
      return dropped ? 0 : filter_weight(p.filter, (static_cast<double>(index) - at) * narrowing, p.cubic_a);
    };
    for (int64_t t = 0; t < taps; ++t) total += weight(first + t);
    for (int64_t t = 0; t < taps; ++t) {
      indices[i * taps + t] = static_cast<int32_t>(std::clamp<int64_t>(first + t, 0, a.in - 1));
      weights[i * taps + t] = static_cast<float>(weight(first + t) / total);
    }
  }
  const bool fills = std::count(outside, outside + a.out, true) > 0;
  const int64_t work = capped_product({round_up(lines.inner, 8), taps * 2 + kElementWork});
  c.ranges(
      lines.outer * a.out, work,
      [=, length = a.out, value = static_cast<float>(p.outside_value)](const Tile& t, int64_t begin, int64_t end) {
        while (begin < end) {
          const int64_t first = begin % length, count = std::min(length - first, end - begin);
          float* out = to.in<float>(t) + begin * lines.inner;
          t.kernels->blend({count, taps, lines.inner, from.in<float>(t) + begin / length * lines.length * lines.inner,
                            lines.inner, indices + first * taps, weights + first * taps, out});
          for (int64_t i = 0; fills && i < count; ++i) {
            if (outside[first + i]) std::fill_n(out + i * lines.inner, lines.inner, value);
          }
          begin += count;
        }
      });
}

/// Lists the axes that change, the last first, so that the final pass has the longest rows.
int changed_axes(const Prepare& c, const ResizeParams& p, ResizedAxis* changed) {
  const auto given = [&](int input) { return c.layer.has_input(input) && c.in(input).count() > 0; };
  const int rank = c.out().rank(), listed = static_cast<int>(c.in(given(kSizes) ? kSizes : kScales).count());
  Shape in, sizes;
  for (int i = 0; given(kSizes) && i < listed; ++i) {
    in.push_back(c.in(kImage)[c.listed_axis(kAxes, i, rank)]);
    sizes.push_back(c.value(kSizes, i));
  }
  int count = 0;
  for (int i = listed - 1; i >= 0; --i) {
    const int axis = c.listed_axis(kAxes, i, rank);
    ResizedAxis a = {axis, c.in(kImage)[axis], c.out()[axis], 1, 1};
    if (!given(kSizes)) {
      a.grown = c.value<float>(kScales, i);
    } else if (p.aspect != ResizeParams::stretch) {
      a.grown = fitting_scale(p.aspect, in, sizes);
    } else {
      a.grown = static_cast<double>(a.out);
      a.from = static_cast<double>(a.in);
    }
    if (p.mapping == ResizeParams::tf_crop_and_resize && given(kRegion)) {
      a.region_start = c.value<float>(kRegion, i);
      a.region_end = c.value<float>(kRegion, listed + i);
    }
    if (a.in != a.out || a.grown != a.from || a.region_start != 0 || a.region_end != 1) changed[count++] = a;
  }
  return count;
}

void prepare(Prepare& c) {
  const auto p = c.layer.as<ResizeParams>();
  ResizedAxis axes[kMaxRank];
  const int count = changed_axes(c, p, axes);
  if (count == 0) return copy_bytes(c);
  if (p.filter == ResizeParams::nearest) {
    IndexMaps maps;
    for (const ResizedAxis& a : std::span(axes, count)) maps.axes[a.axis] = nearest_map(c, p, a);
    uint64_t fill = 0;
    convert(&p.outside_value, DataType::float64, &fill, c.output().type, 1);
    return copy_mapped(c, maps, fill);
  }
  Shape shape = c.in(kImage);
  Place from = kFirstInput;
  for (int i = 0; i < count; ++i) {
    const Lines lines(shape, axes[i].axis);
    shape[axes[i].axis] = axes[i].out;
    if (shape.count() < 0) return c.refuse("the partly resized tensor is too large");
    const Place to = i + 1 == count ? kFirstOutput : Place{Place::scratch, c.scratch(shape.count())};
    add_filter_pass(c, p, axes[i], lines, from, to);
    from = to;
  }
}

}  // namespace

const LayerDef kResizeLayer = {
    .inputs = {kWholeBytes, if_given(by_value(kInt64)), if_given(by_value(kFloat)), if_given(by_value(kInt64)),
               if_given(by_value(kFloat))},
    .outputs = {kLikeFirstInput},
    .check = check,
    .infer = infer,
    .prepare = prepare,
};

}  // namespace sennet::runtime

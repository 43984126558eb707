#include <cmath>

#include "layers/resize_axis.h"

// Resize takes either a scale or a size for each listed axis. Nearest is one mapped copy. The other filters are
// separable, so they are one pass for each axis that changes. resize_axis.cpp finds the taps along an axis, and
// resize_pass.cpp applies them.
namespace sennet::runtime {
namespace {

/// Scales stay below this, so that a whole one converts to an integer safely.
constexpr float kResizeScaleLimit = 1e9f;

/// Cut to a whole number, or -1 if no axis can have that size.
int64_t whole_size(double size) { return size >= 0 && size <= kMaxSize ? static_cast<int64_t>(size) : -1; }

/// The one scale that fits the input to `sizes`, and so keeps its proportions.
double fitting_scale(ResizeParams::Aspect aspect, const Shape& in_sizes, const Shape& sizes) {
  double scale = 0;
  for (int i = 0; i < in_sizes.rank(); ++i) {
    const double own = static_cast<double>(sizes[i]) / static_cast<double>(in_sizes[i]);
    if (i == 0) scale = own;
    scale = aspect == ResizeParams::not_larger ? std::min(scale, own) : std::max(scale, own);
  }
  return scale;
}

/// An empty list counts as none, which is how older opsets leave one out.
bool has_entries(const Infer& infer, int input) {
  return infer.layer.has_input(input) && infer.in(input).product() != 0;
}
bool has_entries(const Prepare& prepare, int input) {
  return prepare.layer.has_input(input) && prepare.in(input).count() > 0;
}

bool check_resize(const Layer& layer) {
  const auto params = layer.as<ResizeParams>();
  return up_to(params.filter, ResizeParams::cubic) && up_to(params.mapping, ResizeParams::tf_crop_and_resize) &&
         up_to(params.rounding, ResizeParams::floor_unless_shrinking) &&
         up_to(params.aspect, ResizeParams::not_smaller);
}

bool can_resize(const ResizeParams& params, DataType type) {
  if (params.filter == ResizeParams::nearest || type == DataType::float32) return true;
  return type == DataType::uint8 && params.filter == ResizeParams::linear && !params.antialias &&
         params.mapping != ResizeParams::tf_crop_and_resize;
}

/// `size` times entry `index` of the scales.
Dim size_by_scale(Infer& infer, Dim size, int index) {
  const auto* scales = static_cast<const std::byte*>(infer.data(ResizeInput::kScales));
  if (!scales) return infer.unknown();
  float scale = 0;
  std::memcpy(&scale, scales + index * sizeof scale, sizeof scale);
  if (!infer.require(scale > 0 && scale < kResizeScaleLimit, "a scale is not a positive number")) return 0;
  if (scale == std::floor(scale)) return size * static_cast<int64_t>(scale);
  // In float, as the exporters compute it: 10 x 0.7f is 7.
  return size.known() ? whole_size(static_cast<float>(size.factor) * scale) : infer.unknown();
}

/// What listed axis `index` becomes, when the listed axes are asked to go from `in_sizes` to `sizes`.
Dim size_by_aspect(Infer& infer, ResizeParams::Aspect aspect, const Dims& in_sizes, const Dims& sizes, int index) {
  if (aspect == ResizeParams::stretch) return sizes[index];
  if (!in_sizes.known() || !sizes.known()) return infer.unknown();
  const double scale = fitting_scale(aspect, in_sizes.to_shape(), sizes.to_shape());
  return whole_size(scale * static_cast<double>(in_sizes[index].factor) + 0.5);
}

void infer_resize(Infer& infer) {
  const auto params = infer.layer.as<ResizeParams>();
  Dims shape = infer.in(ResizeInput::kValues);
  infer.require(can_resize(params, infer.type(ResizeInput::kValues)), "elements of type {} cannot take this filter",
                infer.type(ResizeInput::kValues));
  const bool has_scales = has_entries(infer, ResizeInput::kScales);
  const bool has_sizes = has_entries(infer, ResizeInput::kSizes);
  if (!infer.require(has_scales || has_sizes, "neither scales nor sizes are given")) return;

  // Read the lists, and check that their lengths agree.
  Dims axes;
  Dims sizes;
  if (!infer.axes(ResizeInput::kAxes, shape.rank(), shape.rank(), axes) ||
      (has_sizes && !infer.list(ResizeInput::kSizes, sizes))) {
    if (!infer.failed()) infer.set(0, infer.unknown_sizes(shape.rank()));
    return;
  }
  const Dim entries = infer.in(has_sizes ? ResizeInput::kSizes : ResizeInput::kScales).product();
  infer.same(entries, axes.rank(), "the number of scales or sizes");
  if (params.mapping == ResizeParams::tf_crop_and_resize && has_entries(infer, ResizeInput::kRegion)) {
    infer.same(infer.in(ResizeInput::kRegion).product(), 2 * axes.rank(), "the region's length");
  }

  Dims in_sizes;
  for (const Dim axis : axes) in_sizes.push_back(shape[axis.factor]);
  for (int i = 0; i < axes.rank() && !infer.failed(); ++i) {
    const Dim size =
        has_sizes ? size_by_aspect(infer, params.aspect, in_sizes, sizes, i) : size_by_scale(infer, in_sizes[i], i);
    infer.require(in_sizes[i] != 0 || !size.known() || size == 0, "an empty axis cannot be resized");
    shape[axes[i].factor] = size;
  }
  infer.set(0, shape);
}

/// Lists the axes that change, the last first, so that the final pass has the longest rows. Returns how many.
int find_changed_axes(const Prepare& prepare, const ResizeParams& params, ResizedAxis (&changed)[kMaxRank]) {
  const Shape& in = prepare.in(ResizeInput::kValues);
  const bool has_sizes = has_entries(prepare, ResizeInput::kSizes);
  const bool crops = params.mapping == ResizeParams::tf_crop_and_resize && has_entries(prepare, ResizeInput::kRegion);
  const auto listed = static_cast<int>(prepare.in(has_sizes ? ResizeInput::kSizes : ResizeInput::kScales).count());
  SENNET_ASSERT(listed <= kMaxRank);
  Shape in_sizes;
  Shape sizes;
  for (int i = 0; has_sizes && i < listed; ++i) {
    in_sizes.push_back(in[prepare.listed_axis(ResizeInput::kAxes, i, in.rank())]);
    sizes.push_back(prepare.value(ResizeInput::kSizes, i));
  }

  int count = 0;
  for (int i = listed - 1; i >= 0; --i) {
    const int axis = prepare.listed_axis(ResizeInput::kAxes, i, in.rank());
    ResizedAxis resized = {.axis = axis, .in_size = in[axis], .out_size = prepare.out()[axis]};
    if (!has_sizes) {
      resized.scale_numerator = prepare.value<float>(ResizeInput::kScales, i);
    } else if (params.aspect != ResizeParams::stretch) {
      resized.scale_numerator = fitting_scale(params.aspect, in_sizes, sizes);
    } else {
      resized.scale_numerator = static_cast<double>(resized.out_size);
      resized.scale_denominator = static_cast<double>(resized.in_size);
    }
    if (crops) {
      resized.region_start = prepare.value<float>(ResizeInput::kRegion, i);
      resized.region_end = prepare.value<float>(ResizeInput::kRegion, listed + i);
    }
    if (resized.changes()) changed[count++] = resized;
  }
  return count;
}

void resize_to_nearest(Prepare& prepare, const ResizeParams& params, std::span<const ResizedAxis> axes) {
  IndexMaps maps;
  for (const ResizedAxis& resized : axes) maps.axes[resized.axis] = nearest_map(prepare, params, resized);
  if (prepare.out_of_memory) return;
  uint64_t fill = 0;
  convert(&params.outside_value, DataType::float64, &fill, prepare.output().type, 1);
  copy_mapped(prepare, maps, fill);
}

/// Each pass but the last writes floats to scratch, for the next one to read.
void resize_in_passes(Prepare& prepare, const ResizeParams& params, std::span<const ResizedAxis> axes) {
  Shape shape = prepare.in(ResizeInput::kValues);
  const PassTensor output = {kFirstOutput, element_size(prepare.output().type)};
  PassTensor from = {kFirstInput, output.element_bytes};
  for (const ResizedAxis& resized : axes) {
    const Lines lines(shape, resized.axis);
    shape[resized.axis] = resized.out_size;
    if (shape.count() < 0) {
      prepare.refuse("the partly resized tensor is too large");
      return;
    }
    const AxisTaps taps = filter_taps(prepare, params, resized);
    if (!taps.indices) return;
    PassTensor to = output;
    if (&resized != &axes.back()) to = {{Place::scratch, prepare.scratch(shape.count())}, sizeof(float)};
    add_filter_pass(prepare, taps, lines, from, to);
    from = to;
  }
}

void prepare_resize(Prepare& prepare) {
  const auto params = prepare.layer.as<ResizeParams>();
  ResizedAxis changed[kMaxRank];
  const std::span<const ResizedAxis> axes(changed, find_changed_axes(prepare, params, changed));
  if (axes.size() == 1 && resize_long_line(prepare, params, axes.front())) return;
  if (axes.empty()) {
    copy_bytes(prepare);
  } else if (params.filter == ResizeParams::nearest) {
    resize_to_nearest(prepare, params, axes);
  } else {
    resize_in_passes(prepare, params, axes);
  }
}

void needs_of_resize(Needs& needs) { needs.add(Kernel::blend); }

}  // namespace

const LayerDef kResizeLayer = {
    .inputs = {kWholeBytes, if_given(by_value(kInt64)), if_given(by_value(kFloat)), if_given(by_value(kInt64)),
               if_given(by_value(kFloat))},
    .outputs = {kLikeFirstInput},
    .check = check_resize,
    .infer = infer_resize,
    .prepare = prepare_resize,
    .needs = needs_of_resize,
};

}  // namespace sennet::runtime

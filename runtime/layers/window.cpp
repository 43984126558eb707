#include "layers/window.h"

// Where a sliding window stands: how many positions it takes, how much padding that needs, and which of its taps lie
// inside the image. The sizes follow ONNX's rules for Conv and the pools.
namespace sennet::runtime {
namespace {

/// The largest stride, dilation or padding, in positions. Times any size, it stays far from overflow.
constexpr int64_t kMostWindowPositions = 1 << 24;

bool check_window_axis(const WindowAxis& axis) {
  return in_range(axis.stride, 1, kMostWindowPositions) && in_range(axis.dilation, 1, kMostWindowPositions) &&
         in_range(axis.before, 0, kMostWindowPositions) && in_range(axis.after, 0, kMostWindowPositions);
}

}  // namespace

bool check_window(const Window& window) {
  return in_range(window.rank, 1, 3) && up_to(window.auto_pad, AutoPad::same_lower) &&
         std::all_of(window.axes, window.axes + window.rank, check_window_axis);
}

Dim window_positions(Infer& infer, const Window& window, int axis, Dim size, Dim taps, WindowEdges edges) {
  SENNET_ASSERT(axis >= 0 && axis < window.rank);
  const WindowAxis& along = window.axes[axis];
  if (window.auto_pad != AutoPad::none) return divide_up(size, along.stride);
  infer.require(size != 0 || edges.pads_with_zeros, "the image is empty");

  // The slack is how far the window can move in the padded image.
  const Dim reach = (taps - 1) * along.dilation + 1;
  const Dim slack = size + (along.before + along.after) - reach;
  // Padding that keeps the size of every other image also keeps that of an empty one.
  if (size == 0 && slack == -1) return 0;
  const int64_t least_slack = edges.ceil_mode ? 1 - along.stride : 0;
  infer.require(!slack.known_below(least_slack), "a window of {} does not fit in a padded size of {}", reach,
                slack + reach);
  if (!edges.ceil_mode) return slack / along.stride + 1;
  // A window that would start in the padding behind the image does not count.
  return min(divide_up(slack, along.stride) + 1, divide_up(size + along.before, along.stride));
}

SlidingAxis::Inside SlidingAxis::taps_within(int64_t output, int64_t low, int64_t high) const {
  const int64_t start = origin(output);
  if (start >= low && start + reach() <= high) return {0, taps};
  const auto taps_before = [&](int64_t limit) {
    const int64_t distance = std::max<int64_t>(limit - start, 0);
    // Most windows are not dilated, and are spared the division.
    return std::min(dilation == 1 ? distance : divide_up(distance, dilation), taps);
  };
  const int64_t first = taps_before(low);
  return {first, taps_before(high) - first};
}

Sliding::Sliding(const Prepare& prepare, const Window& window, const int64_t* taps, bool planar_input) {
  const Operand& input = prepare.input(kOnlyInput);
  const Shape strides = strides_of(input);
  const int rank = static_cast<int>(window.rank);
  SENNET_ASSERT(input.shape.rank() == rank + 2 && prepare.out().rank() == rank + 2);
  const int channel_axis = planar_input ? 1 : rank + 1;
  const int first_spatial_axis = planar_input ? 2 : 1;
  images = input.shape[0];
  image_step = strides[0];
  channels = input.shape[channel_axis];
  channel_step = strides[channel_axis];

  for (int i = 0; i < rank; ++i) {
    const WindowAxis& given = window.axes[i];
    SlidingAxis& axis = axis_of(window, i);
    axis = {
        .in = input.shape[first_spatial_axis + i],
        .out = prepare.out()[1 + i],
        .taps = taps[i],
        .stride = given.stride,
        .dilation = given.dilation,
        .before = given.before,
        .after = given.after,
        .step = strides[first_spatial_axis + i],
    };
    if (i == 0 && input.band) {
      axis.before = input.band->before;
      axis.after = input.band->after;
    } else if (window.auto_pad != AutoPad::none) {
      const int64_t padding = std::max<int64_t>((axis.out - 1) * axis.stride + axis.reach() - axis.in, 0);
      axis.before = padding_before(window.auto_pad, padding);
      axis.after = padding - axis.before;
    }
  }
}

SlidingAxis& Sliding::axis_of(const Window& window, int axis) {
  SENNET_ASSERT(axis >= 0 && axis < window.rank);
  SlidingAxis* const axes[] = {&z, &y, &x};
  return *axes[std::ssize(axes) - window.rank + axis];
}

PixelRun Sliding::run_at(int64_t begin, int64_t end) const {
  SENNET_ASSERT(begin >= 0 && begin < end && end <= pixels());
  // Rows and planes are counted through all images.
  const int64_t row = begin / x.out;
  const int64_t plane = row / y.out;
  const int64_t image = z.out == 1 ? plane : plane / z.out;
  const int64_t column = begin - row * x.out;
  return {
      .image = image,
      .z = plane - image * z.out,
      .y = row - plane * y.out,
      .x = column,
      .count = std::min(x.out - column, end - begin),
      .index = begin,
  };
}

PixelRun Sliding::rows_at(int64_t begin, int64_t end) const {
  PixelRun run = run_at(begin, end);
  if (end - begin >= 2 * x.out && run.x == 0) {
    run.rows = std::max<int64_t>(std::min({(end - begin) / x.out, y.unpadded_from(run.y), y.out - run.y}), 1);
  }
  return run;
}

int64_t Sliding::pixel_step(int64_t pixel_work, int64_t rows_at_once) const {
  const int64_t rows_that_fit = TileWork::kMost / std::max<int64_t>(capped_product({x.out, pixel_work}), 1);
  if (rows_that_fit > 0) return std::min(rows_that_fit, rows_at_once) * x.out;
  return std::clamp<int64_t>(TileWork::kMost / pixel_work, 1, kPixelStep);
}

}  // namespace sennet::runtime

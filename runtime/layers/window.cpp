#include "layers/window.h"

namespace sennet::runtime {
namespace {

/// Such a window has something to read even where the image is empty.
bool pads_with_zeros(const Layer& layer) {
  return layer.type == LayerType::Conv && layer.as<ConvParams>().pad_mode == PadMode::constant;
}

}  // namespace

bool check_window(const Window& window) {
  return in_range(window.rank, 1, 3) && up_to(window.auto_pad, AutoPad::same_lower) &&
         std::all_of(window.axes, window.axes + window.rank, [](const WindowAxis& axis) {
           constexpr int64_t kMost = 1 << 24;
           return in_range(axis.stride, 1, kMost) && in_range(axis.dilation, 1, kMost) &&
                  in_range(axis.before, 0, kMost) && in_range(axis.after, 0, kMost);
         });
}

Dim window_positions(Infer& c, const Window& window, int axis, Dim size, Dim taps, bool ceil_mode) {
  const WindowAxis& a = window.axes[axis];
  if (window.auto_pad != AutoPad::none) return divide_up(size, a.stride);
  c.require(size != 0 || pads_with_zeros(c.layer), "the image is empty");
  const Dim reach = (taps - 1) * a.dilation + 1, slack = size + (a.before + a.after) - reach;
  // Padding that keeps the size of every other image also keeps that of an empty one.
  if (size == 0 && slack == -1) return 0;
  c.require(!slack.known_below(ceil_mode ? 1 - a.stride : 0), "a window of {} does not fit in a padded size of {}",
            reach, slack + reach);
  if (!ceil_mode) return slack / a.stride + 1;
  // A window that would start in the padding behind the image does not count.
  return min(divide_up(slack, a.stride) + 1, divide_up(size + a.before, a.stride));
}

SlidingAxis::Inside SlidingAxis::taps_within(int64_t output, int64_t low, int64_t high) const {
  const int64_t start = origin(output);
  if (start >= low && start + reach() <= high) return {0, taps};
  const auto taps_before = [&](int64_t limit) {
    const int64_t distance = std::max<int64_t>(limit - start, 0);
    return std::min(dilation == 1 ? distance : divide_up(distance, dilation), taps);
  };
  const int64_t first = taps_before(low), count = taps_before(high) - first;
  return {first, count};
}

Sliding::Sliding(const Prepare& c, const Window& window, const int64_t* taps, bool planar_input) {
  const Shape &in = c.in(0), strides = strides_of(c.input(0));
  const int rank = static_cast<int>(window.rank), channel_axis = planar_input ? 1 : rank + 1;
  images = in[0];
  image_step = strides[0];
  channels = in[channel_axis];
  channel_step = strides[channel_axis];
  SlidingAxis* all[] = {&z, &y, &x};
  for (int i = 0; i < rank; ++i) {
    const WindowAxis& w = window.axes[i];
    const int axis = i + (planar_input ? 2 : 1);
    SlidingAxis& a = *all[3 - rank + i];
    a = {in[axis], c.out()[i + 1], taps[i], w.stride, w.dilation, w.before, w.after, strides[axis]};
    if (window.auto_pad == AutoPad::none) continue;
    const int64_t total = std::max<int64_t>((a.out - 1) * a.stride + a.reach() - a.in, 0);
    a.before = window.auto_pad == AutoPad::same_upper ? total / 2 : total - total / 2;
    a.after = total - a.before;
  }
}

PixelRun Sliding::run_at(int64_t begin, int64_t end) const {
  const int64_t row = begin / x.out, plane = row / y.out, image = z.out == 1 ? plane : plane / z.out,
                column = begin - row * x.out;
  return {image, plane - image * z.out, row - plane * y.out, column, std::min(x.out - column, end - begin), begin};
}

}  // namespace sennet::runtime

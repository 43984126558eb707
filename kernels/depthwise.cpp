#include "depthwise.h"

#include "bounds.h"
#include "kernel_set.h"

// Some rows of a depthwise convolution. Lanes are channels. Each sum starts from the bias and takes its taps by plane,
// row and column, and a tap in the padding multiplies a zero. All three ways keep that order, so they give equal bits:
//
//   depthwise_small  A window three taps wide, whose weights stay in registers.
//   slide            Common widths and strides, where neighbouring pixels share the loads of their columns.
//   convolve_any     Everything else.
//
// Pixels with few channels are first joined, so that they fill whole vectors.
namespace sennet::kernels::SENNET_ISA {
namespace {

/// Pixels that are summed side by side: enough to hide the latency of a multiply-add.
constexpr int kPixels = 8;
/// The bias and the weights of joined pixels: 10 KB of stack, which is enough for 7 x 7 taps on three channels.
constexpr int kMostRepeatedFloats = 2560;
/// Repeating them takes as long as joining saves on about this many pixels, for each float of a joined pixel.
constexpr int kPixelsPerRepeatedFloat = 4;

SENNET_INLINE bool can_slide(const Depthwise& call) { return call.channels >= kLanes && call.dilation == 1; }

/// One vector of channels for a block of pixels. The Window's add_row adds one row of taps to the sums.
template <class Lanes, class Window>
SENNET_INLINE void convolve_block(const Depthwise& call, int64_t pixel, int64_t channel, Lanes lanes,
                                  const Window& window) {
  Vec bias = lanes.get(call.bias + channel);
  if constexpr (kPicksNeedFlush) {
    // If all rows lie in the padding, the bias reaches the clamp through no arithmetic.
    if (call.finish.clamps) bias = flush_pick(bias);
  }
  Vec sums[kPixels];
  unrolled<kPixels>([&]<int kPixel>() SENNET_INLINE_LAMBDA { sums[kPixel] = bias; });

  for (int64_t plane = 0; plane < call.planes.count; ++plane) {
    const float* x = call.x + plane * call.planes.x_step + channel;
    const float* weights = call.weights + plane * call.planes.weight_step + channel;
    for (int64_t rows_left = call.rows.count; rows_left > 0; --rows_left) {
      window.add_row(x, weights, sums);
      x += call.rows.x_step;
      weights += call.rows.weight_step;
    }
  }

  if (call.finish.clamps) {
    const Bounds bounds = Bounds::of(call.finish);
    unrolled<kPixels>([&]<int kPixel>() SENNET_INLINE_LAMBDA { sums[kPixel] = bounds.clamp_sum(sums[kPixel]); });
  }
  const int64_t pixels_left = call.pixels - pixel;
  const int64_t out_stride = call.out_stride;
  float* out = call.out + pixel * out_stride + channel;
  lanes.put(out, sums[0]);
  unrolled<kPixels - 1>([&]<int kBefore>() SENNET_INLINE_LAMBDA {
    out += out_stride;
    if (kBefore + 1 < pixels_left) lanes.put(out, sums[kBefore + 1]);
  });
}

/// The input columns under a block of pixels.
template <int kTaps, int kStride>
constexpr int kColumnsUnder = (kPixels - 1) * kStride + kTaps;

/// Loads each input column once for all the pixels that it falls under.
template <int kTaps, int kStride, bool kAtEdge>
struct SlidingWindow {
  int64_t first_column;
  int64_t column_step;
  int64_t weight_step;
  /// At an edge, a bit for each column that lies inside the image.
  uint32_t inside;

  template <int kColumn>
  SENNET_INLINE Vec load_column(const float* x) const {
    if constexpr (kAtEdge) {
      if ((inside >> kColumn & 1) == 0) return Vec(0.0f);
    }
    return load(x);
  }

  template <int kColumn>
  static SENNET_INLINE void add_column(Vec column, const Vec (&weights)[kTaps], Vec (&sums)[kPixels]) {
    unrolled<kTaps>([&]<int kTap>() SENNET_INLINE_LAMBDA {
      // The column is this tap of the window that starts here, if one does.
      constexpr int kStart = kColumn - kTap;
      if constexpr (kStart >= 0 && kStart % kStride == 0 && kStart / kStride < kPixels) {
        sums[kStart / kStride] = mul_add(column, weights[kTap], sums[kStart / kStride]);
      }
    });
  }

  SENNET_INLINE void add_row(const float* x, const float* row_weights, Vec (&sums)[kPixels]) const {
    Vec weights[kTaps];
    unrolled<kTaps>([&]<int kTap>() SENNET_INLINE_LAMBDA { weights[kTap] = load(row_weights + kTap * weight_step); });
    x += first_column * column_step;
    unrolled<kColumnsUnder<kTaps, kStride>>([&]<int kColumn>() SENNET_INLINE_LAMBDA {
      const Vec column = this->template load_column<kColumn>(x);
      x += column_step;
      add_column<kColumn>(column, weights, sums);
    });
  }
};

template <int kTaps, int kStride, bool kAtEdge>
SENNET_KERNEL void slide_block(const Depthwise& call, int64_t pixel) {
  static_assert(kColumnsUnder<kTaps, kStride> <= 32, "Each needs a bit");
  const int64_t first_column = call.first_column + pixel * kStride;
  uint32_t inside = 0;
  if constexpr (kAtEdge) {
    for (int column = 0; column < kColumnsUnder<kTaps, kStride>; ++column) {
      inside |= uint32_t{is_inside(first_column + column, call.width)} << column;
    }
  }
  const SlidingWindow<kTaps, kStride, kAtEdge> window = {first_column, call.column_step, call.tap_weight_step, inside};
  // The last vector overlaps the one before, and writes the same values again.
  for (int64_t channel = 0; channel < call.channels; channel += kLanes) {
    convolve_block(call, pixel, least(channel, call.channels - kLanes), AllLanes{}, window);
  }
}

template <int kTaps, int kStride>
void slide(const Depthwise& call) {
  SENNET_ASSERT(call.channels >= kLanes && call.dilation == 1);
  for (int64_t pixel = 0; pixel < call.pixels; pixel += kPixels) {
    const int64_t first_column = call.first_column + pixel * kStride;
    if (first_column >= 0 && first_column + kColumnsUnder<kTaps, kStride> <= call.width) {
      slide_block<kTaps, kStride, false>(call, pixel);
    } else {
      slide_block<kTaps, kStride, true>(call, pixel);
    }
  }
}

/// Loads each tap of each pixel by itself.
template <class Lanes>
struct AnyWindow {
  const Depthwise& call;
  int64_t pixel;
  Lanes lanes;

  SENNET_INLINE void add_row(const float* x, const float* weights, Vec (&sums)[kPixels]) const {
    for (int64_t tap = 0; tap < call.taps; ++tap) {
      const Vec weight = lanes.get(weights + tap * call.tap_weight_step);
      int64_t column = call.first_column + pixel * call.stride + tap * call.dilation;
      unrolled<kPixels>([&]<int kPixel>() SENNET_INLINE_LAMBDA {
        const Vec value = is_inside(column, call.width) ? lanes.get(x + column * call.column_step) : Vec(0.0f);
        sums[kPixel] = mul_add(value, weight, sums[kPixel]);
        column += call.stride;
      });
    }
  }
};

SENNET_KERNEL void convolve_any(const Depthwise& call) {
  for (int64_t pixel = 0; pixel < call.pixels; pixel += kPixels) {
    for_each_vector(call.channels, [&]<class Lanes>(int64_t channel, Lanes lanes) SENNET_INLINE_LAMBDA {
      convolve_block(call, pixel, channel, lanes, AnyWindow<Lanes>{call, pixel, lanes});
    });
  }
}

/// Slides the window if it has that shape, and says whether it did.
template <int kTaps, int kStride>
SENNET_INLINE bool try_slide(const Depthwise& call) {
  if (call.taps != kTaps || call.stride != kStride) return false;
  slide<kTaps, kStride>(call);
  return true;
}

void convolve_line(const Depthwise& call) {
  if (can_slide(call)) {
    if (try_slide<3, 1>(call) || try_slide<5, 1>(call) || try_slide<5, 2>(call) || try_slide<7, 1>(call)) return;
    if constexpr (!kPrefersSmall) {
      if (try_slide<3, 2>(call)) return;
    }
  }
  convolve_any(call);
}

void convolve_lines(const Depthwise& call) {
  bool takes_small =
      call.taps == kSmallTaps && call.planes.count == 1 && call.rows.count >= 1 && call.rows.count <= kSmallTaps;
  if constexpr (!kPrefersSmall) takes_small = takes_small && !(can_slide(call) && call.stride <= 2);
  if (takes_small) {
    depthwise_small(call);
    return;
  }
  Depthwise line = call;
  for (int64_t index = 0; index < call.lines; ++index) {
    line.x = call.x + index * call.line_x_step;
    line.out = call.out + index * call.line_out_step;
    convolve_line(line);
  }
}

/// The pixels [first, end) of each line.
Depthwise some_pixels(const Depthwise& call, int64_t first, int64_t end) {
  Depthwise part = call;
  part.pixels = end - first;
  part.first_column += first * call.stride;
  part.out += first * call.out_stride;
  return part;
}

void repeat_channels(const float* from, int64_t channels, float* to, int64_t count) {
  for (int64_t first = 0; first < count; first += channels) {
    for (int64_t channel = 0; channel < channels; ++channel) to[first + channel] = from[channel];
  }
}

/// Takes so many pixels as one, with all their channels. The pixels [first, end) must have their windows inside.
SENNET_KERNEL void convolve_joined(const Depthwise& call, int64_t joined, int64_t first, int64_t end) {
  const int64_t floats = joined * call.channels;
  float repeated[kMostRepeatedFloats];
  repeat_channels(call.bias, call.channels, repeated, floats);
  for (int64_t row = 0; row < call.rows.count; ++row) {
    for (int64_t tap = 0; tap < call.taps; ++tap) {
      const float* weights = call.weights + row * call.rows.weight_step + tap * call.tap_weight_step;
      repeat_channels(weights, call.channels, repeated + (1 + row * call.taps + tap) * floats, floats);
    }
  }
  // What is left over goes with the pixels before it, which get the same values again.
  for (int64_t next = first; next < end;) {
    const int64_t start = least(next, end - joined);
    Depthwise wide = some_pixels(call, start, end);
    wide.pixels /= joined;
    wide.channels = floats;
    wide.bias = repeated;
    wide.weights = repeated + floats;
    wide.rows.weight_step = call.taps * floats;
    wide.tap_weight_step = floats;
    wide.stride = joined;
    wide.width -= joined - 1;
    wide.out_stride = floats;
    convolve_lines(wide);
    next = start + wide.pixels * joined;
  }
  if (first > 0) convolve_lines(some_pixels(call, 0, first));
  if (end < call.pixels) convolve_lines(some_pixels(call, end, call.pixels));
}

/// Joins pixels if their channels leave many lanes idle, and says whether it did.
bool try_joined(const Depthwise& call) {
  if (call.channels % kLanes == 0 || call.channels > 2 * kLanes || call.stride != 1) return false;
  if (call.column_step != call.channels || call.out_stride != call.channels || call.planes.count != 1) return false;
  int64_t joined = 2;
  while (joined * call.channels % kLanes != 0) joined *= 2;
  const int64_t floats = joined * call.channels;
  const int64_t first = -least(call.first_column, 0);
  const int64_t end = least(call.pixels, call.width - (call.taps - 1) * call.dilation - call.first_column);
  const bool fits = (1 + call.rows.count * call.taps) * floats <= kMostRepeatedFloats;
  if (!fits || end - first < joined || (end - first) * call.lines < kPixelsPerRepeatedFloat * floats) return false;
  convolve_joined(call, joined, first, end);
  return true;
}

}  // namespace

void depthwise(const Depthwise& call) {
  SENNET_ASSERT(call.pixels >= 0 && call.channels >= 0 && call.width >= 0);
  SENNET_ASSERT(call.stride >= 1 && call.dilation >= 1 && call.lines >= 1);
  SENNET_ASSERT(!call.finish.residual);
  if (!try_joined(call)) convolve_lines(call);
}

}  // namespace sennet::kernels::SENNET_ISA

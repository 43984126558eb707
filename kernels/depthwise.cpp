#include "bounds.h"
#include "kernel_set.h"

// One row of a depthwise convolution. Lanes are channels. Each sum starts from the bias and takes its taps by plane,
// row and column, and a tap in the padding multiplies a zero. All three ways keep that order, so they give equal bits:
//
//   convolve_small  A window three taps wide, whose weights stay in registers.
//   slide           Common widths and strides, where neighbouring pixels share the loads of their columns.
//   convolve_any    Everything else.
namespace sennet::kernels::SENNET_ISA {
namespace {

/// Pixels that are summed side by side: enough to hide the latency of a multiply-add.
constexpr int kPixels = 8;
/// The taps along each axis, at most, of a window whose weights fit in registers.
constexpr int kSmallTaps = 3;
/// In convolve_small each sum is one long chain, which only a CPU that looks far ahead overlaps with the next. Those
/// with wide vectors do. The others slide where they can.
constexpr bool kPrefersSmall = kLanes >= 8;

SENNET_INLINE bool is_inside(int64_t column, int64_t width) {
  return static_cast<uint64_t>(column) < static_cast<uint64_t>(width);  // A negative column wraps around.
}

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

/// The sum of one pixel, whose window starts at `x`, in `column`.
template <int kRows, bool kAtEdge, class Lanes>
SENNET_INLINE Vec sum_small_window(const Depthwise& call, const float* x, int64_t column,
                                   const Vec (&weights)[kRows][kSmallTaps], Vec bias, Lanes lanes) {
  const int64_t tap_step = call.dilation * call.column_step;
  Vec sum = bias;
  unrolled<kRows, kSmallTaps>([&]<int kRow, int kTap>() SENNET_INLINE_LAMBDA {
    const int64_t offset = kRow * call.rows.x_step + kTap * tap_step;
    if constexpr (kAtEdge) {
      const bool inside = is_inside(column + kTap * call.dilation, call.width);
      sum = mul_add(inside ? lanes.get(x + offset) : Vec(0.0f), weights[kRow][kTap], sum);
    } else {
      sum = mul_add(lanes.get(x + offset), weights[kRow][kTap], sum);
    }
  });
  return sum;
}

/// A window of kRows x kSmallTaps, at any stride and dilation.
template <int kRows, class Lanes>
SENNET_KERNEL void convolve_small(const Depthwise& arguments, Lanes lanes) {
  const Depthwise call = arguments;  // A copy that the stores cannot alias.
  const int64_t end = call.first_column + call.pixels * call.stride;
  const int64_t end_of_inside = least(end, call.width - (kSmallTaps - 1) * call.dilation);
  const int64_t pixel_step = call.stride * call.column_step;
  const Bounds bounds = Bounds::or_infinite(call.finish);
  for (int64_t next = 0; next < call.channels; next += kLanes) {
    // The last vector overlaps the one before, if there is one.
    const int64_t channel = next == 0 ? 0 : least(next, call.channels - kLanes);
    const Vec bias = lanes.get(call.bias + channel);
    Vec weights[kRows][kSmallTaps];
    unrolled<kRows, kSmallTaps>([&]<int kRow, int kTap>() SENNET_INLINE_LAMBDA {
      weights[kRow][kTap] =
          lanes.get(call.weights + kRow * call.rows.weight_step + kTap * call.tap_weight_step + channel);
    });

    int64_t column = call.first_column;
    const float* x = call.x + channel + column * call.column_step;
    float* out = call.out + channel;
    const auto finish_pixel = [&](Vec sum) SENNET_INLINE_LAMBDA {
      lanes.put(out, bounds.clamp_sum(sum));
      x += pixel_step;
      out += call.out_stride;
      column += call.stride;
    };
    while (column < end) {
      if (column < 0 || column >= end_of_inside) {
        finish_pixel(sum_small_window<kRows, true>(call, x, column, weights, bias, lanes));
      } else {
        do {
          finish_pixel(sum_small_window<kRows, false>(call, x, column, weights, bias, lanes));
        } while (column < end_of_inside);
      }
    }
  }
}

template <class Lanes>
SENNET_INLINE void convolve_small_rows(const Depthwise& call, Lanes lanes) {
  if (call.rows.count == 3) {
    convolve_small<3>(call, lanes);
  } else if (call.rows.count == 2) {
    convolve_small<2>(call, lanes);
  } else {
    convolve_small<1>(call, lanes);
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

}  // namespace

void depthwise(const Depthwise& call) {
  SENNET_ASSERT(call.pixels >= 0 && call.channels >= 0 && call.width >= 0);
  SENNET_ASSERT(call.stride >= 1 && call.dilation >= 1);
  SENNET_ASSERT(!call.finish.residual);
  const bool can_slide = call.channels >= kLanes && call.dilation == 1;
  bool takes_small =
      call.taps == kSmallTaps && call.planes.count == 1 && call.rows.count >= 1 && call.rows.count <= kSmallTaps;
  if constexpr (!kPrefersSmall) takes_small = takes_small && !can_slide;
  if (takes_small) {
    if (call.channels >= kLanes) {
      convolve_small_rows(call, AllLanes{});
    } else {
      convolve_small_rows(call, FirstLanes{call.channels});
    }
    return;
  }
  if (can_slide) {
    if (try_slide<3, 1>(call) || try_slide<5, 1>(call) || try_slide<5, 2>(call) || try_slide<7, 1>(call)) return;
    if constexpr (!kPrefersSmall) {
      if (try_slide<3, 2>(call)) return;
    }
  }
  convolve_any(call);
}

}  // namespace sennet::kernels::SENNET_ISA

#include "bounds.h"
#include "depthwise.h"

// A depthwise convolution with a small window. The weights of one vector of channels stay in registers while it goes
// along the lines. Where each line's window starts one row below the last, several lines share their loads.
namespace sennet::kernels::SENNET_ISA {
namespace {

/// Their sums and a window's weights just fit in 16 registers.
constexpr int kSharingLines = 4;

template <int kRows>
struct SmallFilter {
  Vec weights[kRows][kSmallTaps];
  Vec bias;
  Bounds bounds;
};

/// Adds the input at that row and tap to the sum of each line whose window holds it.
template <int kRow, int kTap, int kRows, int kLines>
SENNET_INLINE void add_to_lines(Vec value, const SmallFilter<kRows>& filter, Vec (&sums)[kLines]) {
  unrolled<kLines>([&]<int kLine>() SENNET_INLINE_LAMBDA {
    if constexpr (kRow >= kLine && kRow - kLine < kRows) {
      sums[kLine] = mul_add(value, filter.weights[kRow - kLine][kTap], sums[kLine]);
    }
  });
}

/// One pixel in each of kLines lines. The window of the first starts at `x`, in `column`.
template <int kRows, int kLines, bool kAtEdge, class Lanes>
SENNET_INLINE void convolve_column(const Depthwise& call, const SmallFilter<kRows>& filter, const float* x,
                                   int64_t column, float* out, Lanes lanes) {
  const int64_t tap_step = call.dilation * call.column_step;
  Vec sums[kLines];
  unrolled<kLines>([&]<int kLine>() SENNET_INLINE_LAMBDA { sums[kLine] = filter.bias; });
  unrolled<kRows + kLines - 1, kSmallTaps>([&]<int kRow, int kTap>() SENNET_INLINE_LAMBDA {
    const int64_t offset = kRow * call.rows.x_step + kTap * tap_step;
    if constexpr (kAtEdge) {
      const bool inside = is_inside(column + kTap * call.dilation, call.width);
      add_to_lines<kRow, kTap>(inside ? lanes.get(x + offset) : Vec(0.0f), filter, sums);
    } else {
      add_to_lines<kRow, kTap>(lanes.get(x + offset), filter, sums);
    }
  });
  unrolled<kLines>([&]<int kLine>() SENNET_INLINE_LAMBDA {
    lanes.put(out + kLine * call.line_out_step, filter.bounds.clamp_sum(sums[kLine]));
  });
}

template <int kRows, int kLines, class Lanes>
SENNET_INLINE void convolve_along(const Depthwise& call, const SmallFilter<kRows>& filter, const float* x, float* out,
                                  Lanes lanes) {
  const int64_t end = call.first_column + call.pixels * call.stride;
  const int64_t end_of_inside = least(end, call.width - (kSmallTaps - 1) * call.dilation);
  const int64_t pixel_step = call.stride * call.column_step;
  int64_t column = call.first_column;
  x += column * call.column_step;
  const auto go_on = [&]() SENNET_INLINE_LAMBDA {
    x += pixel_step;
    out += call.out_stride;
    column += call.stride;
  };
  while (column < end) {
    if (column < 0 || column >= end_of_inside) {
      convolve_column<kRows, kLines, true>(call, filter, x, column, out, lanes);
      go_on();
    } else {
      do {
        convolve_column<kRows, kLines, false>(call, filter, x, column, out, lanes);
        go_on();
      } while (column < end_of_inside);
    }
  }
}

/// The lines [first_line, end_line), kLines at a time.
template <int kRows, int kLines, class Lanes>
SENNET_KERNEL void convolve_small(const Depthwise& arguments, int64_t first_line, int64_t end_line, Lanes lanes) {
  const Depthwise call = arguments;  // A copy that the stores cannot alias.
  SmallFilter<kRows> filter;
  filter.bounds = Bounds::or_infinite(call.finish);
  for (int64_t next = 0; next < call.channels; next += kLanes) {
    // The last vector overlaps the one before, if there is one.
    const int64_t channel = next == 0 ? 0 : least(next, call.channels - kLanes);
    filter.bias = lanes.get(call.bias + channel);
    unrolled<kRows, kSmallTaps>([&]<int kRow, int kTap>() SENNET_INLINE_LAMBDA {
      filter.weights[kRow][kTap] =
          lanes.get(call.weights + kRow * call.rows.weight_step + kTap * call.tap_weight_step + channel);
    });
    for (int64_t line = first_line; line < end_line; line += kLines) {
      convolve_along<kRows, kLines>(call, filter, call.x + line * call.line_x_step + channel,
                                    call.out + line * call.line_out_step + channel, lanes);
    }
  }
}

template <class Lanes>
SENNET_INLINE void convolve_singly(const Depthwise& call, int64_t first_line, Lanes lanes) {
  if (call.rows.count == 3) {
    convolve_small<3, 1>(call, first_line, call.lines, lanes);
  } else if (call.rows.count == 2) {
    convolve_small<2, 1>(call, first_line, call.lines, lanes);
  } else {
    convolve_small<1, 1>(call, first_line, call.lines, lanes);
  }
}

}  // namespace

void depthwise_small(const Depthwise& call) {
  if (call.channels < kLanes) {
    convolve_singly(call, 0, FirstLanes{call.channels});
    return;
  }
  int64_t done = 0;
  // With narrow vectors, such windows slide instead.
  if constexpr (kPrefersSmall) {
    if (call.rows.count == kSmallTaps && call.line_x_step == call.rows.x_step) {
      done = call.lines / kSharingLines * kSharingLines;
      if (done > 0) convolve_small<kSmallTaps, kSharingLines>(call, 0, done, AllLanes{});
      if (call.lines - done >= 2) {
        convolve_small<kSmallTaps, 2>(call, done, done + 2, AllLanes{});
        done += 2;
      }
    }
  }
  if (done < call.lines) convolve_singly(call, done, AllLanes{});
}

}  // namespace sennet::kernels::SENNET_ISA

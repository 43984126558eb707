#pragma once

#include "layers/prepare.h"

// The geometry that convolutions and pools share.
namespace sennet::runtime {

bool check_window(const Window& window);
/// How many positions a window of `taps` takes along one spatial axis.
Dim window_positions(Infer& c, const Window& window, int axis, Dim size, Dim taps, bool ceil_mode = false);

/// One spatial axis, with padding resolved.
struct SlidingAxis {
  int64_t in = 1, out = 1, taps = 1, stride = 1, dilation = 1, before = 0, after = 0;
  /// Elements from one input position to the next.
  int64_t step = 0;

  int64_t reach() const { return (taps - 1) * dilation + 1; }
  /// Where the first tap of an output lies, which may be in the padding.
  int64_t origin(int64_t output) const { return output * stride - before; }
  bool pads() const { return before > 0 || origin(out - 1) + reach() > in; }

  struct Inside {
    int64_t first, count;
  };
  /// The taps of an output that lie in [low, high).
  Inside taps_within(int64_t output, int64_t low, int64_t high) const;
  Inside taps_inside(int64_t output) const { return taps_within(output, 0, in); }
};

/// A run of output pixels in one row.
struct PixelRun {
  int64_t image, z, y, x, count;
  /// Of the first one, among all the output's pixels.
  int64_t index;
};

/// Always three axes: a window with fewer gets leading ones of size 1.
struct Sliding {
  SlidingAxis z, y, x;
  int64_t images, image_step, channels, channel_step;

  /// For input 0 and output 0. `taps` has one entry for each of the window's axes.
  Sliding(const Prepare& c, const Window& window, const int64_t* taps, bool planar_input = false);

  int64_t taps() const { return z.taps * y.taps * x.taps; }
  int64_t pixels() const { return images * z.out * y.out * x.out; }
  /// The run that starts at pixel `begin` and ends with its row, or at `end`.
  PixelRun run_at(int64_t begin, int64_t end) const;

  /// Adds a phase that calls body(tile, run) for all output pixels.
  template <class Body>
  void for_each_run(Prepare& c, int64_t pixel_work, const Body& body) const {
    const bool whole_rows = capped_product({x.out, pixel_work}) <= tile_work(INT64_MAX);
    c.ranges(
        pixels(), pixel_work,
        [self = *this, body](const Tile& t, int64_t begin, int64_t end) {
          while (begin < end) {
            const PixelRun run = self.run_at(begin, end);
            body(t, self, run);
            begin += run.count;
          }
        },
        whole_rows ? x.out : 8);
  }
};

}  // namespace sennet::runtime

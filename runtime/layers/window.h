#pragma once

#include "layers/prepare.h"

// The geometry that convolutions and pools share: a window of taps that slides over an image. Tiles always see three
// spatial axes and explicit padding, so they need no case for a rank or for AutoPad.
namespace sennet::runtime {

bool check_window(const Window& window);

struct WindowEdges {
  /// Keeps a last window that hangs over the padded image.
  bool ceil_mode = false;
  /// Such a window has something to read even where the image is empty.
  bool pads_with_zeros = false;
};

/// How many positions a window of `taps` takes along one spatial axis.
Dim window_positions(Infer& infer, const Window& window, int axis, Dim size, Dim taps, WindowEdges edges);

/// The share of `total` positions of automatic padding that goes in front of the image.
inline int64_t padding_before(AutoPad auto_pad, int64_t total) {
  return auto_pad == AutoPad::same_upper ? total / 2 : total - total / 2;
}

/// One spatial axis, with padding resolved. The defaults are those of an axis that the window does not have.
struct SlidingAxis {
  /// The sizes of the input and of the output.
  int64_t in = 1;
  int64_t out = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t after = 0;
  /// Elements from one input position to the next.
  int64_t step = 0;

  /// Positions from the first tap to the last, both included.
  int64_t reach() const { return (taps - 1) * dilation + 1; }
  /// Where the first tap of an output lies, which may be in the padding.
  int64_t origin(int64_t output) const { return output * stride - before; }
  /// Whether any tap lies in the padding.
  bool pads() const { return before > 0 || origin(out - 1) + reach() > in; }

  struct Inside {
    int64_t first;
    int64_t count;
  };
  /// The taps of an output that lie in [low, high).
  Inside taps_within(int64_t output, int64_t low, int64_t high) const;
  Inside taps_inside(int64_t output) const { return taps_within(output, 0, in); }
  /// How many outputs from this one on have their whole window inside the image.
  int64_t unpadded_from(int64_t output) const {
    const int64_t slack = in - reach() - origin(output);
    if (origin(output) < 0 || slack < 0) return 0;
    return (stride == 1 ? slack : slack / stride) + 1;
  }
};

/// `count` output pixels in one row.
struct PixelRun {
  int64_t image;
  int64_t z;
  int64_t y;
  int64_t x;
  int64_t count;
  /// Of the first one, among all the output's pixels.
  int64_t index;
  /// Rows from `y` on that have the same run. Several are whole rows, whose windows reach no padding above or below.
  int64_t rows = 1;
};

/// Always three axes: a window with fewer gets leading ones of size 1.
struct Sliding {
  /// Pixels that a tile holds a multiple of, where a row is too much work, so that kernels can take several at a time.
  static constexpr int64_t kPixelStep = 8;

  SlidingAxis z;
  SlidingAxis y;
  SlidingAxis x;
  /// Of the input. Steps count elements.
  int64_t images;
  int64_t image_step;
  int64_t channels;
  int64_t channel_step;

  /// For a layer's first input and output. `taps` has one entry for each of the window's axes.
  Sliding(const Prepare& prepare, const Window& window, const int64_t* taps, bool planar_input = false);

  /// The one of z, y and x that stands for that axis of the window.
  SlidingAxis& axis_of(const Window& window, int axis);
  int64_t taps() const { return z.taps * y.taps * x.taps; }
  int64_t pixels() const { return images * z.out * y.out * x.out; }
  /// The run that starts at pixel `begin` and ends with its row, or at `end`.
  PixelRun run_at(int64_t begin, int64_t end) const;
  /// The same, with as many rows as it can have.
  PixelRun rows_at(int64_t begin, int64_t end) const;

  /// Adds a phase that calls body(tile, geometry, run) for all output pixels. A body that takes runs of several rows
  /// says how many it likes to have, and gets multiples of that where the tiles allow it.
  template <class Body>
  void for_each_run(Prepare& prepare, int64_t pixel_work, const Body& body, int64_t rows_at_once = 1) const {
    const auto visit_runs = [geometry = *this, body, rows_at_once](const Tile& tile, int64_t begin, int64_t end) {
      while (begin < end) {
        const PixelRun run = rows_at_once > 1 ? geometry.rows_at(begin, end) : geometry.run_at(begin, end);
        body(tile, geometry, run);
        begin += run.rows * run.count;
      }
    };
    prepare.ranges(pixels(), pixel_work, visit_runs, pixel_step(pixel_work, rows_at_once));
  }

 private:
  /// The pixels that a tile holds a multiple of.
  int64_t pixel_step(int64_t pixel_work, int64_t rows_at_once) const;
};

}  // namespace sennet::runtime

#pragma once

#include "layers/window.h"

// Where a direct convolution reads its windows. Without padding, that is the input itself. With padding, a tile first
// copies the patch that it covers, so that the product never meets an edge. Either way, a tap lies at the same offset
// from the start of every window.
namespace sennet::runtime {

/// One axis of what the product reads.
struct PatchAxis {
  /// Where windows lie far apart or are dilated, a patch holds each output's taps and skips what lies between.
  bool per_tap = false;
  /// Floats from one entry to the next.
  int64_t step = 0;

  /// The entries that so many adjacent outputs need.
  int64_t extent(const SlidingAxis& axis, int64_t outputs) const {
    return per_tap ? outputs * axis.taps : (outputs - 1) * axis.stride + axis.reach();
  }
  int64_t output_step(const SlidingAxis& axis) const { return step * (per_tap ? axis.taps : axis.stride); }
  int64_t tap_step(const SlidingAxis& axis) const { return step * (per_tap ? 1 : axis.dilation); }
  /// The input position of an entry, in the patch that starts at that output. It may lie in the padding.
  int64_t position(const SlidingAxis& axis, int64_t output, int64_t entry) const {
    if (!per_tap) return axis.origin(output) + entry;
    return axis.origin(output + entry / axis.taps) + entry % axis.taps * axis.dilation;
  }
};

struct ConvSource {
  Sliding geometry;
  PadMode pad_mode;
  /// The input has its channels first, and then so does the patch.
  bool is_planar;

  // Set by lay_out.
  bool uses_patch = false;
  PatchAxis z = {};
  PatchAxis y = {};
  PatchAxis x = {};
  int64_t channel_step = 0;

  /// For tiles of up to `rows` rows of `row_pixels` outputs. Returns the floats that a patch, or else an image, spans.
  int64_t lay_out(int64_t rows, int64_t row_pixels);
  /// Floats from the start of a window to the first channel of a tap.
  int64_t tap_offset(int64_t tap) const;
  /// Fills `patch` for `rows` rows of outputs, of which `at` is the first.
  void copy_patch(const Tile& tile, const PixelRun& at, int64_t rows, float* patch) const;

  /// The start of the first window of `at`, where there is no patch.
  const float* in_place(const Tile& tile, const PixelRun& at) const {
    SENNET_ASSERT(!uses_patch);
    return tile.in(ProductInput::kValues) + at.image * geometry.image_step + at.z * z.output_step(geometry.z) +
           at.y * y.output_step(geometry.y) + at.x * x.output_step(geometry.x);
  }

  /// Floats in one entry of a row.
  int64_t entry_floats() const { return is_planar ? 1 : geometry.channels; }
  /// Fills `extent` entries of a patch from the input row that starts at `from`.
  void copy_row(const Tile& tile, const float* from, int64_t first_output, int64_t extent, float* to) const;
};

}  // namespace sennet::runtime

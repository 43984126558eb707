#pragma once

#include "texture/surface.h"

// Bilinear resizing for textures. It goes across first and then down, in runs of pixels that fit on the stack, so that
// it allocates nothing.
namespace sennet::runtime {

/// Reads a surface as if it had another size, one strip of columns at a time.
class Sampler {
 public:
  Sampler(const kernels::Kernels& kernels, const Surface& source, const std::byte* pixels, int width, int height)
      : kernels_(kernels), source_(source), pixels_(pixels), width_(width), height_(height) {}

  /// Chooses up to kPixelRun columns.
  void set_strip(int first_column, int count);
  /// The strip's part of row `y`, valid until the next call. Going down the strip reads each source row once.
  const PixelRun& row(int y);

 private:
  /// A source row, resized across. Even and odd rows have a slot each, so that neighbours never evict each other.
  const PixelRun& source_row(int y);

  const kernels::Kernels& kernels_;
  const Surface& source_;
  const std::byte* pixels_;
  int width_;
  int height_;
  int first_column_ = 0;
  int count_ = 0;
  /// The source row that each slot holds, or -1.
  int rows_in_slots_[2] = {-1, -1};
  /// For each column of the strip, the source columns on either side, and the share of the right one.
  int32_t left_columns_[kPixelRun] = {};
  int32_t right_columns_[kPixelRun] = {};
  PixelPlane right_shares_ = {};
  PixelRun slots_[2] = {};
  PixelRun scratch_ = {};
};

}  // namespace sennet::runtime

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

  /// Rows of the strip that lie between the same two rows of the source.
  struct Rows {
    int count;
    const PixelRun* upper;
    /// Null if they lie on the upper one.
    const PixelRun* lower;
    /// The lower one's, for each.
    const float* shares;
  };

  /// The most rows of a band.
  static constexpr int kMostBandRows = 128;

  /// How many rows to take through all strips together, so that a large image is still read and written almost in
  /// order.
  int band_rows() const;
  void set_band(int first_row, int count);
  /// Chooses up to kPixelRun columns.
  void set_strip(int first_column, int count);
  /// Those from row `y` of the band on. Going down the strip reads each source row once.
  Rows rows_from(int y);
  /// One of them, valid until the next call.
  const PixelRun& row(const Rows& rows, int index);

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
  PickedColumns left_columns_ = {};
  PickedColumns right_columns_ = {};
  PixelPlane right_shares_ = {};
  /// For each row of the band, the source row above, and the share of the one below.
  int band_count_ = 0;
  int32_t upper_rows_[kMostBandRows] = {};
  float lower_shares_[kMostBandRows] = {};
  PixelRun slots_[2] = {};
  PixelRun scratch_ = {};
};

}  // namespace sennet::runtime

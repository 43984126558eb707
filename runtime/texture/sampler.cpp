#include "texture/sampler.h"

#include <algorithm>

#include "platform/assert.h"

// A sample that falls exactly on a source row is passed on without blending, and so is a row whose width stays the
// same.
namespace sennet::runtime {
namespace {

/// The source rows that a band aims for. Each strip works out its columns once for them all.
constexpr int kBandSourceRows = 32;

/// The two source pixels on either side of a sample, and the second one's share.
struct Neighbours {
  int first;
  int second;
  float share;
};

/// Pixel centres lie at half-integers, and samples beyond the outermost centres repeat the edge.
Neighbours neighbours_of(int index, int size, int source_size) {
  const double position = std::clamp((index + 0.5) * source_size / size - 0.5, 0.0, source_size - 1.0);
  const auto first = static_cast<int>(position);
  const auto share = static_cast<float>(position - first);
  return {first, share > 0 ? first + 1 : first, share};
}

}  // namespace

int Sampler::band_rows() const {
  if (width_ == source_.width && height_ == source_.height) return 1;
  return std::clamp(kBandSourceRows * height_ / source_.height, kBandSourceRows, kMostBandRows);
}

void Sampler::set_band(int first_row, int count) {
  SENNET_ASSERT(count <= kMostBandRows && first_row + count <= height_);
  band_count_ = count;
  for (int i = 0; i < count; ++i) {
    const Neighbours rows = neighbours_of(first_row + i, height_, source_.height);
    upper_rows_[i] = rows.first;
    lower_shares_[i] = rows.share;
  }
}

void Sampler::set_strip(int first_column, int count) {
  SENNET_ASSERT(count <= kPixelRun && first_column + count <= width_);
  first_column_ = first_column;
  count_ = count;
  std::fill_n(rows_in_slots_, 2, -1);
  if (width_ == source_.width) return;
  for (int i = 0; i < count; ++i) {
    const Neighbours columns = neighbours_of(first_column + i, width_, source_.width);
    left_columns_.indices[i] = columns.first;
    right_columns_.indices[i] = columns.second;
    right_shares_.values[i] = columns.share;
  }
  left_columns_.find_windows(count, source_.width);
  right_columns_.find_windows(count, source_.width);
}

Sampler::Rows Sampler::rows_from(int y) {
  const int upper = upper_rows_[y];
  const bool blends = lower_shares_[y] > 0;
  int end = y + 1;
  while (end < band_count_ && upper_rows_[end] == upper && (lower_shares_[end] > 0) == blends) ++end;
  return {end - y, &source_row(upper), blends ? &source_row(upper + 1) : nullptr, lower_shares_ + y};
}

const PixelRun& Sampler::row(const Rows& rows, int index) {
  if (!rows.lower) return *rows.upper;
  for (int channel = 0; channel < source_.channels; ++channel) {
    kernels_.pixels->blend(rows.upper->planes[channel], rows.lower->planes[channel], rows.shares[index], count_,
                           scratch_.planes[channel]);
  }
  return scratch_;
}

const PixelRun& Sampler::source_row(int y) {
  PixelRun& slot = slots_[y % 2];
  if (rows_in_slots_[y % 2] == y) return slot;
  rows_in_slots_[y % 2] = y;
  if (width_ == source_.width) {
    read_pixels(kernels_, source_, pixels_ + source_.offset(first_column_, y), nullptr, count_, slot);
    return slot;
  }
  read_pixels(kernels_, source_, pixels_ + source_.offset(0, y), &left_columns_, count_, slot);
  read_pixels(kernels_, source_, pixels_ + source_.offset(0, y), &right_columns_, count_, scratch_);
  for (int channel = 0; channel < source_.channels; ++channel) {
    kernels_.pixels->blend_each(slot.planes[channel], scratch_.planes[channel], right_shares_, count_,
                                slot.planes[channel]);
  }
  return slot;
}

}  // namespace sennet::runtime

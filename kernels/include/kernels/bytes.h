#pragma once

#include <cstdint>

// The kernels of 8-bit tensors, whose elements are called levels. A level less its zero point is a count of steps.
// Strides count elements. Sums are exact, and wrap as int32 does. The float arithmetic around them fuses nothing, so
// every kernel here gives the same bits on every instruction set.
namespace sennet::kernels {

/// What a CPU may offer beyond its kernel set. It changes the speed, and never a result.
enum class Extension : uint8_t {
  none,
  dot_product,     ///< VNNI on x86, and FEAT_DotProd on AArch64.
  matrix_product,  ///< FEAT_I8MM beside that.
};

/// A word is this many adjacent levels or weights, which one lane multiplies at once.
inline constexpr int kWordBytes = 4;

/// Some columns of int8 weights, from the start of a panel. A sum is bias[c] plus the products of (level - zero) and
/// (weight - weight_zeros[c]).
struct ByteWeights {
  int64_t columns;
  /// [panel][word][kPanel][kWordBytes], padded with zeros.
  const int8_t* panels;
  /// Of each column's weights as they are stored.
  const int32_t* column_sums;
  /// For each column. Null means zeros.
  const int32_t* bias;
  const int32_t* weight_zeros;
  /// A promise that no weight is -128, which is faster without an Extension.
  bool is_symmetric;
};

/// Rows of int32 with room for whole panels of columns, all of which a kernel may read and write.
struct Sums {
  int32_t* data;
  int64_t stride;
};

/// A matrix product. A row of levels is `segments` stretches of `segment_words` words.
struct ByteGemm {
  Extension extension;
  int64_t first_row, rows;
  /// Row r starts at a + r / line_rows * line_step + r % line_rows * row_step.
  const uint8_t* a;
  int64_t row_step, line_rows, line_step;
  /// Where each segment lies in a row.
  const int32_t* offsets;
  int64_t segments, segment_words;
  int32_t zero;
  ByteWeights weights;
  /// Beside weight_zeros: the sum of each row's steps, kPanel apart.
  const int32_t* row_sums;
  Sums out;
};

/// Makes a word of the levels at the same place in four rows: out[pixel][channel][row].
struct Interleave {
  /// Null stands for a row of `fill`.
  const uint8_t* rows[kWordBytes];
  uint8_t fill;
  int64_t pixels, pixel_step, channels;
  /// Needs room for kInterleaveSlack more bytes.
  uint8_t* out;
};
inline constexpr int kInterleaveSlack = 256;

/// A depthwise convolution over what Interleave wrote. Word w of pixel p and channel c is word number
/// offsets[w] + p pixel_step + c. It reads whole panels of channels, and reads and writes whole kDepthwisePixels.
struct ByteDepthwise {
  Extension extension;
  int64_t pixels;
  const uint8_t* patch;
  int64_t pixel_step;
  const int32_t* offsets;
  int64_t words;
  /// With weight_zeros, the levels that meet padding in the weights must be this.
  int32_t zero;
  ByteWeights weights;
  Sums out;
};
inline constexpr int kDepthwisePixels = 4;

/// A run of pixels whose windows have the same size and lie inside the image.
struct BytePool {
  int64_t pixels, channels;
  const uint8_t* x;
  int64_t pixel_step;
  int64_t counts[3], steps[3];
  /// Takes the maxima, unless it is null.
  uint8_t* maxima;
  int64_t maxima_stride;
  /// Else this takes the sums of level - zero, or with `resumes` has them added.
  Sums sums;
  int32_t zero;
  bool resumes;
};

/// A number for each column, or with `splat` one for all. Null `data` means that there is none.
struct ColumnFloats {
  const float* data;
  bool splat;
};

/// Rows of levels. A row_stride of 0 repeats the first row, and `splat` repeats each row's first level.
struct LevelSource {
  const uint8_t* data;
  int64_t row_stride;
  bool splat;
  int32_t zero;
};

/// The ends of a range of steps, within kMostSteps of 0.
struct StepBounds {
  int32_t low, high;
};
inline constexpr int kMostSteps = 255;

/// v scale + offset, where a negative v takes negative_scales if there are any.
struct Rescale {
  ColumnFloats scales, negative_scales, offsets;
  StepBounds bounds;
};

/// v scale + (w other_scale + offset), or if it multiplies, v w scale + offset. w is the steps of `other`.
struct Combine {
  LevelSource other;
  bool multiplies;
  float scale, other_scale, offset;
  StepBounds bounds;
};

/// Makes levels in up to four stages, each of which is skipped where its data is null. The first three end by rounding
/// to even and clamping to their bounds, and the last of those must leave steps that `zero` makes a level.
struct Requantize {
  int64_t rows, columns;
  /// Either sums and their `first` stage, which has no negative_scales, or else levels.
  Sums sums;
  Rescale first;
  LevelSource levels;
  Rescale second;
  Combine combine;
  int32_t zero;
  /// 256 entries.
  const uint8_t* table;
  /// May be `levels` or `other`, element for element.
  uint8_t* out;
  int64_t out_stride;
};

/// out = sum scale + offset. Either may be missing.
struct ScaleSums {
  int64_t rows, columns;
  Sums sums;
  ColumnFloats scales, offsets;
  float* out;
  int64_t out_stride;
};

/// levels = x / scale, rounded to even, plus zero, clamped. NaN gives 0.
struct Quantize {
  int64_t count;
  const float* x;
  float scale;
  int32_t zero;
  uint8_t* levels;
};

/// out = (level - zero) scale.
struct Dequantize {
  int64_t count;
  const uint8_t* levels;
  /// The levels are int8.
  bool is_signed;
  float scale, zero;
  float* out;
};

/// The least and the greatest of some floats and 0. Both are NaN if any float is not finite.
struct Range {
  float low, high;
};
struct FindRange {
  int64_t count;
  const float* x;
  Range* out;
};

}  // namespace sennet::kernels

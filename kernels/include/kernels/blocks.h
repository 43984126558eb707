#pragma once

#include <cstdint>

#include "kernels/bytes.h"

// Weights of 4 or 8 bits, in which each block of the depth has a scale for each output channel:
//
//   weight = (level - middle - offset) scale,   where a level is unsigned and `middle` is 8 or 128.
//
// They come in panels of kPanel channels. A panel is one record after the other, so that a product reads it in a line:
//
//   scales    [kPanel] of float32 or float16
//   offsets   [kPanel] of int8 or float32, or nothing
//   levels    rows of [kPanel][4] bytes
//
// With 8 bits, a row holds four depths of each channel. With 4 bits it holds eight: the first four in the low halves of
// the bytes, so that a mask and a shift unpack it. The last record has only the steps that the depth needs.
namespace sennet::kernels {

/// Blocks are whole steps of this many depths. The levels that pad the last step may be anything.
inline constexpr int kBlockStep = 8;
/// A block's sum of products of bytes then stays below 2^24, so a float holds it exactly.
inline constexpr int kLongestBlock = 256;
/// Bytes in a row of levels.
inline constexpr int kLevelRowBytes = 64;

/// What a record stores of its zero points.
enum class BlockOffsets : uint8_t { none, int8, float32 };

struct BlockWeights {
  /// The first record of the first panel.
  const uint8_t* first;
  int64_t panel_bytes;
  /// Of a whole record, and of its scales and offsets.
  int record_bytes, header_bytes;
  int bits;
  /// In depths.
  int block;
  bool has_float16_scales;
  BlockOffsets offsets;
};

/// A BlockProduct widens this many columns of its weights at a time.
inline constexpr int kWidenedColumns = 64;

/// out[r][c] = the sum of a[r][k] weight[k][c] in the order of k, with the bits of a Gemm on the weights as floats.
struct BlockProduct {
  int64_t rows, columns, depth;
  const float* a;
  int64_t row_step;
  BlockWeights weights;
  /// Room for widened_depth x kWidenedColumns floats. That depth is whole blocks.
  float* widened;
  int64_t widened_depth;
  /// The call before had the same weights and several rows, and all its weights fitted into that room at once.
  bool is_widened;
  /// Starts from what `out` holds instead of 0.
  bool resumes;
  float* out;
  int64_t out_stride;
};

/// Rows that are rounded to int8 lie in bands of this many. The last band may have fewer.
inline constexpr int kRoundedBandRows = 8;

/// What one block of one row has beside its bytes.
struct RoundedBlock {
  /// The largest magnitude / 127. NaN if a number is not finite.
  float scale;
  /// Of the bytes.
  float negated_sum;
  /// negated_sum x the weights' middle.
  int32_t middle_term;
};

/// Rounds float rows to int8, each block in 127 steps up to its largest magnitude.
struct BlockRounding {
  int64_t rows, depth;
  const float* a;
  int64_t row_step;
  /// Those of the weights.
  int bits, block;
  /// For each band [step][row][kBlockStep], padded with zeros.
  int8_t* bytes;
  /// For each band [block][row].
  RoundedBlock* blocks;
};

/// A block's products of bytes and levels less their middle are added exactly, as integers. Then
///
///   out[r][c] = the sum over the blocks, in order, of (that sum + offset x negated_sum) x (both scales' product).
struct RoundedBlockProduct {
  Extension extension;
  int64_t rows, columns, depth;
  /// As a BlockRounding of these rows leaves them.
  const int8_t* bytes;
  const RoundedBlock* blocks;
  BlockWeights weights;
  float* out;
  int64_t out_stride;
};

}  // namespace sennet::kernels

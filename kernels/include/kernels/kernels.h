#pragma once

#include <cstdint>

#include "kernels/blocks.h"
#include "kernels/bytes.h"
#include "kernels/elements.h"
#include "kernels/lines.h"
#include "kernels/op.h"
#include "kernels/pixels.h"

// Strides and steps count floats. No kernel needs alignment, or touches memory beyond the elements that it is given.
// A result depends only on the values that go into it, and on whether the set has fused multiply-add.
// Call them under a ScopedFloatMode. Arithmetic, maxima, minima and clamps then read a denormal as the zero of its
// sign, while copies, changes of sign and selections pass it on.
namespace sennet::kernels {

/// Packed weights come in panels of this many output channels: [panel][depth][kPanel], padded with zeros.
inline constexpr int kPanel = 16;

/// What a kernel does to its sums while they are in registers: add `residual`, then clamp. A Gemm's residual
/// may be its `out`, if the weights are float32.
struct Finish {
  const float* residual;
  int64_t residual_stride;
  bool clamps;
  float low, high;
};

/// How packed weights are stored. Each widens to a float exactly.
enum class WeightType : uint8_t { float32, float16, int8 };

/// out[r][c] = finish(bias[c] + the sum of A[r][k] weights[k][c] in the order of k).
struct Gemm {
  int64_t rows, columns, depth;
  /// Row r starts at a + r / line_rows * line_step + r % line_rows * row_step. With line_rows 0 there is one line.
  const float* a;
  int64_t row_step, line_rows, line_step;
  /// Where element k lies in a row, which is how a convolution reads its windows in place. Null means at k.
  const int32_t* offsets;
  const void* weights;
  int64_t panel_stride;  ///< In weights.
  /// The weights of the call that comes next, to be prefetched. May be null.
  const void* upcoming;
  /// Null means zeros.
  const float* bias;
  /// Starts from what `out` holds instead of the bias.
  bool resumes;
  Finish finish;
  float* out;
  int64_t out_stride;
  WeightType weight_type;
  /// A promise that makes the product faster: `offsets` comes in fours, each of adjacent elements.
  bool offsets_in_fours;
};

/// Taps along one axis of a window.
struct Taps {
  int64_t count, x_step, weight_step;
};

/// Some rows of a depthwise convolution. `x` and `weights` are at the first plane and row of taps, and at column 0.
struct Depthwise {
  int64_t pixels, channels;
  const float* x;
  const float* weights;
  Taps planes, rows;
  /// Tap t of pixel p reads column first_column + p stride + t dilation, or zero if that is outside [0, width).
  int64_t taps, tap_weight_step, first_column, stride, dilation, width, column_step;
  const float* bias;
  Finish finish;  ///< Without a residual.
  float* out;
  int64_t out_stride;
  /// The rows of outputs, and how far `x` and `out` move from one to the next.
  int64_t lines = 1, line_x_step = 0, line_out_step = 0;
};

/// A run of pixels whose windows have the same size and lie inside the image.
struct Pool {
  int64_t pixels, channels;
  const float* x;
  int64_t pixel_step;
  int64_t counts[3], steps[3];
  /// The maximum, which skips NaN, or else the sum divided by `divisor`.
  bool takes_max;
  float divisor;
  float* out;
  int64_t out_stride;
  /// Starts from what `out` holds. Only for a single pixel.
  bool resumes = false;
};

/// out[i][c] = the sum over the taps t of weights[i][t] x[indices[i][t]][c].
struct Blend {
  int64_t count, taps, channels;
  const float* x;
  int64_t stride;
  const int32_t* indices;
  const float* weights;
  float* out;
};

/// An operand of `map`. A row_stride of 0 repeats the first row, and `splat` repeats each row's first element.
struct Source {
  const float* data;
  int64_t row_stride;
  bool splat;
};

/// `out` may be an operand, element for element.
struct Map {
  Op op;
  int64_t rows, columns;
  Source in[3];
  float* out;
  int64_t out_stride;
  float alpha, beta;
};

enum class Reduction : uint8_t { sum, sum_abs, sum_squares, sum_exp, product, max, min };

/// out[i] for each of `lines` lines of `length` elements. Element j goes to lane j % 16, and lanes are then halved
/// pairwise, so both directions give the same bits.
struct Reduce {
  Reduction op;
  int64_t lines, length;
  const float* x;
  /// Along rows, line i starts at x + i stride. Down columns, element j of line i is x[j stride + i].
  bool down_columns;
  int64_t stride;
  /// One for each line, subtracted before sum_squares and sum_exp. Null means zeros.
  const float* centers;
  float* out;
};

/// e^(x - maximum) over the sum of those, for rows without gaps. The sum is that of Reduce. `out` may be `x`.
struct SoftmaxRows {
  int64_t rows, length;
  const float* x;
  const float* maxima;
  float* out;
};

/// Winograd's F(2, 3), F(4, 3) or F(2, 5) in two dimensions. For m outputs and side = m + taps - 1 inputs along each
/// axis, it has side^2 positions that lie position_stride apart.
struct WinogradInput {
  int side;
  int64_t channels;
  /// The pixel at row i and column j of the tile is at rows[i] + columns[j]. Null or negative means zeros.
  const float* const* rows;
  const int64_t* columns;
  float* positions;
  int64_t position_stride;
};

/// Turns `count` squares of taps, each kPanel wide, into [count][kPanel] floats at each position.
struct WinogradWeights {
  int m, side;
  int64_t count;
  const void* taps;
  WeightType type;
  /// In weights, from one tap to the next and from one square to the next.
  int64_t tap_stride, stride;
  float* positions;
  int64_t position_stride;
};

/// Reads `positions` in whole panels of channels.
struct WinogradOutput {
  int m, side;
  int64_t channels;
  const float* positions;
  int64_t position_stride;
  const float* bias;
  Finish finish;
  /// The part of the tile that lies inside the image, and the image's width.
  int rows, columns;
  int64_t width;
  float* out;
  int64_t out_stride;
};

// Each of these has a header of its own.
struct Cell;
struct ThinProduct;
struct Weigh;

struct Kernels {
  bool fuses_multiply_add;
  void (*gemm)(const Gemm&);
  /// For a few columns, whose float weights are rows that lie panel_stride apart. Term k goes to lane k % 16, the lanes
  /// are halved pairwise, and the bias comes last. Takes neither lines nor offsets, and does not resume.
  void (*dot)(const Gemm&);
  /// For a few columns, and adjacent rows that are a multiple of kPanel. It writes out[c][r], with the bits of gemm.
  /// Needs offsets, a bias and float weights, takes neither lines nor a residual, and does not resume.
  void (*gemm_across_rows)(const Gemm&);
  void (*depthwise)(const Depthwise&);
  void (*pool)(const Pool&);
  void (*blend)(const Blend&);
  void (*map)(const Map&);
  void (*reduce)(const Reduce&);
  void (*softmax_rows)(const SoftmaxRows&);
  /// to[c][r] = from[r][c], for any 4-byte elements.
  void (*transpose)(const float* from, int64_t from_stride, float* to, int64_t to_stride, int64_t rows,
                    int64_t columns);
  void (*find_leaders)(const FindLeaders&);
  void (*list_below)(const ListBelow&);
  void (*find_overlap)(const FindOverlap&);
  void (*accumulate)(const Accumulate&);
  void (*eliminate)(const Eliminate&);
  void (*fft_pass)(const FftPass&);
  void (*winograd_input)(const WinogradInput&);
  void (*winograd_output)(const WinogradOutput&);
  void (*winograd_weights)(const WinogradWeights&);
  void (*byte_gemm)(const ByteGemm&);
  void (*byte_depthwise)(const ByteDepthwise&);
  void (*byte_pool)(const BytePool&);
  void (*interleave)(const Interleave&);
  void (*requantize)(const Requantize&);
  void (*scale_sums)(const ScaleSums&);
  void (*quantize)(const Quantize&);
  void (*dequantize)(const Dequantize&);
  void (*find_range)(const FindRange&);
  void (*block_product)(const BlockProduct&);
  void (*round_blocks)(const BlockRounding&);
  void (*rounded_block_product)(const RoundedBlockProduct&);
  void (*convert)(const Convert&);
  void (*combine)(const CombineElements&);
  void (*fold)(const Fold&);
  const PixelKernels* pixels;
  void (*thin_product)(const ThinProduct&);
  void (*weigh)(const Weigh&);
  void (*cell)(const Cell&);
};

enum class KernelSet : uint8_t { sse4_2, avx2, avx512, neon, wasm, neon_unfused };

/// Null if the build leaves it out. Whether the CPU runs it is the caller's question.
const Kernels* compiled_kernels(KernelSet set);

}  // namespace sennet::kernels

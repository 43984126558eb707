#pragma once

#include <cstdint>

#include "sennet/tensor.h"

// What each layer computes, and its parameters. Assets store these structs as lists of 8-byte numbers, so fields and
// enumerators are only ever appended, and 0 must keep the meaning from before a field existed.
//
// Images are channels-last, with one to three spatial axes. A negative axis counts from the end. A list of axes or
// sizes is an int64 input, so that it may be computed. Layers marked + take a program that runs on their result.
// quantized_params.h has the layers of 8-bit tensors, and block_layout.h those with block-quantized weights.
namespace sennet::runtime {

/// 0 is false, and any other number true.
using Flag = int64_t;

/// Softmax's, Concat's and others' only parameter.
struct AxisParams {
  int64_t axis;
};

// Transpose(x): the parameters are the permutation.
// Concat(x...) with AxisParams.
// Expand(x, shape): broadcasts x and shape against each other.
// Slice(x, starts, ends, axes?, steps?): as in ONNX.
// Range(start, limit, step).
// Cast(x) and BitCast(x): the parameter is the DataType.
// Elementwise+(x) and ScaleBias+(x): only the program, with operands that broadcast freely.
// Where(condition, a, b).

/// Reshape(x, list?).
struct ReshapeParams {
  enum Mode : int64_t {
    formula,       ///< `sizes` gives each of `rank` sizes.
    target,        ///< The list is the shape, where -1 takes the rest and 0 copies the input's size.
    target_zeros,  ///< The same, but 0 means 0.
    squeeze,       ///< The list names axes to remove. Without one, all of size 1 go.
    unsqueeze,     ///< The list names axes to insert.
    flatten,       ///< To two axes that meet at axis `rank`.
    same,
  };
  /// `times` x the product of the input's axes in the bit mask `axes` / `over`. A `times` of -1 takes the rest.
  struct Size {
    int64_t times;
    int64_t axes;
    int64_t over;
  };
  Mode mode;
  int64_t rank;
  Size sizes[kMaxRank];
};

/// DepthToSpace(x), in two dimensions.
struct DepthToSpaceParams {
  int64_t block;
  Flag channel_major;  ///< ONNX's CRD, rather than DCR.
  Flag planar_output;  ///< Writes NCHW.
};

enum class PadMode : int64_t { constant, edge, reflect, symmetric, wrap };

/// Pad(x, before, after, axes?, value?). Negative amounts crop.
struct PadParams {
  PadMode mode;
};

/// Shape(x): the sizes of the `count` listed axes, or with a count of -1, of the axes [axes[0], axes[1]).
struct ShapeParams {
  int64_t count;
  int64_t axes[kMaxRank];
};
/// The axes that it reports of a tensor of that rank.
Shape listed_axes(const ShapeParams& params, int rank);

/// Integer(a, b), which broadcast. Results wrap. Double(a, b) does the first six kinds in float64.
struct IntegerParams {
  enum Kind : int64_t {
    add,
    sub,
    mul,
    div,
    mod,
    remainder,
    pow,
    minimum,
    maximum,
    bit_and,
    bit_or,
    bit_xor,
    left,   ///< Shifts.
    right,  ///< Shifts.
  };
  Kind kind;
};

/// Compare(a, b), which broadcast.
struct CompareParams {
  enum Kind : int64_t { equal, less, less_equal };
  Kind kind;
};

/// How Pack lays out weights. P counts the panels of one group's outputs. The layers that read `panels` also take
/// them as float16 or int8, and use the numbers as they stand.
enum class WeightLayout : int64_t {
  panels,            ///< [groups, P, taps..., inputs, 16]
  depthwise,         ///< [taps..., channels]
  winograd2,         ///< [1, P, 4, 4, inputs, 16]
  winograd4,         ///< [1, P, 6, 6, inputs, 16]
  winograd2_of_5x5,  ///< The same
};

/// Squares of m x m outputs under a window of taps x taps. All 0 for a layout that is not Winograd's.
struct WinogradShape {
  int m;
  int taps;
  int side;  ///< Of the square of inputs that it reads: m + taps - 1.
};
constexpr WinogradShape winograd_shape(WeightLayout layout) {
  switch (layout) {
    case WeightLayout::winograd2: return {.m = 2, .taps = 3, .side = 4};
    case WeightLayout::winograd4: return {.m = 4, .taps = 3, .side = 6};
    case WeightLayout::winograd2_of_5x5: return {.m = 2, .taps = 5, .side = 6};
    default: return {};
  }
}

/// Pack(weights, scale?): from [outputs, inputs of a group, taps...], with each output multiplied by its scale.
struct PackParams {
  WeightLayout layout;
  int64_t groups;
  Flag inputs_first;  ///< From [inputs, outputs of a group, taps...] instead.
};

/// Dense+(x, packed, bias): over the last axis.
struct DenseParams {
  /// The weights are plain [outputs, inputs], and vector lanes go along the inputs, which suits a few outputs.
  Flag in_rows;
  /// Only with float32 panels. Each block of this many terms is summed by itself and then added to those before it,
  /// which rounds less than one long chain. It is a multiple of 4, from 64 to 512, or 0 for one chain.
  int64_t sum_block;
};

/// How a window moves along one spatial axis.
struct WindowAxis {
  int64_t stride;
  int64_t dilation;
  /// Positions of padding on each side.
  int64_t before;
  int64_t after;
};

/// Pads so that there is one output for each stride, in place of `before` and `after`. An odd position goes behind the
/// image with same_upper, and in front with same_lower.
enum class AutoPad : int64_t { none, same_upper, same_lower };

struct Window {
  int64_t rank;  ///< Counts the spatial axes.
  AutoPad auto_pad;
  WindowAxis axes[3];
};

/// Conv+(x, packed, bias) and ConvTranspose+(x, packed, bias).
struct ConvParams {
  Window window;
  WeightLayout layout;
  /// Conv only, and not depthwise: padding other than zeros, and an input with channels first.
  PadMode pad_mode;
  Flag planar_input;
  /// ConvTranspose only. An output size of 0 follows from the padding.
  int64_t output_padding[3];
  int64_t output_size[3];
  /// Conv with a Winograd layout only: the weights are plain panels, which the run transforms.
  Flag transforms_in_run;
  /// Conv with panels only: vector lanes may go across pixels, which suits few outputs and changes no bit.
  Flag across_pixels;
  /// Conv with panels only, and not across pixels: as for Dense.
  int64_t sum_block;
};

/// Axis i of an operand is axis order[i] of its tensor. A rank of 0 leaves the tensor as it is.
struct AxisOrder {
  int64_t rank;
  int64_t order[kMaxRank];
};

/// MatMul+(a, b): as in NumPy. The last axis of `a` stays last.
struct MatMulParams {
  AxisOrder a;
  AxisOrder b;
};

// IntegerMatMul(a, b): as in NumPy, for matrices of 32-bit or 64-bit integers. Results wrap.

/// Attention(q, k, v, mask?, starts?, ends?) = softmax(scale q k + mask) v, where k is [..., depth, keys]. The leading
/// axes broadcast. Axis i of the result is stored as axis out.order[i]. The last axes of q and of the result stay last.
///
/// `starts` and `ends` are int64 [..., queries, 1], and broadcast. A query sees only the keys from its start up to its
/// end, both clamped to the keys that there are. They are read in the run, so they can state causality, a window, or
/// how full a cache is. Keys and values beyond the ends of all queries of their head are never read.
struct AttentionParams {
  /// What a query gives whose softmax is NaN. With no keys at all it gives zeros.
  enum Blind : int64_t {
    nan,
    zeros,          ///< Zeros if all its scores are -infinity, and else NaN.
    zeros_for_nan,  ///< Zeros in any case.
  };
  double scale;
  AxisOrder q;
  AxisOrder k;
  AxisOrder v;
  AxisOrder out;
  /// The order of arithmetic of kernels::Weigh, and not that of whole rows. The ranges and all that follows need it.
  Flag in_blocks;
  /// If above 1, each matrix of k and v serves that many adjacent ones on the last of the leading axes.
  int64_t group;
  /// If above 0, a scaled product s becomes cap tanh(s / cap) before the mask.
  double cap;
  Blind blind;
};

/// An Op with one operand, and its constants.
struct Activation {
  int64_t op;
  double alpha;
  double beta;
};

/// Recurrent(gates [T, B, G H], packed [G, P, H, 16], bias? [H], h? [B, H], c? [B, H], lengths? [B], peepholes? [3 H])
/// gives (y [T, B, H], h, c?), in one direction. `gates` is the input's share, with gates in ONNX's order.
/// `bias` is the one that a GRU adds before its reset gate.
struct RecurrentParams {
  enum Cell : int64_t { rnn, gru, gru_linear_before_reset, lstm };
  Cell cell;
  Flag reverse;
  Flag couples_input_forget;
  double clip;  ///< 0 means none.
  /// Of the gates (or of a plain RNN), of the candidate, and of an LSTM's output.
  Activation activations[3];
};

/// Pool(x) gives (y, indices?). Indices are flat positions in one channel of one image.
struct PoolParams {
  enum Kind : int64_t { maximum, average, average_with_padding, sum };
  Window window;
  int64_t taps[3];
  Kind kind;
  Flag ceil_mode;  ///< Keeps a last window that hangs over the padded image.
  Flag column_major_indices;
};

/// Resize(x, axes?, scales?, sizes?, region?): as in ONNX. `nearest` takes any type, and the others float32.
/// `linear` also takes uint8, without `antialias` or a crop. It interpolates the listed axes, the last first, as
/// a u + b v in float32 with both products rounded. Only the result is rounded to a byte, to nearest even.
struct ResizeParams {
  enum Filter : int64_t { nearest, linear, cubic };
  enum Mapping : int64_t {
    half_pixel,
    half_pixel_symmetric,
    pytorch_half_pixel,
    align_corners,
    asymmetric,
    tf_half_pixel_for_nn,
    tf_crop_and_resize,
  };
  enum Rounding : int64_t { prefer_floor, prefer_ceil, floor, ceil, floor_unless_shrinking };
  enum Aspect : int64_t { stretch, not_larger, not_smaller };
  Filter filter;
  Mapping mapping;
  Rounding rounding;
  Aspect aspect;
  Flag antialias;
  Flag excludes_outside;
  double cubic_a;
  double outside_value;
};

/// GridSample(x, grid).
struct GridSampleParams {
  enum Border : int64_t { zeros, edge, reflection };
  enum Units : int64_t { image_edges, corner_centers, pixels };
  ResizeParams::Filter filter;
  Border border;
  Units units;
};

/// RoiPool(x, boxes [R, 4], images [R]).
struct RoiPoolParams {
  enum Kind : int64_t { align_average, align_max, max_of_pixels };
  Kind kind;
  int64_t height;
  int64_t width;
  int64_t samples;
  double scale;
  Flag half_pixel;
};

/// Lrn(x) = x / (bias + alpha / size * the sum of squares of `size` neighbours)^beta, across the last axis.
struct LrnParams {
  int64_t size;
  double alpha;
  double beta;
  double bias;
};

/// Reduce(x, axes?). Without axes, or with none listed unless `none_if_empty`, it reduces all.
/// It takes float32 and int64, int32 but for a mean, and float64 for a sum.
struct ReduceParams {
  enum Kind : int64_t { sum, mean, sum_abs, sum_squares, multiply, maximum, minimum };
  Kind kind;
  Flag keeps_axes;
  Flag none_if_empty;
};

/// Softmax(x).
struct SoftmaxParams {
  int64_t axis;
  Flag logarithm;
};

/// Normalize+(x), over the axes first to last.
struct NormalizeParams {
  enum Kind : int64_t {
    standard,          ///< (x - mean) / sqrt(variance + epsilon)
    root_mean_square,  ///< x / sqrt(mean of squares + epsilon)
    length,            ///< x / max(sqrt(sum of squares), epsilon), or 0
  };
  Kind kind;
  int64_t first;
  int64_t last;
  double epsilon;
  /// If not 0, what follows `last` is channels in this many groups, and a group shares its statistics.
  int64_t groups;
};

/// ArgMax(x) keeps the axis, with size 1. TopK(x, k) gives (values, indices), with ties in index order.
struct SelectParams {
  int64_t axis;
  Flag smallest;
  Flag last_of_ties;  ///< ArgMax only.
};

/// Cumulate(x, axis).
struct CumulateParams {
  Flag multiplies;
  Flag exclusive;
  Flag reverse;
};

// RankRows(x [n, m]): the rows' order when sorted, ties in index order.
// Gather(x, indices) and GatherElements(x, indices), with AxisParams: as in ONNX.

/// GatherPacked(packed [1, P, depth, 16], indices): Gather of rows, from a matrix in the panels that a Dense reads.
struct GatherPackedParams {
  int64_t rows;
};

/// FlatIndex(shape, indices): checked row-major positions in a tensor of that shape.
struct FlatIndexParams {
  enum Kind : int64_t {
    elements,  ///< Indices replace the coordinate on `axis`, as in GatherElements.
    tuples,    ///< The last axis holds coordinates that follow `axis` shared axes, as in GatherND.
  };
  Kind kind;
  int64_t axis;
};

/// Scatter(x, rows, updates): x with blocks replaced or combined. A row counts blocks of the axes from `axis` on.
/// ScatterInto(variable, rows, updates) does that to the variable itself, which is also its output.
struct ScatterParams {
  enum Kind : int64_t { replace, add, mul, maximum, minimum };
  Kind kind;
  int64_t axis;
};

// Append(cache, added, start) with AxisParams: writes `added` into the cache itself, from `start` on along the axis.
// Gives where it ends, as a list of one. Layers further down the list find the cache changed.

// NonZero(mask) gives (flat positions, count): room for all, and how many are filled.

/// NonMaxSuppression(boxes, scores, most, overlap, least_score?) gives (triples, count), like NonZero.
struct SuppressionParams {
  Flag centered_boxes;
};

// Det(x).

// Trees(x, table): tree_table.h has its parameters and its table.

// CouplePairs(r [rows, n, n]) gives [rows, n]: the probabilities of n classes, where r[i][j] is that of class i in a
// contest with class j alone, and r[i][i] is 0. It takes the steps of LIBSVM, and stops where that does.

/// Fft(x [..., n, 1 or 2]) transforms real or complex numbers, and gives complex ones.
struct FftParams {
  Flag inverse;
  /// Gives only the bins up to n / 2.
  Flag one_sided;
  /// Gives bins 0 and n / 2 an imaginary part of exactly 0, as those of a real signal have.
  Flag clears_real_bins;
};

/// Random(shape): uniform in [0, 1), or standard normal.
struct RandomParams {
  Flag normal;
  /// Tells the model's random nodes apart.
  int64_t salt;
};

/// Custom(names, attributes..., inputs...). `names` holds the domain, the operator and each attribute's name, each
/// ended by a zero byte.
struct CustomParams {
  int64_t output_types[16];
  int64_t attribute_count;
};

// Control flow is marked in the flat list, and results travel through variables:
//   If(condition) ... Assign ... Else ... Assign ... EndIf
//   Loop(trips?, condition variable?) gives the iteration ... EndLoop
// Stack(x, iteration, count) writes x into a variable of `count` such tensors. Without an iteration, x holds several,
// and they become its last. Fail(text) ends the run with an error.

/// Assign(x) to a variable.
struct AssignParams {
  enum Role : int64_t {
    copy,
    branch_result,  ///< A view, when prepare knows which branch is taken.
    empty_stack,    ///< What a Stack's variable holds if its count depends on data and the loop never runs.
  };
  Role role;
};

}  // namespace sennet::runtime

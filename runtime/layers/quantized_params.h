#pragma once

#include "layers/params.h"

// What the layers of 8-bit tensors compute, as in params.h. Such a tensor's elements are levels, and a level less its
// zero point is a count of steps. Activations are uint8. Zero points that are inputs are float32 whole numbers, so that
// a run can compute them. None of these layers fuses a multiplication, so their bits are the same on all CPUs.
namespace sennet::runtime {

/// Quantize(x, scale, zero): x / scale, rounded to even, plus zero, clamped to uint8. Both are single numbers.
/// Dequantize(levels, scale, zero): (levels - zero) scale, from uint8 or int8. Both broadcast.
struct QuantizeInput {
  enum : uint8_t { kValues, kScale, kZero };
};

/// DynamicQuantize(x): Quantize with the scale and zero point that span x and 0. It gives those too, as scalars.
struct DynamicQuantizeOutput {
  enum : uint8_t { kLevels, kScale, kZero };
};

/// QuantizedPack(int8 weights [..., taps, depth, columns]) gives them as [..., panels, taps, words of the depth, 64],
/// and each column's sum as int32 [..., columns].
struct QuantizedPackOutput {
  enum : uint8_t { kPanels, kColumnSums };
};

/// The inputs of the four layers below. Requantize and QuantizedPool have those up to kZero.
struct QuantizedInput {
  enum : uint8_t {
    kValues,
    kOther,
    // Float32 lists with one number, or one for each index of the last axis.
    kScales,
    kOffsets,
    kSecondScales,
    kNegativeScales,
    kSecondOffsets,
    kTable,  ///< 256 levels.
    kZero,   ///< Of kValues.
    // int32, for each column.
    kBias,
    kWeightZeros,
    // From QuantizedPack.
    kColumnSums,
    kPanels,
  };
};

/// What those layers make of their exact sums. An int32 result is the sums. A float32 one is sum kScales + kOffsets, of
/// which either may be absent, and then the program. A uint8 one passes each of these stages whose inputs it has:
///
///   1. v = sum kScales + kOffsets
///   2. v = v kSecondScales + kSecondOffsets, with kNegativeScales for a negative v if there are any
///   3. v = v scale + (w other_scale + offset), or v w scale + offset, where w = kOther - other_zero
///   4. level = kTable[v + zero]
///
/// The first three end by rounding to even and clamping to their bounds.
///
/// Requantize has only these parameters. It has no sums, and starts stage 2 with v = kValues - kZero. Its kValues and
/// kOther broadcast, while another layer's kOther has the result's shape.
struct StageParams {
  struct Bounds {
    int64_t low;
    int64_t high;
  };
  int64_t type;  ///< The result's DataType.
  Bounds first;
  Bounds second;
  Bounds third;
  Flag multiplies;
  double scale;
  double other_scale;
  double offset;
  int64_t other_zero;
  int64_t zero;
};

/// QuantizedDense+ and QuantizedConv+ sum kBias and the products of (kValues - kZero) and (weights - kWeightZeros).
/// Padding is kZero.
///
/// A Dense's weights have one tap. If they have leading axes, those are also the leading axes of a stack of matrices in
/// kValues. A Conv's have one leading axis, for the groups.
struct QuantizedProductParams {
  StageParams stages;
  Flag symmetric_weights;  ///< None is -128.

  // Conv only.
  Window window;
  int64_t taps[3];
  /// There is one group, whose taps are those of the window's last axis and whose depth is its other taps.
  Flag depthwise;
  /// Up to 4 channels come first, in one group.
  Flag planar_input;
};

/// The most products in one sum, which bounds the work that cannot pause.
inline constexpr int64_t kMostQuantizedDepth = 1 << 16;

/// QuantizedPool. Maxima pass no stages. An average divides its one number of kScales by the count of its terms.
struct QuantizedPoolParams {
  StageParams stages;
  /// Of any kind but `sum`, and without indices.
  PoolParams pool;
  /// An average over all axes between the first and the last, which keeps them. It has no window.
  Flag global;
};

/// The most taps of a pool's window, which cannot pause, and the most pixels whose steps are sure to fit an int32.
inline constexpr int64_t kMostQuantizedPoolTaps = 1 << 12;
inline constexpr int64_t kMostAveragedPixels = 1 << 23;

}  // namespace sennet::runtime

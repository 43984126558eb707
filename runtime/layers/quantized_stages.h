#pragma once

#include "layers/prepare.h"
#include "layers/quantized_params.h"

// The stages of StageParams, which all layers that give levels share: their checks, and the call that runs them.
namespace sennet::runtime {

/// QuantizedInput, up to kZero.
inline constexpr TensorRules kStageInputs = {
    kUint8,           if_given(kUint8), if_given(kFloat), if_given(kFloat), if_given(kFloat),
    if_given(kFloat), if_given(kFloat), if_given(kUint8), kFloat,
};

/// Sums wait for their stages in a block of this many, on the stack. At 12 KB it stays in the first-level cache.
inline constexpr int64_t kBlockSums = 3072;

/// The work of taking one element through the stages.
inline constexpr int64_t kStagesWork = 2 * kElementWork;

/// Whether the parameters are in range, and suit the inputs that the layer has.
bool check_stages(const Layer& layer, bool has_sums);
/// Checks the stages' lists against a result whose last axis has that size. It does not look at kOther.
void infer_stages(Infer& infer, Dim columns);
/// The same for a layer with sums, and its kOther.
void infer_stages_of_sums(Infer& infer, const Dims& result);

/// The zero point in a float32 input. One that is no level counts as 0.
int32_t zero_point_in(const Tile& tile, int input);

class Stages {
 public:
  explicit Stages(const Prepare& prepare);

  /// One of the lists from that column on.
  kernels::ColumnFloats list(const Tile& tile, int input, int64_t column) const {
    const float* data = tile.in(input);
    const bool splat = single_numbers_ >> input & 1;
    return {.data = data && !splat ? data + column : data, .splat = splat};
  }

  /// For a block from that column on, but for its size and the addresses of its values, its kOther and its result.
  kernels::Requantize call(const Tile& tile, int64_t column) const;
  /// For sums that are the block of the result at that row and column.
  kernels::Requantize call(const Tile& tile, kernels::Sums sums, int64_t row, int64_t column, int64_t rows,
                           int64_t columns) const;

 private:
  /// What the parameters say.
  kernels::Requantize constants_ = {};
  /// A bit for each input that has one element.
  uint32_t single_numbers_ = 0;
  /// Elements from row to row.
  int64_t other_stride_;
  int64_t out_stride_;
};

}  // namespace sennet::runtime

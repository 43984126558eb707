#pragma once

#include "layers/copy.h"

// Resizing along one axis: where each output index lies in the input, and which input elements it is made of. All of
// that goes into tables while the layer is prepared, so a run only copies or blends.
namespace sennet::runtime {

struct ResizedAxis {
  int axis;
  int64_t in_size;
  int64_t out_size;
  /// The scale is their ratio, kept apart so that whole coordinates come out whole.
  double scale_numerator = 1;
  double scale_denominator = 1;
  /// The part of the input that tf_crop_and_resize takes, as fractions of the axis.
  double region_start = 0;
  double region_end = 1;

  double scale() const { return scale_numerator / scale_denominator; }
  bool changes() const {
    return in_size != out_size || scale_numerator != scale_denominator || region_start != 0 || region_end != 1;
  }
};

/// Where the only axis that changes is one long line, as sound is, no table would be read twice. This then adds a phase
/// that needs none, and so can pause. Otherwise it returns false.
bool resize_long_line(Prepare& prepare, const ResizeParams& params, const ResizedAxis& axis);

/// The axis's map for copy_mapped, or null if there is no memory.
const int32_t* nearest_map(Prepare& prepare, const ResizeParams& params, const ResizedAxis& axis);

/// What each output index of an axis blends. Both tables are [out_size, count].
struct AxisTaps {
  int64_t out_size;
  int64_t count;
  int32_t* indices;
  const float* weights;
  /// For each output index, whether it takes the outside value. Null if none does.
  const bool* is_outside;
  float outside_value;
};

/// Its tables are null if there is no memory.
AxisTaps filter_taps(Prepare& prepare, const ResizeParams& params, const ResizedAxis& axis);

/// Where a pass reads or writes, and the size of an element there: that of a float, or 1 for uint8.
struct PassTensor {
  Place place;
  int64_t element_bytes;
};

/// Adds a phase that interpolates along the axis, and may rewrite the indices for it. `lines` describes the tensor at
/// `from`.
void add_filter_pass(Prepare& prepare, const AxisTaps& taps, const Lines& lines, PassTensor from, PassTensor to);

}  // namespace sennet::runtime

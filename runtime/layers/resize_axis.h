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

/// The axis's map for copy_mapped, or null if there is no memory.
const int32_t* nearest_map(Prepare& prepare, const ResizeParams& params, const ResizedAxis& axis);

/// Adds a phase that interpolates floats along the axis. `lines` describes the tensor at `from`.
void add_filter_pass(Prepare& prepare, const ResizeParams& params, const ResizedAxis& axis, const Lines& lines,
                     Place from, Place to);

}  // namespace sennet::runtime

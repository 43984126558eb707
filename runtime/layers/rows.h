#pragma once

#include "layers/window.h"

// How a layer takes part in bands (plan/bands.h). Its LayerDef::rows says which rows of the first input a range of
// output rows needs. The planner then calls the ordinary prepare function on tensors that hold only those rows of one
// image, and Sliding finds the band's own padding. The result must have the bits of the same rows of the whole.
//
// Here a row is all that one index of an image's first spatial axis selects. Axis 0 counts the images, and the
// output has at least three axes.
namespace sennet::runtime {

/// Output rows come in groups of `scale`, and group i reads `reach` input rows from i stride - before on.
struct RowRule {
  /// The axes that count the rows. On an axis other than 1, the layer must take its steps from strides_of.
  int in_axis = 1;
  int out_axis = 1;
  int64_t stride = 1;
  int64_t reach = 1;
  int64_t before = 0;
  int64_t after = 0;
  int64_t scale = 1;
  /// Bands start at multiples of this many groups.
  int64_t step = 1;
  /// The inputs from this one on broadcast against the output, and are cut like it. It starts as the first operand of
  /// the program, or behind the last input. Those between it and the first input, such as weights, stay whole.
  int first_aligned = 0;
  /// One more such input, in front of those. 0 for none.
  int also_aligned = 0;
};

// These serve as a LayerDef::rows.
/// For any layer whose inputs all broadcast against its output.
bool rows_of_broadcast(const Prepare& prepare, RowRule& rule);
bool rows_of_concat(const Prepare& prepare, RowRule& rule);
bool rows_of_transpose(const Prepare& prepare, RowRule& rule);
bool rows_of_depth_to_space(const Prepare& prepare, RowRule& rule);

/// For a layer that slides a window. False if its padding does not allow bands.
bool rows_of_window(const Window& window, Sliding geometry, PadMode pad_mode, RowRule& rule);

}  // namespace sennet::runtime

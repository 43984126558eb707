#pragma once

#include "layers/window.h"

// Convolutions. The importer chooses a WeightLayout, since that decides the bits, and each layout has its own way to
// compute, in a file of its own.
namespace sennet::runtime {

// For Conv and ConvTranspose, in conv_weights.cpp.

constexpr bool is_winograd_layout(WeightLayout layout) { return winograd_shape(layout).m != 0; }

/// Whether the parameters are in range, and the layout can serve them.
bool check_conv(const Layer& layer);

/// What the packed weights say.
struct ConvWeights {
  Dims taps;
  Dim outputs;
};
/// Checks the weights against the input's channels and the bias.
ConvWeights infer_conv_weights(Infer& infer, const ConvParams& params, Dim channels);

Sliding conv_geometry(const Prepare& prepare, const ConvParams& params);

// For Conv.

/// Whether each output pixel is a Dense of the input pixel at the same place. `taps` counts those of the whole window.
bool is_dense_over_pixels(const ConvParams& params, int64_t groups, Dim taps);

void prepare_direct_conv(Prepare& prepare, const ConvParams& params, const Sliding& geometry);
void prepare_depthwise_conv(Prepare& prepare, const Sliding& geometry);
void prepare_winograd_conv(Prepare& prepare, const ConvParams& params, const Sliding& geometry);

}  // namespace sennet::runtime

#pragma once

#include "layers/window.h"

// Convolutions. The importer chooses a WeightLayout, since that decides the bits, and each layout has its own way to
// compute, in a file of its own.
namespace sennet::runtime {

// For Conv and ConvTranspose, in conv_weights.cpp.

constexpr bool is_winograd_layout(WeightLayout layout) { return winograd_shape(layout).m != 0; }

/// Whether Winograd's layouts can serve a Conv that moves so.
bool suits_winograd(const Window& window);
/// The squares of m outputs that cover so many along one axis.
inline int64_t winograd_squares(int64_t outputs, int m, int64_t dilation) {
  return divide_up(outputs, m * dilation) * dilation;
}

/// Whether a Conv's weights are plain panels, which may be narrow.
constexpr bool reads_panels(const ConvParams& params) {
  return params.layout == WeightLayout::panels || params.transforms_in_run;
}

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

/// A stride with room for that many floats. It is an odd number of cache lines, so that what lies a stride apart does
/// not fall into the same cache sets.
inline int64_t spread_stride(int64_t floats) { return round_up(floats, kernels::kPanel) | kernels::kPanel; }

void prepare_direct_conv(Prepare& prepare, const ConvParams& params, const Sliding& geometry);
/// Leaves shapes that do not suit it to prepare_direct_conv.
void prepare_conv_across_pixels(Prepare& prepare, const ConvParams& params, const Sliding& geometry);
void prepare_depthwise_conv(Prepare& prepare, const Sliding& geometry);
void prepare_winograd_conv(Prepare& prepare, const ConvParams& params, const Sliding& geometry);

}  // namespace sennet::runtime

#pragma once

#include "layers/window.h"

// The ways to compute a convolution. Each serves one WeightLayout.
namespace sennet::runtime {

bool check_conv(const Layer& layer);

/// What the packed weights say, checked against the input's channels and the bias.
struct ConvWeights {
  Dims taps;
  Dim outputs;
};
ConvWeights infer_conv_weights(Infer& c, const ConvParams& p, Dim channels);

/// The geometry of a Conv or ConvTranspose layer.
Sliding conv_geometry(const Prepare& c, const ConvParams& p);

void prepare_direct_conv(Prepare& c, const ConvParams& p);
void prepare_depthwise_conv(Prepare& c, const ConvParams& p);
void prepare_winograd_conv(Prepare& c, const ConvParams& p);

}  // namespace sennet::runtime

#pragma once

#include "graph/channels.h"

namespace sennet::importer {

struct ConvolutionSpec {
  /// Of 1 to 3 axes. Its taps are those of the weights.
  Window window = {};
  /// Of the image and of the result.
  ChannelOrder channels = ChannelOrder::last;
  int64_t groups = 1;
  bool is_transposed = false;
  /// If transposed, by spatial axis: what is added at the end of the result, and its size, or 0 to follow the padding.
  std::array<int64_t, kMostSpatialAxes> output_padding = {};
  std::array<int64_t, kMostSpatialAxes> output_size = {};
};

/// A convolution on float32. `weights` is [outputs, inputs of a group, taps...], or if transposed [inputs, outputs of a
/// group, taps...]. A front end with another order transposes its own, which is baked. `bias` may be absent.
Expr build_convolution(Expr image, Expr weights, Expr bias, const ConvolutionSpec& spec);

}  // namespace sennet::importer

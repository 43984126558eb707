#pragma once

#include "graph/ops.h"

// Estimates what each way to compute a convolution costs for one image, in multiply-adds at full speed. One asset
// serves every CPU, so the numbers lie between those of vectors with 8 lanes and with 16.
namespace sennet::importer {

struct ConvSizes {
  struct Axis {
    int64_t taps;
    int64_t stride;
    int64_t dilation;
    /// Of the result.
    int64_t size;
  };

  std::vector<Axis> axes;
  int64_t groups;
  /// Channels of one group.
  int64_t inputs;
  int64_t outputs;
};

/// What a product's sums cost for each step of its depth, with lanes across that many outputs.
int64_t paid_lanes(int64_t outputs);
/// The size, or a usual one where only the run knows it.
int64_t usual_size(Dim size);

/// Of a Conv whose result has a rank, and of the Pack of its constant weights.
ConvSizes sizes_of(const Node& conv, const Node& pack);

/// Of the direct convolution, with vector lanes across output channels or across pixels.
int64_t cost_across_channels(const ConvSizes& conv);
int64_t cost_across_pixels(const ConvSizes& conv);
/// For two axes and one group.
int64_t winograd_cost(const ConvSizes& conv, WeightLayout layout, bool transforms_in_run);

}  // namespace sennet::importer

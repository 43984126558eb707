#pragma once

#include "graph/ops.h"

// The analyses of rounding judge a constant by a sample, so that they take no longer for larger weights.
namespace sennet::importer {

/// Elements from all over a float32 constant. Empty for any other value.
std::vector<float> sample_of(const Expr& value);

/// 0 if there are no numbers.
double largest_magnitude(const std::vector<float>& numbers);

/// The weights of a Dense, Conv or ConvTranspose, before they are packed.
Expr plain_weights(const Node& layer);

}  // namespace sennet::importer

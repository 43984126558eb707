#pragma once

#include "graph/ops.h"

// The analyses of rounding judge a constant by a sample, so that they take no longer for larger weights.
namespace sennet::importer {

/// Enough to tell the signs and the size of trained weights, which are much alike.
inline constexpr int64_t kSampledWeights = 256;
/// For masks and biases, in which a single element may matter. Few are larger.
inline constexpr int64_t kSampledOperands = 1 << 16;

/// Elements from all over a float32 constant: all of them, or about `most`. Empty for any other value.
std::vector<float> sample_of(const Expr& value, int64_t most = kSampledWeights);

/// 0 if there are no numbers.
double largest_magnitude(const std::vector<float>& numbers);

/// The weights of a Dense, Conv or ConvTranspose, before they are packed.
Expr plain_weights(const Node& layer);

}  // namespace sennet::importer

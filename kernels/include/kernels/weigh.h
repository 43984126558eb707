#pragma once

#include <cstdint>

namespace sennet::kernels {

/// Attention takes its keys in blocks of this many, counted from the first. Changing it changes results.
inline constexpr int kKeyBlock = 64;

/// One step of a running softmax: it turns the scores of a block of keys into weights. For each query,
///
///     score[j] = scale x scores[j], or -infinity for a key that it does not see
///     highest  = the largest of its maximum and the scores that are not NaN
///     weight[j] = e^(score[j] - highest), and fade = e^(maximum - highest), with 0 for a `highest` of -infinity
///     maximum = highest, results = fade x results, sum = fade x sum + the weights
///
/// Weight j goes to partial sum j % 4, and those are halved pairwise, so both layouts give the same bits.
struct Weigh {
  int64_t queries;
  /// From 1 to kKeyBlock. `scores` and `weights` have room for a whole block.
  int64_t keys;
  /// If 0, scores and weights are [queries][kKeyBlock], and results [queries][depth].
  /// Else it is a multiple of kPanel that all arrays have room for, in place of `queries`: scores are [keys][lanes],
  /// weights are panels of depth kKeyBlock, and results are [depth][lanes].
  int64_t lanes;
  const float* scores;
  float scale;
  /// Query i sees the keys from starts[i] up to ends[i], which is at most `keys`. Both are whole numbers. They may be
  /// null in a full block, for all keys.
  const float* starts;
  const float* ends;
  float* weights;
  float* maxima;
  float* sums;
  float* results;
  int64_t depth;
};

}  // namespace sennet::kernels

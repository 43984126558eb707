#pragma once

#include "kernels/weigh.h"
#include "layers/attention.h"

// What attention_blocks.cpp, which cuts an Attention layer into tiles, hands to the tiles.
//
// A bundle is some queries of the heads that share their keys. It passes over those in blocks, and keeps for each query
// the highest score so far, the sum of its weights and the weighted sum of values (see kernels::Weigh). So only one
// block of scores exists at a time, and a bundle can rest after any block. Blocks are counted from the first key, and
// one that a query does not see changes nothing. Its result therefore depends neither on the other queries nor on how
// many keys lie beyond those that it sees.
namespace sennet::runtime {

/// Queries in a bundle: those that the widest matrix product takes at a time.
inline constexpr int64_t kMostBundleQueries = 64;

/// What a bundle keeps from block to block, in front of its queries and its results.
struct alignas(kAlignment) BundleState {
  float maxima[kMostBundleQueries];
  float sums[kMostBundleQueries];
  /// The keys that each query sees.
  int32_t starts[kMostBundleQueries];
  int32_t ends[kMostBundleQueries];
  /// The keys that any query sees, and those that all do.
  int32_t first_start;
  int32_t last_end;
  int32_t last_start;
  int32_t first_end;
  bool has_results;
};

/// The body of the layer's phase. A tile takes one bundle over the keys of one round.
struct BlockAttention {
  AttentionOperands operands;
  Matrices starts;
  Matrices ends;
  bool has_starts;
  bool has_ends;
  float scale;
  float cap;
  AttentionParams::Blind blind;

  /// Of the heads of a group, and of the queries of a head.
  Split heads = {};
  Split rows = {};
  /// Its tiles are rounds. There is one even without keys.
  Split keys = {};
  /// The bundles, in the batches that pass over their keys together.
  Split waves = {};

  /// As in kernels::Weigh. Keys and values are never copied: with lanes they are the left side of a Gemm, whose panels
  /// are the bundle's queries and weights, and without they are the right side of a ThinProduct.
  int64_t lanes = 0;
  /// With lanes: Gemm::offsets along a key, and along the values of a block.
  const int32_t* key_offsets = nullptr;
  const int32_t* value_offsets = nullptr;

  /// A BundleState, the queries, and from `results` floats on the results. It lies in the thread's scratch if there is
  /// one round, and else in the layer's, for each bundle of a wave.
  size_t state = 0;
  size_t state_bytes = 0;
  int64_t results = 0;
  /// Of one block, in the thread's scratch.
  size_t scores = 0;
  size_t weights = 0;

  void operator()(const Tile& tile, int64_t index) const;
};

}  // namespace sennet::runtime

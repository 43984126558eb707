#pragma once

#include "layers/params.h"

// Trees(x [rows, at least `features`], table) gives [rows, targets], in the type of x, which is float32 or float64.
// Each row walks down each tree to a leaf, whose votes add to the targets. Sums are float64, in the order of the trees.
//
// The table is a constant list of int32 that holds, one behind the other: the TreeNodes, the TreeVotes, a float64 for
// each target to start from, and the index of each tree's root. Assets store all of this.
namespace sennet::runtime {

struct TreesInput {
  enum : uint8_t { kRows, kTable };
};

/// A tile takes whole walks and whole rows of targets, so these bound its time.
inline constexpr int64_t kDeepestTree = 4096;
inline constexpr int64_t kMostTreeTargets = 8192;

/// Sends a row to side 1 if sign x[feature] > threshold, and else to side 0. So the sign chooses the side of a NaN.
struct TreeNode {
  uint32_t feature;
  float sign;
  /// A number of the type of x, at the start.
  uint32_t threshold[2];
  /// For each side, the bytes from this node to the next, or 0 at a leaf.
  int32_t steps[2];
  /// For each side, the index of the leaf's first vote, or 0 if a node follows.
  uint32_t votes[2];
};

struct TreeVote {
  /// A float64, which an asset does not align.
  uint32_t weight[2];
  uint32_t target;
  /// Whether the next vote is of the same leaf.
  uint32_t has_more;
};

struct TreesParams {
  int64_t features;
  int64_t targets;
  int64_t trees;
  int64_t nodes;
  int64_t votes;
  /// The most nodes on a way to a leaf, and the most votes of a leaf.
  int64_t depth;
  int64_t most_votes;
  /// A target gets the least of its start and its votes in place of their sum. NaN counts as no number.
  Flag takes_least;

  // In bytes from the start of the table.
  int64_t votes_offset() const { return nodes * int64_t{sizeof(TreeNode)}; }
  int64_t starts_offset() const { return votes_offset() + votes * int64_t{sizeof(TreeVote)}; }
  int64_t roots_offset() const { return starts_offset() + targets * int64_t{sizeof(double)}; }
  int64_t table_bytes() const { return roots_offset() + trees * int64_t{sizeof(uint32_t)}; }
};

}  // namespace sennet::runtime

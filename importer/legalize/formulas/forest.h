#pragma once

#include "graph/ops.h"

// Decision trees as trainers describe them, and the Trees layer that gives their results.
namespace sennet::importer {

struct Vote {
  int64_t target;
  double weight;
};

struct ForestNode {
  /// Of a feature against the threshold. In the order of the numbers that ONNX's TreeEnsemble gives them.
  enum Test : uint8_t { at_most, below, at_least, above, equal_to, unequal_to, member, leaf };
  Test test = leaf;
  /// Whether NaN passes the test. It always passes `unequal`.
  bool missing_passes = false;
  int64_t feature = 0;
  double threshold = 0;
  /// The nodes that follow. Several may lead to the same.
  size_t if_true = 0;
  size_t if_false = 0;
  /// What `member` tests for, without NaN.
  std::vector<double> members;
  /// Of a leaf.
  std::vector<Vote> votes;
};

struct Forest {
  /// In the order of ONNX's numbers.
  enum Aggregate : uint8_t { average, sum, least, most };
  Aggregate aggregate = sum;
  std::vector<ForestNode> nodes;
  std::vector<size_t> roots;
  int64_t targets = 0;
  /// Added to each target's result. Empty, or one for each.
  std::vector<double> bases;
};

/// [rows, features] to [rows, targets], in the same type: float32 or float64. Each test is exact in either. The indices
/// of nodes must exist, and all else is checked.
Expr build_forest(Expr rows, const Forest& forest);

}  // namespace sennet::importer

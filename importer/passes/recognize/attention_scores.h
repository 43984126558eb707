#pragma once

#include "graph/ops.h"

namespace sennet::importer {

/// Scores as the Attention layer computes them: cap tanh(scale queries keys / cap) + mask.
struct Scores {
  Expr queries;
  Expr keys;
  /// May be absent.
  Expr mask;
  /// What the file's product of queries and keys gives, and what its views have made of that.
  Dims product_shape;
  Dims shape;
  double scale = 1;
  /// 0 for none.
  double cap = 0;
  /// Whether the mask stands in for a finite number that replaced scores, which further arithmetic would tell apart.
  bool is_filled = false;
};

/// What `value` is made of, if that is a product of matrices and nothing else reads any step from there on.
/// `view` is a Reshape behind the softmax, or null. The matrices come grouped as the last view has them.
std::optional<Scores> scores_in(Expr value, const Node* view);

}  // namespace sennet::importer

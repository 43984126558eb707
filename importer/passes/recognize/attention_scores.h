#pragma once

#include "graph/ops.h"

namespace sennet::importer {

/// Scores as the Attention layer computes them: cap tanh(scale queries keys / cap) + mask.
struct Scores {
  Expr queries;
  Expr keys;
  /// May be absent.
  Expr mask;
  double scale = 1;
  /// 0 for none.
  double cap = 0;
  /// Whether the mask stands in for a finite number that replaced scores, which further arithmetic would tell apart.
  bool is_filled = false;
};

/// What `value` is made of, if that is a product of matrices and nothing else reads any step from there on.
std::optional<Scores> scores_in(Expr value);

}  // namespace sennet::importer

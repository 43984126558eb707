#pragma once

#include "graph/ops.h"

namespace sennet::importer {

/// Estimates how much the scales and weights that follow a value magnify an error in it.
class ErrorGains {
 public:
  ErrorGains(Graph& graph, std::span<Node* const> nodes);

  /// The largest term that a rewrite may add to the value and cancel again. Its rounding error stays behind.
  /// 0 for a value that was added after the analysis.
  double largest_cancelling_term(const Expr& value) const;

 private:
  std::vector<double> gains_;
};

}  // namespace sennet::importer

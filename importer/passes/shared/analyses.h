#pragma once

#include <optional>

#include "passes/shared/error_gains.h"
#include "passes/shared/sensitivity.h"
#include "passes/shared/unbounded_values.h"

// A rewrite that is equal in exact arithmetic still moves the last bits. Sensitivity, UnboundedValues and ErrorGains
// say where that could show in a result, so that passes hold back there. docs/optimization.md gives each pass's
// condition.
namespace sennet::importer {

/// The three for one pass, made before it starts. Each is computed when a rule first asks, since most passes find
/// nothing to rewrite in most graphs. It then looks at the nodes that the pass started with, and knows nothing of
/// values that are added later.
class Analyses {
 public:
  explicit Analyses(Graph& graph) : graph_(graph), nodes_(graph.sweep()) {}

  bool is_unbounded(const Expr& value) { return unbounded().contains(value); }
  bool is_delicate(const Expr& value) { return sensitivity().is_delicate(value); }
  bool needs_exact_zeros(const Expr& value) { return sensitivity().needs_exact_zeros(value); }
  double largest_cancelling_term(const Expr& value) {
    if (!gains_) gains_.emplace(graph_, nodes_);
    return gains_->largest_cancelling_term(value);
  }

 private:
  const UnboundedValues& unbounded() {
    if (!unbounded_) unbounded_.emplace(graph_, nodes_);
    return *unbounded_;
  }
  const Sensitivity& sensitivity() {
    if (!sensitivity_) sensitivity_.emplace(graph_, nodes_, unbounded());
    return *sensitivity_;
  }

  Graph& graph_;
  /// A copy, since the graph's own list is taken apart while a pass runs.
  std::vector<Node*> nodes_;
  std::optional<UnboundedValues> unbounded_;
  std::optional<Sensitivity> sensitivity_;
  std::optional<ErrorGains> gains_;
};

}  // namespace sennet::importer

#pragma once

#include "graph/ops.h"

namespace sennet::importer {

/// Of looking at one node in one round of an analysis, in the units of ImportLimits::max_bake_work.
inline constexpr int64_t kAnalysisWork = 1024;

/// Finds the values that may be huge or infinite although the model's inputs are not: masks, quotients, powers,
/// exponentials and logarithms, and what is made of them element by element. A rewrite must not let such an element
/// meet outputs that it had no part in. Values that were added after the analysis count as bounded.
class UnboundedValues {
 public:
  UnboundedValues(Graph& graph, std::span<Node* const> nodes);

  bool contains(const Expr& value) const { return value.id() < members_.size() && members_[value.id()]; }

 private:
  /// Returns whether it added a variable, which a read earlier in a loop has then missed.
  bool walk_forwards(std::span<Node* const> nodes);

  std::vector<bool> members_;
};

/// Whether the outputs have a scale of their own, whatever that of the inputs is.
bool forgets_scale(const Node& node);

}  // namespace sennet::importer

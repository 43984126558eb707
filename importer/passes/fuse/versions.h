#pragma once

#include <unordered_set>

#include "graph/ops.h"

// A tensor that a loop carries goes through versions: the variable, the copy that an iteration starts with, the results
// of scatters and appends, and the variables of the branches and loops inside. They can all share one variable if no
// version is read once an update has made a newer one.
namespace sennet::importer {

struct Versions {
  /// The one that the loop carries is the first.
  std::vector<Expr> values;
  /// The Scatter and Concat nodes. Each changes its first input.
  std::unordered_set<const Node*> updates;
  /// The Scatters among those that work on the flattened tensor.
  std::unordered_set<const Node*> flat_updates;
  /// The Assign and Reshape nodes that pass a version on as it is.
  std::unordered_set<const Node*> copies;
  /// The updates whose other inputs may lie in the tensor that they change.
  std::unordered_set<const Node*> overlapping;
};

/// Those of the variable that this Assign writes at the end of a loop's body, if they have updates and can share one
/// variable. The graph must be swept.
std::optional<Versions> find_versions_in_place(const Node& last_copy);

}  // namespace sennet::importer

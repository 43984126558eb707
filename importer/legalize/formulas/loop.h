#pragma once

#include "legalize/call.h"

// The one way to add a loop, which Loop, Scan and SequenceMap share. The caller says how to legalize one pass, and
// add_loop() finds shapes for the carried values that hold in every iteration.
namespace sennet::importer {

/// What one pass through a loop's body gives, or the whole loop.
struct LoopResults {
  /// The values that the next iteration starts with.
  std::vector<Binding> carried;
  /// Tensors that the loop stacks along a new first axis.
  std::vector<Binding> stacked;
  /// Of a pass: whether to go on. Only read if the loop has a condition.
  std::optional<Expr> condition;
};

struct LoopSpec {
  /// An int64 and a bool scalar, either of which may be absent.
  Expr trips;
  Expr condition;
  std::vector<Binding> initial;
  /// The types of the stacked tensors, in case the body has a shape error and so cannot tell them.
  std::vector<DataType> stacked_types;
  /// Legalizes one pass, and may be called several times. Gives nothing where run_subgraph() gives no outputs.
  std::function<std::optional<LoopResults>(Expr iteration, const std::vector<Binding>& carried, bool may_not_run)> body;
};

/// Adds the loop to the graph. After an error, the results are empty bindings.
LoopResults add_loop(Call& call, const LoopSpec& spec);

}  // namespace sennet::importer

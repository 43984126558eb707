#pragma once

#include "graph/ops.h"

namespace sennet::importer {

/// An operand of attention, traced back through the steps that the layer makes unnecessary.
struct TracedOperand {
  /// The operand is `scale` times `x` transposed by `order`.
  Expr x;
  Axes order;
  double scale = 1;
};

/// For a stack of matrices of known rank. Scales are taken only with `takes_scales`, and only if nothing else reads
/// them.
TracedOperand trace_operand(Expr operand, bool takes_scales);

/// A tensor whose heads, the third axis from the end of the operand, are repeated `group` times each.
struct RepeatedHeads {
  Expr x;
  int64_t group;
};
/// A group of 1, with `traced.x`, if they are not.
RepeatedHeads repeated_heads(const TracedOperand& traced);

}  // namespace sennet::importer

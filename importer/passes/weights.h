#pragma once

#include "graph/ops.h"

// What the passes that change or store weights need to know about them.
namespace sennet::importer {

/// Whether another node reads the packed weights too, or the constant that they come from.
bool is_shared(const Node& pack);

/// Whether the file holds float16 tensors, and this float32 constant would lose nothing as one.
bool came_from_float16(const Expr& constant);

/// Whether a rewrite may change the numbers. If they are shared it would need a copy of its own, and if they came from
/// float16 it would need twice the space.
bool may_change_weights(const Node& pack);

/// Whether its second input is weights in panels, which may be of a narrow type.
bool has_panels(const Node& node);

/// Adds the node again with one input replaced, and hands the readers of its further outputs to the new one.
/// Returns the first output, for a rule to return.
Expr with_input(const Node& node, size_t input, Expr replacement);

}  // namespace sennet::importer

#pragma once

#include "graph/ops.h"

// The algebra of moving a transposition across a layer. Many layers can work with their axes in any order, once the
// axes that they name are renamed. These functions only build the other form: a pass decides whether it pays.
namespace sennet::importer {

/// How many of the node's first inputs are tensors whose axes it can take in any order. 0 if it cannot.
size_t free_layout_inputs(const Node& node);

/// The node's result, computed on its inputs transposed by inverse(order) and then transposed back by `order`. Absent
/// if the layer cannot work in that order. The node must have inputs of free layout.
Expr computed_in_order(const Node& node, const Axes& order);

/// For the result of a Transpose: the same, with the transposition done before the layer that feeds it. Else `value`.
Expr with_transpose_hoisted(Expr value);

}  // namespace sennet::importer

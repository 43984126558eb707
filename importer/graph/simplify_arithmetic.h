#pragma once

#include "graph/node.h"

// The part of `simplify` for layers whose operands broadcast. Each returns absent if it finds nothing simpler.
namespace sennet::importer {

/// For an Elementwise or a ScaleBias.
Expr simplify_elementwise(const Node& node);
/// The node without an Expand in front of it, where its own broadcasting does the same.
Expr without_expand(const Node& node);

/// Whether both have one shape for every input.
inline bool have_same_shape(const Expr& a, const Expr& b) {
  return a.has_rank() && b.has_rank() && a.shape() == b.shape();
}

}  // namespace sennet::importer

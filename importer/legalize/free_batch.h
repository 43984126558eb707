#pragma once

#include "graph/ops.h"

// ImportOptions::any_batch, for models whose exporter wrote a batch of 1 into their constants.
namespace sennet::importer {

/// A Reshape's constant target, with the batch put where it lies in `x`. Other targets come back unchanged.
Expr with_free_batch(Expr x, Expr target, Dim batch);

/// Reports each layer that would drop the batch or mix its rows.
void check_free_batch(Graph& graph, Dim batch);

}  // namespace sennet::importer

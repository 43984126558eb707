#pragma once

#include "graph/ops.h"

// The passes that choose among ways to compute a layer. The ways round differently, so the choice is made at import,
// without a look at the machine, and is recorded in the asset.
namespace sennet::importer {

/// Gives convolutions with few output channels enough to fill a vector.
int fill_vectors(Graph& graph);
/// Computes 3 x 3 and 5 x 5 convolutions with Winograd's transforms, where that is estimated to pay.
int choose_winograd(Graph& graph);
/// Computes a Dense or pointwise Conv with very few outputs as dot products.
int choose_dot_products(Graph& graph);

}  // namespace sennet::importer

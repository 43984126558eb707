#pragma once

#include "graph/ops.h"

// The passes that choose among ways to compute a layer. The ways round differently, so the choice is made at import,
// without a look at the machine, and is recorded in the asset.
namespace sennet::importer {

/// Computes a ConvTranspose as one Conv for all its phases, where that is estimated to pay.
int split_transposed(Graph& graph);
/// Gives each Conv Winograd's transforms or vector lanes across its pixels, where that is estimated to pay.
int choose_convolutions(Graph& graph);
/// Computes a Dense or pointwise Conv with very few outputs as dot products.
int choose_dot_products(Graph& graph);
/// Has a deep Dense or Conv with float32 panels sum its terms in blocks.
int choose_sum_blocks(Graph& graph);

}  // namespace sennet::importer

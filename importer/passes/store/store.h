#pragma once

#include "graph/ops.h"

// The passes that decide in which form the asset holds each weight. They also run without optimization.
namespace sennet::importer {

/// Bakes the large tables that wait to be widened or transposed, but for those that only a look-up reads.
int settle_large_constants(Graph& graph);
/// Packs a Dense's weights from the matrix that they are the transpose of, where the graph holds both.
int merge_transposed_weights(Graph& graph);
/// Looks an embedding up in the panels of the Dense that shares its table.
int tie_embeddings(Graph& graph);
/// Stores weights as ImportOptions::weights asks.
int narrow_weights(Graph& graph);
/// Its part for 4 bits, which leaves what fits no blocks.
int narrow_to_blocks(Graph& graph);
/// Stores as float16 what was float16 in the file.
int keep_float16(Graph& graph);
/// Stores once what would be stored in several layouts, and packs it in each run.
int pack_in_the_run(Graph& graph);

}  // namespace sennet::importer

#pragma once

#include "graph/ops.h"

// The passes that find one operator in the many layers that an exporter wrote for it.
namespace sennet::importer {

/// Computes shapes from those of the model's inputs, so that no tensor is kept just to be measured.
int detach_shapes(Graph& graph);
/// Swish, HardSwish, Mish and both GELUs.
int recognize_activations(Graph& graph);
/// LayerNorm, RMSNorm, GroupNorm and L2 normalization.
int recognize_norms(Graph& graph);
/// Scaled dot-product attention, with its masks, its grouped heads and the rotary embeddings before it.
int recognize_attention(Graph& graph);
/// A Reshape, Transpose and Reshape that are a DepthToSpace.
int recognize_pixel_shuffle(Graph& graph);

}  // namespace sennet::importer

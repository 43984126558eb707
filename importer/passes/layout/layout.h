#pragma once

#include "graph/ops.h"

// The passes that get rid of the layers which only move elements, or get them out of the way.
namespace sennet::importer {

/// Moves transposes down the graph until they cancel.
int sink_transposes(Graph& graph);
/// Moves element-wise layers in front of a Reshape, Slice or DepthToSpace, next to the layer that they could fuse with.
int sink_reshapes(Graph& graph);
/// Turns a transpose next to a Dense into a permutation of its weights.
int permute_dense_weights(Graph& graph);
/// Lets layers read and write through the transposes that remain.
int absorb_transposes(Graph& graph);

}  // namespace sennet::importer

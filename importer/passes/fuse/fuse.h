#pragma once

#include "graph/ops.h"

// The passes that run several layers in one visit to their elements.
namespace sennet::importer {

/// Joins chains of element-wise layers into one program.
int fuse_chains(Graph& graph);
/// Hands a program to the layer whose result it reads.
int fuse_epilogues(Graph& graph);

}  // namespace sennet::importer

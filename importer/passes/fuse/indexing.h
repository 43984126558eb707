#pragma once

#include "graph/ops.h"

// The passes that spare indexed reads and writes their passes over whole tensors.
namespace sennet::importer {

/// Joins a FlatIndex of single elements and its Gather into a GatherElements.
int fuse_element_gathers(Graph& graph);
/// Lets a loop scatter into, or append to, a tensor that it carries without copying it. Afterwards a variable changes
/// between its readers, so no rule may merge or move nodes any more.
int update_in_place(Graph& graph);

}  // namespace sennet::importer

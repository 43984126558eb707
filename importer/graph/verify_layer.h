#pragma once

#include "graph/graph.h"

namespace sennet::importer {

/// The part of verify_graph that holds one node against its layer's definition. It changes nothing.
Status verify_layer(Graph& graph, const Node& node);

}  // namespace sennet::importer

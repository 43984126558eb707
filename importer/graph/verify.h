#pragma once

#include "graph/graph.h"

namespace sennet::importer {

/// Checks what passes and the emitter rely on, and says what is wrong with the first node or value that breaks it:
/// - Each handle belongs to this graph, and each id finds its value.
/// - A producer stands before its readers, and no value is read after its block has closed.
/// - Markers pair up, and each node lies in the block that it names.
/// - Use counts are those of the live nodes and the roots, and no plain node lives unread.
/// - Each node passes check_layer, and its outputs have the types and sizes that the layer's rule gives.
/// - Constants that are read have their elements.
///
/// Call it after Graph::sweep or Graph::rewrite, since only those bring the use counts up to date. It looks at live
/// nodes, takes linear time, and changes nothing in the graph or in the session's limits.
Status verify_graph(Graph& graph);

/// With assertions on, traps unless the graph passes verify_graph or the import has failed. The host's handler gets the
/// message. With them off, does nothing.
void assert_graph_is_sound(Graph& graph);

}  // namespace sennet::importer

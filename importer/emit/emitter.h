#pragma once

#include "graph/interface.h"

namespace sennet::importer {

/// Writes the asset, and packs weights straight into it. Errors go to the session, and give an empty model. It adds
/// nodes to the graph and lets go of the file's weights, so nothing should use the graph afterwards.
Model emit_asset(Graph& graph, const Interface& interface);

}  // namespace sennet::importer

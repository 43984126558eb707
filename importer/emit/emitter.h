#pragma once

#include "graph/interface.h"

namespace sennet::importer {

/// Writes the asset, and packs weights straight into it. Errors go to the session.
Model emit_asset(Graph& graph, const Interface& interface);

}  // namespace sennet::importer

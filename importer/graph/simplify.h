#pragma once

#include "graph/node.h"

namespace sennet::importer {

/// Something simpler that equals the node's first output, or absent. It may add nodes. The Graph calls it.
Expr simplify(const Node& node);

}  // namespace sennet::importer

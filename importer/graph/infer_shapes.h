#pragma once

#include "graph/layer_view.h"

namespace sennet::importer {

/// The outputs' shapes by the layer's own rule, for a node whose `view` has passed its check. `shapes` has an entry for
/// each output, which stays empty where the rank is unknown.
Status infer_shapes(const Node& node, const LayerView& view, Graph& graph, std::vector<std::optional<Dims>>& shapes);

}  // namespace sennet::importer

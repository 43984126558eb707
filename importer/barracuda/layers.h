#pragma once

#include "barracuda/nn_model.h"
#include "graph/ops.h"

// Barracuda's layers as formulas. Its tensors are channels-last already, so they keep their four axes.
namespace sennet::importer {

/// How many of its inputs count. Converters leave others behind, such as the axes of a sum.
size_t inputs_read_by(const NnLayer& layer);

/// The layer's result, with its activation. `inputs` are those that count. `salt` tells its random draws from others.
/// Errors go to the graph.
Expr build_nn_layer(Graph& graph, const NnModel& model, const NnLayer& layer, std::vector<Expr> inputs, int64_t salt);

/// The four sizes of a shape, which a file may give as eight. A size that is not positive becomes `otherwise`.
/// Errors go to the graph.
NnNumbers nn_shape(Graph& graph, const NnNumbers& sizes, int64_t otherwise);

}  // namespace sennet::importer

#pragma once

#include "barracuda/nn_model.h"
#include "graph/interface.h"

namespace sennet::importer {

/// Adds the layers that the outputs need. The model's inputs are the file's and then its memories', and its outputs
/// likewise. With ImportOptions::auto_state, each memory is a state. Errors go to the session.
Interface build_nn_graph(Graph& graph, const NnModel& model);

}  // namespace sennet::importer

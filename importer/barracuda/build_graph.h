#pragma once

#include "barracuda/nn_model.h"
#include "graph/interface.h"

namespace sennet::importer {

/// Adds the layers that the outputs need. The model's inputs are the file's and then its memories', and its outputs
/// likewise. With ImportOptions::auto_state, each memory is a state. Errors go to the session.
Interface build_nn_graph(Graph& graph, const NnModel& model);

/// The file's outputs, and then the values that its memories get.
std::vector<std::string_view> declared_nn_outputs(const NnModel& model);
/// Whether it is kept for its name if nothing reads it. ML-Agents stores its settings that way.
bool is_small_nn_constant(const NnLayer& layer);

}  // namespace sennet::importer

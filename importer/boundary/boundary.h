#pragma once

#include "graph/interface.h"

// What the options make of a model's inputs and outputs, whatever its file format. Errors go to the session.
namespace sennet::importer {

/// Adds the pairs that the options ask for to those that the front end made.
void pair_states(Graph& graph, Interface& interface);
void apply_renames(Session& session, Interface& interface);

/// -1 if there is none.
int find_port(const std::vector<Port>& ports, std::string_view name);

}  // namespace sennet::importer

#pragma once

#include "graph/interface.h"

// What the options make of a model's inputs and outputs, whatever its file format. Errors go to the session.
namespace sennet::importer {

/// Adds the pairs that the options ask for to those that the front end made, and finds the batch axis of each.
void pair_states(Graph& graph, Interface& interface);

/// Makes the interface's caches grow in place, or reports why they cannot. Call it once attention has been recognized,
/// and before states are paired.
void grow_in_place(Graph& graph, Interface& interface);

/// For ImportOptions::last_logits.
void keep_last_logits(Graph& graph, Interface& interface);

/// Comes last, since all other options speak of the file's names.
void apply_renames(Session& session, Interface& interface);

/// By the same rule as a loaded model finds its names. -1 if there is none.
int find_port(const std::vector<Port>& ports, std::string_view name);

}  // namespace sennet::importer

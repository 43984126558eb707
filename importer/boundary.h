#pragma once

#include "emit/interface.h"
#include "onnx/onnx_model.h"

// The model's inputs and outputs, as the file and the options together decide them. Errors go to the session.
namespace sennet::importer {

/// Legalizes the model between its inputs and its outputs, which become the graph's inputs and roots.
Interface legalize_model(Graph& graph, const OnnxModel& model);

/// Makes image inputs and outputs channels-last.
void move_io_channels_last(Graph& graph, Interface& interface);
/// Adds the pairs that the options ask for to those that legalizing made.
void pair_states(Graph& graph, Interface& interface);
void apply_renames(Session& session, Interface& interface);

/// TensorFlow's "name:0" is also found as "name".
bool is_named(std::string_view own, std::string_view asked);
/// -1 if there is none.
int find_port(const std::vector<Port>& ports, std::string_view name);

}  // namespace sennet::importer

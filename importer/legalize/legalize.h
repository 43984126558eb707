#pragma once

#include "graph/interface.h"
#include "onnx/onnx_model.h"

namespace sennet::importer {

/// Legalizes the model between its inputs and its outputs, which become the graph's inputs and roots. Errors go to the
/// session.
Interface legalize_model(Graph& graph, const OnnxModel& model);

}  // namespace sennet::importer

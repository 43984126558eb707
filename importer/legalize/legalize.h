#pragma once

#include "graph/interface.h"
#include "onnx/onnx_model.h"

// The ONNX front end: from a file as plain data to a graph of Sennet's own layers.
//
// At the top of this folder is the machinery: the Legalizer walks the nodes, hands each as a Call to the function that
// the table in operators.h names, and keeps a Binding for each ONNX name. operators/ has a file for each family of
// operators, and formulas/ has what several of them are built from.
namespace sennet::importer {

/// Legalizes the model between its inputs and its outputs, which become the graph's inputs and roots. Errors go to the
/// session.
Interface legalize_model(Graph& graph, const OnnxModel& model);

/// Warns if the model's operators may have changed in ways that this release does not know.
void warn_of_newer_opset(const OnnxModel& model, Session& session);

}  // namespace sennet::importer

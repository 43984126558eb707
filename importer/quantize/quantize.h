#pragma once

#include "quantize/trials.h"

// Sennet's own quantizer. It only inserts Quantize and Dequantize nodes into a float graph, so that the passes behind
// it see what a quantized file would give them.
//
//   survey        finds the layers that have an integer form, and the tensors between them
//   calibration   runs the samples, and chooses each tensor's range from a histogram
//   insert        adds the nodes
//   judge         measures a trial import against the float model
namespace sennet::importer {

/// Whether the options ask for something that makes sense, as far as that needs no model.
Status check_quantize_options(const QuantizeOptions& options);

/// Does what ImportOptions::quantize asks for, to a graph whose folds are done. The session's progress goes from 0
/// to 1.
void quantize_graph(Graph& graph, const Importer& importer);

}  // namespace sennet::importer

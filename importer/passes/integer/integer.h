#pragma once

#include "graph/build_quantized.h"

// The passes that turn Dequantize, float layer, Quantize into integer layers. What has no such form stays as it is.
namespace sennet::importer {

/// Moves each Dequantize behind the layers that only copy or take maxima, and drops a Quantize that undoes it.
int sink_dequantize(Graph& graph);
/// All that follows, in order. It does nothing to a graph without quantized tensors.
int choose_integers(Graph& graph);
/// Settles how the dequantized constants are stored that no integer layer has taken.
int store_dequantized_constants(Graph& graph);

/// A product of two dequantized tensors becomes their exact sums, as floats, times a scale.
int choose_integer_products(Graph& graph);
/// A Quantize becomes the stages of the layer whose result it rounds.
int choose_stages(Graph& graph);
/// Integer layers take on the stages and the float steps that follow them.
int fuse_stages(Graph& graph);

}  // namespace sennet::importer

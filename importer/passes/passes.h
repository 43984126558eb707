#pragma once

#include "graph/graph.h"
#include "graph/interface.h"

// The passes rewrite a legal graph into one that gives the same results sooner, or from a smaller asset. Each subfolder
// is one stage, with a header that declares its passes, and passes.cpp lists them all in their order. A pass takes the
// graph and returns how many values it replaced. Errors stay in the graph, for Graph::take_error().
//
// An import that optimizes calls recognize_patterns() and then optimize(). One that does not calls only
// store_weights(). Either may call move_io_channels_last() just before its last call.
namespace sennet::importer {

/// Finds the operators that the exporter spelled out. It must see the graph before anything has rearranged it.
void recognize_patterns(Graph& graph);

/// Makes image inputs and outputs channels-last. State must have been paired, since it keeps its layout.
void move_io_channels_last(Graph& graph, Interface& interface);

/// Runs all passes that follow recognition. If there is a `quantize`, it gets the float graph once its folds are done,
/// and may add Quantize and Dequantize nodes.
void optimize(Graph& graph, const std::function<void()>& quantize = {});

/// Runs only those that decide how weights are stored.
void store_weights(Graph& graph);

}  // namespace sennet::importer

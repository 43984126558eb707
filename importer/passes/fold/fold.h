#pragma once

#include "graph/ops.h"

// The passes that make a layer part of the weights or the window of its neighbour.
namespace sennet::importer {

/// Merges scales and shifts with each other, and into the Conv, ConvTranspose or Dense before them.
int fold_linear(Graph& graph);
/// Folds those that remain into such a layer after them.
int fold_linear_forward(Graph& graph);
/// Makes a Pad in front of a Conv the Conv's own padding.
int fold_padding(Graph& graph);
/// Turns a Slice behind a Conv into less padding.
int fold_cropping(Graph& graph);

}  // namespace sennet::importer

#pragma once

#include "graph/interface.h"
#include "graph/ops.h"

// Each pass returns how many values it replaced.
namespace sennet::importer {

/// The passes that must see the graph as the exporter spelled it.
void recognize_patterns(Graph& graph);
/// The others.
void optimize(Graph& graph);
/// Only those that decide how weights are stored, for an import that does not optimize.
void store_weights(Graph& graph);

/// Makes image inputs and outputs channels-last.
void move_io_channels_last(Graph& graph, Interface& interface);

/// Computes shapes from those of the model's inputs, so that no tensor is kept just to be measured.
int detach_shapes(Graph& graph);
int recognize_activations(Graph& graph);
int recognize_norms(Graph& graph);
int recognize_attention(Graph& graph);
int recognize_pixel_shuffle(Graph& graph);

/// Moves transposes down the graph until they cancel.
int sink_transposes(Graph& graph);
/// Turns a transpose next to a Dense into a permutation of its weights.
int permute_dense_weights(Graph& graph);
/// Lets layers read and write through the transposes that remain.
int absorb_transposes(Graph& graph);
/// Moves element-wise layers in front of a Reshape, Slice or DepthToSpace, next to the layer that they could fuse with.
int sink_reshapes(Graph& graph);

/// Merges scales and shifts with each other, and into the Conv or Dense before them.
int fold_linear(Graph& graph);
/// Folds those that remain into the Conv or Dense after them.
int fold_linear_forward(Graph& graph);
int fold_padding(Graph& graph);
int fold_cropping(Graph& graph);
int choose_winograd(Graph& graph);
/// Gives convolutions with few output channels enough to fill a vector.
int fill_vectors(Graph& graph);
/// Computes a Dense or pointwise Conv with very few outputs as dot products.
int choose_dot_products(Graph& graph);
/// Packs a Dense's weights from the matrix that they are the transpose of, where the graph holds both.
int merge_transposed_weights(Graph& graph);
/// Looks an embedding up in the panels of the Dense that shares its table.
int tie_embeddings(Graph& graph);
/// Stores once what would be stored in several layouts, and packs it in each run.
int pack_in_the_run(Graph& graph);
/// Stores as float16 what was float16 in the file.
int keep_float16(Graph& graph);
/// Stores weights as ImportOptions::weights asks.
int narrow_weights(Graph& graph);
/// Joins chains of element-wise layers into one program.
int fuse_chains(Graph& graph);
/// Hands a program to the layer whose result it reads.
int fuse_epilogues(Graph& graph);

}  // namespace sennet::importer

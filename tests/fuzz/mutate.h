#pragma once

#include "fuzz/choices.h"
#include "fuzz/model_parts.h"

// Each makes one change that knows the structure of what it changes, and so gets past the first checks.
namespace sennet::fuzz {

/// Keeps the file well-formed, though its attributes and shapes may then make no sense.
void mutate_graph(proto::Model& model, Choices& choices);
/// May also break the file's own rules: sizes that the data does not have, cycles, recursion.
void corrupt_model(proto::Model& model, Choices& choices);

void mutate_tensor(ModelParts& parts, Choices& choices);
void corrupt_tensor(ModelParts& parts, Choices& choices);
/// Turns one of the main graph's initializers into an input of the same shape.
proto::Type::TensorType& make_input(proto::Graph& graph, int initializer);

/// Small Barracuda files, which between them use every layer.
std::vector<Bytes> nn_examples();
/// Changes a number in front of its weights.
void mutate_nn(Bytes& file, Choices& choices);

/// Changes a number in one of its tables.
void mutate_asset(Bytes& asset, Choices& choices);

}  // namespace sennet::fuzz

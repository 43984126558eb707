#pragma once

#include "quantize/survey.h"

// What the quantizer knows of each type of layer. It follows the integer forms that passes/integer/ offers. Where it
// expects one in vain, the layer runs in float on rounded tensors, which is slower but still right.
namespace sennet::importer {

/// Nothing for a node that is to stay float.
std::optional<StepKind> step_kind_of(const Node& node, QuantizeMode mode);

/// Of a step: whether that input would be 8-bit. Weights, constants of functions and lists of sizes are not.
bool takes_levels(const Node& node, size_t input);

/// Whether one integer layer does both this step and the one that makes its input.
bool finishes(const Node& node, StepKind kind, StepKind maker);

}  // namespace sennet::importer

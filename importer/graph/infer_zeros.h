#pragma once

#include "graph/node.h"

// What import may assume of a Reshape whose sizes are measured, and so may be 0.
namespace sennet::importer {

/// What is known of the sizes that a Reshape asks for, if a 0 among them copies the input's size. Else empty.
std::span<const Dim> copying_target(const Node& node);
/// Whether the measured size at that axis of `target` can be 0, and then stand for another size in a valid Reshape.
bool may_copy_size(const Dims& input, std::span<const Dim> target, int axis);
/// Whether `target` has a -1 that comes to the same number for every input that is not empty.
bool leaves_fixed_rest(const Dims& input, std::span<const Dim> target);

}  // namespace sennet::importer

#pragma once

#include "graph/ops.h"

// What the proof of a free batch needs to know about each type of layer.
namespace sennet::importer {

/// What becomes of an input's axis when a layer sums over it, moves along it, or is not known to leave it alone.
inline constexpr int kMixedAxis = -1;

/// The axis of the first output along which the layer treats each position on this axis of that input apart from the
/// others, and all alike. Else kMixedAxis. The input and the output must have known ranks.
int carried_axis(const Node& node, size_t input, int axis);

/// Whether each element of the result depends only on the elements that broadcast to its place.
bool is_elementwise_layer(LayerType type);

/// The axis that each entry of a Slice's, Pad's or Resize's lists applies to. Empty if only a run can tell.
std::optional<Axes> axes_of_lists(const Node& node);

}  // namespace sennet::importer

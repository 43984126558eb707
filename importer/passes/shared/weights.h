#pragma once

#include "graph/ops.h"

// What the passes that change or store weights need to know about them. A layer reads its weights from a Pack node,
// which is not baked until the asset is written. Until then a pass can reach the plain weights through it, and change
// them, their scale or their layout by adding another Pack.
namespace sennet::importer {

/// Whether it is a Dense, Conv or ConvTranspose, whose inputs ProductInput names.
bool sums_over_weights(const Node& node);

/// The Pack of such a layer, if the layer has no program and its weights and bias are constants. Else null.
const Node* constant_pack_of(const Node& layer);

/// Where all layers that has_panels() accepts take their weights.
inline constexpr size_t kPanelsInput = ProductInput::kWeights;
static_assert(kPanelsInput == RecurrentInput::kWeights);

/// Whether its weights are in panels, which may be of a narrow type.
bool has_panels(const Node& node);

/// Whether another node reads the packed weights too, or the constant that they come from.
bool is_shared(const Node& pack);

/// Whether the file holds float16 tensors, and this float32 constant would lose nothing as one.
bool came_from_float16(const Expr& constant);

/// Whether a rewrite may change the numbers. If they are shared it would need a copy of its own, and if they came from
/// float16 it would need twice the space.
bool may_change_weights(const Node& pack);

/// A constant's elements, on the global heap, which max_memory does not count: the caller limits their number. They are
/// zeros if baking the constant fails.
std::vector<double> to_doubles(const Expr& constant);

/// Adds the node again with one input replaced, and hands the readers of its further outputs to the new one.
/// Returns the first output, for a rule to return, or absent if the replacement is.
Expr with_input(const Node& node, size_t input, Expr replacement);

}  // namespace sennet::importer

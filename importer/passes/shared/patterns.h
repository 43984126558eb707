#pragma once

#include "graph/ops.h"

// Small matchers that several passes share. None of them adds a node.
namespace sennet::importer {

/// Of [batch, channels, height, width], in any order.
inline constexpr int kImageRank = 4;

/// Whether a value is in a set that has a flag for each id. Values that are newer than the set are not.
inline bool contains(const std::vector<bool>& set, const Expr& value) {
  return value.id() < set.size() && set[value.id()];
}

/// The value's producer, if that is of this type and its reader may absorb it. Else null.
const Node* sole_producer_of(Expr value, LayerType type);

/// For a node with two inputs, given one of them by its index: the other.
Expr opposite_operand(const Node& node, size_t side);
/// The operand of a two-input node that is not `known`, or absent if `known` is neither.
Expr other_operand(const Node& node, Expr known);

/// scale x + shift, with single numbers.
struct Affine {
  Expr x;
  double scale = 1;
  double shift = 0;
};

/// One step back through arithmetic with a single constant number, if that is how `value` was made.
std::optional<Affine> affine_step(Expr value);
/// A chain of such steps as one. Without any, `x` is the value itself.
Affine strip_affine(Expr value);
/// The same, up to the first step that shifts.
Affine strip_scales(Expr value);

/// Whether it has explicit or automatic padding.
bool has_padding(const Window& window);

/// The last axes of a shape that hold `width` elements together, and so make up one row: the first of them.
std::optional<int> first_axis_of_row(const Dims& shape, Dim width);

}  // namespace sennet::importer

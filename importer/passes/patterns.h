#pragma once

#include "graph/ops.h"

// Small matchers that several passes share.
namespace sennet::importer {

/// scale x + shift, with single numbers.
struct Affine {
  Expr x;
  double scale = 1, shift = 0;
};

/// One step back through arithmetic with a single constant number, if that is how `value` was made.
std::optional<Affine> affine_step(Expr value);
/// All such steps, or with `scales_only` those that do not shift.
Affine strip_affine(Expr value, bool scales_only = false);

/// The operand of a two-input node that is not `known`, or absent if `known` is neither.
Expr other_operand(const Node& node, Expr known);

/// Within what exporters round their constants to.
bool is_about(double value, double expected);

/// Whether it has explicit or automatic padding.
bool has_padding(const Window& window);

/// A Conv, ConvTranspose or Dense without a program, whose weights and bias are constants. Else null.
const Node* constant_pack_of(const Node* layer);

/// A set of values, by id, that later values are not in.
inline bool contains(const std::vector<bool>& set, const Expr& value) {
  return value.id() < set.size() && set[value.id()];
}

}  // namespace sennet::importer

#pragma once

#include "graph/ops.h"

// The algebra of moving a transposition across a layer.
namespace sennet::importer {

/// How many of the node's first inputs are tensors whose axes it can take in any order. 0 if it cannot.
size_t free_layout_inputs(const Node& node);

/// The node's result, computed on its inputs transposed by inverse(order) and then transposed back by `order`. Absent
/// if the layer cannot work in that order.
Expr computed_in_order(const Node& node, const Axes& order);

/// For the result of a Transpose: the same, with the transposition done before the layer that feeds it. Else `value`.
Expr with_transpose_hoisted(Expr value);

/// A Reshape of a Transpose, cut into the finest axes that both shapes are made of.
class Regrouping {
 public:
  /// `order` transposes `source`, and the result is reshaped to `shape`.
  static std::optional<Regrouping> of(Expr source, const Axes& order, const Dims& shape);

  /// The order of the result's axes that follows the source most closely.
  Axes natural_order() const;
  /// Whether the result with its axes in that order is a mere view of the source.
  bool is_view(const Axes& axes) const;
  /// The result with its axes in that order, by one Transpose at most. Absent if its sizes cannot be computed.
  Expr build(const Axes& axes) const;

 private:
  Regrouping(Expr source, const Dims& shape) : source_(source), shape_(shape) {}
  Axes pieces_in(const Axes& axes) const;

  Expr source_;
  Dims shape_;
  /// In the source's order. Axes of size 1 have none.
  Dims pieces_;
  /// For each axis of the result, its pieces from the outermost.
  std::vector<Axes> groups_;
};

}  // namespace sennet::importer

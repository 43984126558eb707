#pragma once

#include "graph/ops.h"

namespace sennet::importer {

/// A Reshape of a Transpose, cut into the finest axes that both shapes are made of: the pieces. Each axis of the source
/// and of the result is a run of pieces, so the result, with its axes in any order, is one transposition of the pieces
/// away from the source.
///
/// For example, [H, W, C] transposed to [C, H, W] and reshaped to [C, H W] has the pieces H, W and C. With its two axes
/// swapped, the result is a mere view of the source.
class Regrouping {
 public:
  /// For the result of that Transpose, reshaped to `shape`. Empty if the sizes do not divide each other.
  static std::optional<Regrouping> of(const Node& transposition, const Dims& shape);

  /// The order of the result's axes that follows the source most closely.
  Axes natural_order() const;
  /// Whether the result with its axes in that order is a mere view of the source.
  bool is_view(const Axes& axes) const;
  /// The result with its axes in that order, by one Transpose at most. Absent if its sizes cannot be computed.
  Expr build(const Axes& axes) const;

 private:
  Regrouping(Expr source, const Dims& shape) : source_(source), shape_(shape), groups_(shape.rank()) {}
  /// The pieces of those axes of the result, one after another.
  Axes pieces_in(const Axes& axes) const;

  Expr source_;
  Dims shape_;
  /// The pieces' sizes, in the source's order. Axes of size 1 have none.
  Dims pieces_;
  /// For each axis of the result, its pieces from the outermost, as places in `pieces_`.
  std::vector<Axes> groups_;
};

}  // namespace sennet::importer

#pragma once

#include <Eigen/Core>

#include "graph/ops.h"

// Scales and shifts by constants, in whichever layers the file wrote them. They are held in double, so that a fold
// rounds only once, when it makes its constants.
namespace sennet::importer {

/// x scale + shift, where both constants run along one axis of x or are single numbers.
struct Linear {
  Expr x;
  /// Counted from the end, so the last is -1. 0 for single numbers.
  int axis = 0;
  /// Both have the same length.
  Eigen::ArrayXd scale;
  Eigen::ArrayXd shift;

  /// If that is what makes `value`, with finite numbers.
  static std::optional<Linear> of(Expr value);

  /// This applied to the result of `first`, unless they run along different axes, or the scaled shift of
  /// `first` would pass `largest_shift`: subtracting a mean is exact, and subtracting its rounded product is not.
  std::optional<Linear> after(const Linear& first, double largest_shift) const;
  /// With one number for each of `count` entries of the last axis, unless it runs along another.
  std::optional<Linear> along_rows(Dim count) const;

  bool scales() const { return (scale != 1).any(); }
  bool shifts_by_at_most(double limit) const { return (shift.abs() <= limit).all(); }
  /// Whether a product with the scale is safe from overflow and underflow.
  bool has_moderate_scale() const;

  /// As a ScaleBias layer.
  Expr build() const;
};

/// As to_doubles() gives them.
Eigen::ArrayXd to_array(Expr constant);
/// Rounds to float32.
Expr from_array(Graph& graph, const Eigen::ArrayXd& elements, const Shape& shape);

}  // namespace sennet::importer

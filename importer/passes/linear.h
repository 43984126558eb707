#pragma once

#include <Eigen/Core>

#include "graph/ops.h"

namespace sennet::importer {

/// x scale + shift, where both constants run along one axis of x or are single numbers.
struct Linear {
  Expr x;
  /// Counted from the end, so the last is -1. 0 for single numbers.
  int axis = 0;
  Eigen::ArrayXd scale, shift;

  /// If that is what makes `value`.
  static std::optional<Linear> of(Expr value);

  /// This applied to the result of `first`, unless they run along different axes or would lose accuracy.
  std::optional<Linear> after(const Linear& first) const;
  /// With one number for each of `count` entries of the last axis, unless it runs along another.
  std::optional<Linear> along_rows(Dim count) const;
  /// Whether x scale + shift is as accurate as the (x - mean) / deviation that it may stand for.
  bool is_well_conditioned() const;
  /// Whether a product with the scale is safe from overflow and underflow.
  bool has_moderate_scale() const;
  Expr build() const;
};

Eigen::ArrayXd to_array(Expr constant);
/// Rounds to float32.
Expr from_array(Graph& graph, const Eigen::ArrayXd& elements, const Shape& shape);

}  // namespace sennet::importer

#pragma once

#include "graph/ops.h"

// A chain of multiplications and additions of constants that vary only along the last axis, as one step.
namespace sennet::importer {

/// One number, or one for each column.
class ColumnList {
 public:
  ColumnList(double number) : numbers_{number} {}
  /// Of a constant that broadcasts over `tensor` along all axes but its last.
  static std::optional<ColumnList> of(Expr constant, Expr tensor);

  friend ColumnList operator*(const ColumnList& a, const ColumnList& b) { return a.with(b, std::multiplies()); }
  friend ColumnList operator/(const ColumnList& a, const ColumnList& b) { return a.with(b, std::divides()); }
  friend ColumnList operator+(const ColumnList& a, const ColumnList& b) { return a.with(b, std::plus()); }

  /// The number, if all are the same.
  std::optional<double> single() const;
  /// Whether each times any int32 is a finite float32.
  bool is_moderate() const;
  /// As a float32 list, of one number if all are the same.
  Expr constant(Graph& graph) const;

 private:
  ColumnList with(const ColumnList& other, const std::function<double(double, double)>& combine) const;

  std::vector<double> numbers_;
};

/// x scale + shift.
struct ColumnAffine {
  Expr x;
  ColumnList scale = 1;
  ColumnList shift = 0;
  /// Nothing else reads x, or any value on the way from it.
  bool is_private = true;
};

/// Without any such step, `x` is the value itself.
ColumnAffine strip_column_affine(Expr value);

}  // namespace sennet::importer

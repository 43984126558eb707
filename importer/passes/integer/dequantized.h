#pragma once

#include "graph/build_quantized_product.h"

// The matchers that the integer passes share.
namespace sennet::importer {

/// The inputs of a Dequantize.
struct Dequantized {
  Levels levels;
  Expr scale;
};
/// If that is what makes the value, and it does not broadcast its levels.
std::optional<Dequantized> dequantized(Expr value);

/// The numbers of a quantization that is one for the whole tensor, and constant.
struct Grid {
  double scale;
  int64_t zero;

  friend bool operator==(const Grid&, const Grid&) = default;
  /// As Quantize gives it.
  int64_t level_of(double number) const;
};
/// Of uint8 levels. Empty unless the scale is positive and normal, so that levels are in the order of their numbers.
std::optional<Grid> grid_of(Expr scale, Expr zero);

/// uint8 levels on such a grid.
struct GridLevels {
  Expr values;
  Grid grid;

  Levels levels() const { return {values, values.graph().scalar(static_cast<double>(grid.zero))}; }
};
/// Of a value that a Dequantize makes.
std::optional<GridLevels> grid_levels(Expr value);

/// Whether it is a pool that QuantizedPool can do.
bool has_integer_form(const PoolParams& pool);
/// Whether it is a Pool of maxima that QuantizedPool can do.
bool takes_level_maxima(const Node& node);

/// A layer that copies or takes maxima, on these levels in place of its first inputs. Absent for a Pad whose fill value
/// is not constant, or with `is_exact`, not on the grid.
Expr on_levels(const Node& node, const std::vector<Expr>& inputs, const Grid& grid, bool is_exact);

}  // namespace sennet::importer

#pragma once

#include "passes/integer/dequantized.h"

// Any element-wise function of one 8-bit tensor has only 256 results.
namespace sennet::importer {

struct LevelFunction {
  GridLevels source;
  /// For each level, as a float32 constant.
  Expr results;
};

/// If float arithmetic makes the value from one dequantized tensor and single numbers.
std::optional<LevelFunction> function_of_levels(Expr value);

/// The uint8 constant 0, 1, ... 255.
Expr all_levels(Graph& graph);
/// Each level's entry of a table of 256.
Expr looked_up(Expr levels, Expr table);

}  // namespace sennet::importer

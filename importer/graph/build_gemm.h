#pragma once

#include "graph/ops.h"

namespace sennet::importer {

struct GemmSpec {
  bool transposes_a = false;
  bool transposes_b = false;
  /// Scales the product.
  double alpha = 1;
  /// Scales the addend. With 0 the addend is not read, so its NaNs do not show.
  double beta = 1;
};

/// alpha op(a) op(b) + beta addend, for matrices. A vector `a` is one row. `addend` broadcasts, and may be absent.
Expr build_gemm(Expr a, Expr b, Expr addend, const GemmSpec& spec);

/// x times factor, without a layer for a factor of 1.
Expr scaled_unless_one(Expr x, double factor);

}  // namespace sennet::importer

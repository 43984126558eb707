#pragma once

#include "graph/ops.h"

namespace sennet::importer {

/// As gather(), but a quantized table stays so, and only the rows that are looked up become floats.
Expr gather_keeping_levels(Expr table, Expr indices, int64_t axis);

}  // namespace sennet::importer

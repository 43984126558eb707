#pragma once

#include "graph/ops.h"

// Checks of a model's values that only a run may be able to make.
namespace sennet::importer {

/// `x`, where a bool scalar holds. Otherwise import fails, or else the run that gets there.
Expr guarded(Expr x, Expr holds, std::string_view problem);

/// A list of uint8, which is how layers take text.
Expr text_constant(Graph& graph, std::string_view text);

}  // namespace sennet::importer

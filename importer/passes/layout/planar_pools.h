#pragma once

#include "graph/ops.h"

namespace sennet::importer {

/// Replaces the Transpose behind a Pool, if that Pool is better off with its image's channels first. Else absent.
/// `meets_another` says that the Transpose could cancel a later one.
Expr pool_by_planes(const Node& transposition, bool meets_another);

}  // namespace sennet::importer

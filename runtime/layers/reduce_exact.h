#pragma once

#include "layers/copy.h"

namespace sennet::runtime {

/// Adds the phase of a Reduce of int32, int64 or float64, whose lines lie in `source`. With `along_rows`, which needs
/// contiguous lines, they are added up in lanes, and otherwise in order.
void reduce_exactly(Prepare& prepare, ReduceParams::Kind kind, const Lines& lines, Place source, bool along_rows);

}  // namespace sennet::runtime

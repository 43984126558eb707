#pragma once

#include "tool/model_source.h"
#include "tool/table.h"

namespace sennet::tool {

/// Runs `model`, which `source` imported with rounded weights, beside an import with float32 ones, and gives a row for
/// each output that is not constant. Where made-up inputs do not run, it prints a warning and gives no rows.
Table weight_errors(const ModelSource& source, const Model& model, const Arguments& arguments, const Console& console);

}  // namespace sennet::tool

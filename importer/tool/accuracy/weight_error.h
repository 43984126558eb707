#pragma once

#include <string>

#include "tool/model_source.h"

namespace sennet::tool {

/// Runs `model`, which `source` imported with rounded weights, beside an import with float32 ones. Returns tables with
/// a row for each output that is not constant: one for the given inputs, and one for the worst of several kinds of
/// made-up inputs. If there are no given inputs and no made-up ones run, it prints a warning instead.
std::string weight_error_report(const ModelSource& source, const Model& model, const Arguments& arguments,
                                const Console& console);

/// Only the table for the given inputs, of a model that may also be quantized.
std::string given_input_error_report(const ModelSource& source, const Model& model, const Arguments& arguments);

}  // namespace sennet::tool

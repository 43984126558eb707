#pragma once

#include <iosfwd>

#include "tool/inspection/inspection.h"

namespace sennet::tool {

/// Prints what `inspect --json` says about a model.
void print_model_json(std::ostream& out, const Model& model, const Inspection& inspection);

}  // namespace sennet::tool

#pragma once

#include <iosfwd>
#include <optional>

#include "tool/footprint.h"

namespace sennet::tool {

/// Prints what `inspect --json` says about a model.
void print_model_json(std::ostream& out, const Model& model, const std::optional<Footprint>& trial);

}  // namespace sennet::tool

#pragma once

#include "builder/composition.h"

namespace sennet::importer {

/// Builder::build, for both APIs. It is in import.cpp, with the other imports.
Result<Model> import_composition(const Composition& composition, const ImportOptions& options);

}  // namespace sennet::importer

// Carries out the steps that a SennetBuilder has written down.
#pragma once

#include <sennet/builder.h>

#include <functional>

#include "source/builder.h"

namespace sennet::godot {

/// Adds a model to the builder, from a String that is its path or from a PackedByteArray.
using AddModel = std::function<Result<Builder::Part>(const Variant& source)>;

/// Stops at the first error.
Status replay(const SennetBuilder& script, Builder& builder, const AddModel& add_model);

}  // namespace sennet::godot

#pragma once

#include "bridge.h"
#include "sennet/builder.h"

namespace sennet::python {

/// From the `max_` entries of an options dict.
ImportLimits to_limits(const nb::dict& given);

/// `options` is as for a file.
Model import_builder(const Builder& builder, nb::dict options);

}  // namespace sennet::python

#pragma once

#include "bridge.h"
#include "sennet/custom_layer.h"

namespace sennet::python {

/// Wraps objects that have `domain`, `name`, `infer` and `run`. The caller must keep them alive: a reference from here
/// would hide from Python's collector the cycle that a layer forms with its worker through a module's globals.
std::span<const CustomLayer> to_custom_layers(nb::handle layers, Storage& storage);

}  // namespace sennet::python

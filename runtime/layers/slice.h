#pragma once

#include "layers/copy.h"

namespace sennet::runtime {

/// The elements of input 0 that a Slice layer takes.
Strided sliced_elements(const Prepare& c);

}  // namespace sennet::runtime

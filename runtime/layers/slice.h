#pragma once

#include "layers/copy.h"

// What the planner needs of Slice, to make it a view of its input where that saves the copy.
namespace sennet::runtime {

/// The elements of its values that a Slice layer takes. The layer must have passed its shape rule.
Strided sliced_elements(const LayerOperands& slice);

}  // namespace sennet::runtime

#pragma once

#include "kernels/kernels.h"
#include "simd.h"

namespace sennet::kernels::SENNET_ISA {

/// The vectors of this set that hold one panel of columns.
inline constexpr int kPanelVectors = kPanel / kLanes;

}  // namespace sennet::kernels::SENNET_ISA

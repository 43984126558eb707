#pragma once

#include "kernels/kernels.h"
#include "sennet/isa.h"

namespace sennet::runtime {

struct KernelChoice {
  Isa isa = Isa::best;
  /// Null if the build or the CPU lacks the set.
  const kernels::Kernels* kernels = nullptr;
};

KernelChoice choose_kernels(Isa wanted);

}  // namespace sennet::runtime

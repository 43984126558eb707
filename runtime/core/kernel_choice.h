#pragma once

#include "kernels/kernels.h"
#include "sennet/isa.h"

// Chooses among the kernel sets, by what the build holds and what the CPU runs.
namespace sennet::runtime {

struct KernelChoice {
  /// With kernels, a set of its own: never `best` or `best_unfused`.
  Isa isa = Isa::best;
  /// Null if the build or the CPU lacks the set.
  const kernels::Kernels* kernels = nullptr;
  /// The best that the CPU has beside that set. A build may lack it, and then computes without.
  kernels::Extension extension = kernels::Extension::none;
};

/// The set that is named, or the fastest of those that `wanted` allows. It may lack the kernels that the program's
/// table of parts leaves out.
KernelChoice choose_kernels(Isa wanted);
/// The same set with every kernel. A program that calls this links them all.
KernelChoice choose_whole_kernels(Isa wanted);

}  // namespace sennet::runtime

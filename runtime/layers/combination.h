#pragma once

#include "kernels/elements.h"
#include "layers/prepare.h"

// What Integer, Double, Compare and Where share: a walk over operands that broadcast, which hands the kernels long runs
// of adjacent elements. Cast and the integer reductions also name types to the kernels as these do.
namespace sennet::runtime {

/// For a type of whole bytes.
constexpr kernels::Element element_of(DataType type) { return static_cast<kernels::Element>(type); }
constexpr DataType data_type_for(kernels::Element element) { return static_cast<DataType>(element); }

/// The work of a vector kernel on one element of that many bytes.
constexpr int64_t vector_work(int64_t element_bytes) { return kElementWork * element_bytes / int64_t{sizeof(float)}; }

/// Computes one run, of any length.
using CombineRun = void (*)(const Tile& tile, const kernels::CombineElements& run);

/// Adds a phase that fills the output from the layer's two or three inputs. Each run has that operation, and the type
/// of the last input. It goes to the kernel as it is, unless `compute` is given.
void add_combination_phase(Prepare& prepare, kernels::Combination op, int64_t element_work,
                           CombineRun compute = nullptr);

}  // namespace sennet::runtime

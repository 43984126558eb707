#pragma once

#include <limits>

#include "graph/ops.h"

// What activations have in common as operators of their own, and as attributes of recurrent and fused operators.
namespace sennet::importer {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// The defaults of Selu, from ONNX's specification.
inline constexpr double kSeluAlpha = 1.67326319217681884765625;
inline constexpr double kSeluGamma = 1.05070102214813232421875;

Expr celu_of(Expr x, double alpha);

}  // namespace sennet::importer

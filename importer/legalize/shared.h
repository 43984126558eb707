#pragma once

#include "graph/build_convolution.h"
#include "graph/channels.h"
#include "legalize/call.h"

// Pieces that several families of operators use. Each reads the attributes or the types of ONNX.
namespace sennet::importer {

// operators/convolution.cpp

/// Consumes strides, dilations, pads and auto_pad, for `rank` spatial axes.
Window read_window(Call& call, int rank);
/// Consumes the attributes of an ONNX convolution, and checks them against the weights.
ConvolutionSpec read_convolution_spec(Call& call, Expr image, Expr weights, bool is_transposed = false);
/// An ONNX pool on float32, channels first, with the node's attributes. `average` reads count_include_pad.
Expr pool(Call& call, Expr x, PoolParams::Kind kind);

// operators/linear.cpp

/// alpha op(a) op(b) + beta addend on float32, consuming transA and transB. `addend` may be absent.
Expr gemm(Call& call, Expr a, Expr b, Expr addend, double alpha, double beta);

// Those of activations and types.

/// The activation that recurrent and fused operators give by name. Its parameters come from the fronts of the lists.
Activation named_activation(Call& call, std::string_view name, std::vector<float>& alphas, std::vector<float>& betas);
/// Applies the activation that a FusedGemm's attributes describe.
Expr gemm_activation(Call& call, Expr x);
/// Rounds as a Cast to that ONNX type does.
Binding converted(const Binding& from, DataType type);

}  // namespace sennet::importer

#pragma once

#include "graph/build_quantized.h"

// Exact sums of products of steps, as int32. Each function gives absent, without an error, for what the integer layers
// do not take: a sum whose length is unknown or could overflow, or a zero point that varies along it or among the rows.
// `bias` is absent, or int32 with one number for each column.
namespace sennet::importer {

/// Of a channels-last image, with weights [outputs, inputs of a group, taps...]. Their zero point is one number, or one
/// for each output.
Expr integer_convolution(const Levels& image, const Levels& weights, Expr bias, const Window& window, int64_t groups);

/// `b` is a matrix, or a stack of as many as `a` has. Its zero point is one number, or one for each column.
Expr integer_matmul(const Levels& a, const Levels& b, Expr bias);

/// Constant weights as int8 without a zero point, or absent if their steps do not fit.
Expr centered_weights(const Levels& weights);

/// A layer that gives levels, with room for its inputs up to `last_input`.
Operation quantized_operation(LayerType type, const Levels& values, size_t last_input);

}  // namespace sennet::importer

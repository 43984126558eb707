#pragma once

#include "legalize/call.h"

// Exact integer convolutions and matrix products on the float32 kernels, for those that the integer layers do not take.
namespace sennet::importer {

/// Whole numbers held as float32, all of them in [-below, above].
struct WholeNumbers {
  Expr value;
  double below;
  double above;
};

/// A sum of products of the elements of two operands, such as a convolution.
struct Bilinear {
  /// On float32. The bias, one number for each output channel, may be absent.
  std::function<Expr(Expr x, Expr weights, Expr bias)> compute;
  /// The axes of the weights that one sum runs over.
  Axes summed_axes;
  /// How many axes of the result follow its channels.
  int axes_after_channels = 0;
};

/// The exact result, as float32 where that is sure to hold it and as int32 otherwise. `bias` is int32, or absent.
Expr exact_product(Call& call, const Bilinear& form, const WholeNumbers& x, const WholeNumbers& any_weights, Expr bias);

}  // namespace sennet::importer

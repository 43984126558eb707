#pragma once

#include "legalize/call.h"

// Exact integer convolutions and matrix products, on the float32 kernels.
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

/// The highest level of a uint8, and so the furthest that any 8-bit level lies from its zero point.
inline constexpr int kHighestByte = 255;
/// The most terms that a sum of float32 whole numbers of 8 bits may have and still be exact.
inline constexpr int64_t kMostExactBytes = (1 << 24) / kHighestByte;

/// The exact result, as float32 where that is sure to hold it and as int32 otherwise. `bias` is int32, or absent.
Expr exact_product(Call& call, const Bilinear& form, const WholeNumbers& x, const WholeNumbers& any_weights, Expr bias);

}  // namespace sennet::importer

// Tensors of any element type, as the tool converts and prints them. The runtime's `convert` does all the arithmetic,
// so nothing here has a case for each type.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "onnx/tensor_file.h"
#include "sennet/tensor.h"

namespace sennet::tool {

/// A tensor that owns its elements.
using Tensor = importer::TensorFile;

bool is_float(DataType type);
/// int64 or uint64, whose large values a double cannot tell apart.
bool is_wide_integer(DataType type);

/// Equal, or both NaN.
bool is_same_number(double a, double b);
/// Compares one element of two tensors of the same wide integer type.
bool is_same_wide_integer(const TensorView& a, const TensorView& b, size_t index);
/// Without NaN, infinities and the huge values that stand for them in masks. 0 if nothing is left.
double largest_magnitude(const std::vector<double>& values);

/// Filled with zeros. The shape must be valid.
Tensor make_tensor(DataType type, const Shape& shape);
/// As ONNX's Cast does it, whatever is lost.
Tensor cast(const TensorView& tensor, DataType type);
/// Fails unless every value survives. Rounding from float64 to float32 counts as surviving.
Tensor cast_without_loss(const TensorView& tensor, DataType type);
std::vector<double> to_doubles(const TensorView& tensor);
/// Exact for integers that a double cannot hold. `index` must be in range.
std::string element_text(const TensorView& tensor, int64_t index);
/// The first few values, as "1, 2, 3, ...".
std::string values_text(const TensorView& tensor);

}  // namespace sennet::tool

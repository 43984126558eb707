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

/// Reads .npy or a TensorProto, told apart by content.
Tensor parse_tensor(std::string_view contents);
Tensor read_tensor(const std::string& path);

}  // namespace sennet::tool

// Files that hold one tensor. Their content tells the format, and never their name.
#pragma once

#include <string>
#include <string_view>

#include "tool/tensors.h"

namespace sennet::tool {

/// Reads .npy or a TensorProto.
Tensor parse_tensor(std::string_view contents);
/// A Failure names the file.
Tensor read_tensor(const std::string& path);

}  // namespace sennet::tool

// NumPy's .npy format: a signature, a version, the length of a header, the header, and the elements. The header is a
// Python dictionary with three keys, which is searched instead of parsed.
#pragma once

#include <string>
#include <string_view>

#include "tool/tensors.h"

namespace sennet::tool {

bool is_npy(std::string_view contents);
/// Reads versions 1 to 3, in either byte order and in C or Fortran order. Throws Failure for anything else.
Tensor parse_npy(std::string_view contents);
/// Types that NumPy lacks are widened: bfloat16 to float32, and 4-bit integers to 8 bits.
std::string serialize_npy(const TensorView& tensor);

}  // namespace sennet::tool

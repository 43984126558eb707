#pragma once

#include <string>
#include <vector>

#include "support/tensor.h"

// A case is a folder in the layout of ONNX's test suite. Tests that need some are marked
// `* doctest::skip(real_cases().empty())`, since the folders are not part of the project.
namespace sennet::test {

/// The cases at any depth under a folder of SENNET_CASES_DIR, such as "rules" or "real/common", sorted.
std::vector<std::string> cases_under(const std::string& folder);
std::vector<std::string> real_cases();

/// Of a file in the checkout, such as "docs/operators.md".
std::string project_path(const std::string& relative);

struct Case {
  std::string model_path;
  /// Of the first data set.
  Tensors inputs, outputs;
};

Case load_case(const std::string& folder);

}  // namespace sennet::test

#pragma once

#include <string>
#include <vector>

namespace sennet::test {

struct LayerCase {
  std::string name;
  /// In the syntax of support/onnx.h, with fixed shapes.
  std::string text;
  int opset = 20;
  /// Too large to keep with the sources.
  bool is_large = false;
};

/// Together they hold every layer type, at sizes that fill several tiles and leave a tail.
std::vector<LayerCase> layer_cases();

}  // namespace sennet::test

#pragma once

#include <cstdint>
#include <string>

#include "sennet/tensor.h"

namespace sennet::test {

/// A valid graph with one float input, in the text of support/onnx.h. The same for a seed with every standard library.
struct RandomGraph {
  std::string text;
  /// What the input's dynamic sizes were meant to be.
  Shape input;
};

RandomGraph random_graph(uint64_t seed);

}  // namespace sennet::test

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/tensor.h"

namespace sennet::test {

/// A valid graph with one float input, in the text of support/onnx.h. The same for a seed with every standard library.
struct RandomGraph {
  std::string text;
  /// What the input's dynamic sizes were meant to be.
  Shape input;
  /// Of each channel of the input. Empty for 0 and 1.
  std::vector<float> means, deviations;

  /// An input of that kind. With means, much of it equals them exactly.
  Tensor make_input(uint64_t seed) const;
};

RandomGraph random_graph(uint64_t seed);
/// With large means, exact zeros in front of poles, and badly scaled weights. As written, it still loses no digits.
RandomGraph harsh_random_graph(uint64_t seed);

}  // namespace sennet::test

#pragma once

#include <string>
#include <vector>

#include "layers/layer.h"
#include "sennet/import.h"

namespace sennet::test {

/// A graph whose layer of that type has too much work for one tile. It reads all of its inputs, and its output is `y`.
struct PauseCase {
  runtime::LayerType type;
  /// Both in the syntax of support/onnx.h, with fixed shapes but for the capacity of a cache, which is 1.
  std::string inputs;
  std::string nodes;
  int opset = 20;
  ImportOptions options = {};
};

/// For each layer type, the shapes that are hardest to cut: one long row, one large matrix, one pixel of many channels.
std::vector<PauseCase> pause_cases();

}  // namespace sennet::test

#pragma once

#include <vector>

#include "fuzz/choices.h"
#include "sennet/status.h"

namespace sennet::fuzz {

/// One way into Sennet, as libFuzzer and the replay both use it.
struct Target {
  std::string_view name;
  /// Returns the error that the input gave. A broken promise throws.
  Status (*run)(std::string_view input);
  std::vector<Bytes> (*seeds)();
  void (*mutate)(Bytes& input, Choices& choices);
};

/// "onnx", "graph", "asset", "npy" or "nn".
const Target& target_named(std::string_view name);

}  // namespace sennet::fuzz

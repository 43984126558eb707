#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tool/inspection/inspection.h"

namespace sennet::tool {

/// A model's graph laid out as a version history is: one node a row, in the order of the run. A node keeps its lane
/// clear down to its last reader, so an edge runs straight down and bends only into the reader's row.
struct LayerGraph {
  struct Node {
    enum Kind : uint8_t { input, layer, output };
    Kind kind = layer;
    /// Among the model's inputs, the inspection's layers or the model's outputs.
    int index = 0;
    /// The rows that it reads.
    std::vector<size_t> sources;
    size_t lane = 0;
  };
  std::vector<Node> rows;
  /// How many lie side by side at the widest place.
  size_t lanes = 0;
};

LayerGraph lay_out(const Model& model, const Inspection& inspection);

}  // namespace sennet::tool

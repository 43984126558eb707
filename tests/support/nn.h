#pragma once

#include <string>
#include <vector>

#include "support/tensor.h"

namespace sennet::test {

/// A Barracuda .nn file. Shapes have four sizes, and are written with eight from version 18.
struct Nn {
  struct Port {
    std::string name;
    Shape shape;
    /// Of a memory.
    std::string output;
  };
  struct Layer {
    std::string name;
    int type = 0;
    std::vector<std::string> inputs;
    int activation = 0;
    std::vector<int> pad;
    std::vector<int> stride;
    std::vector<int> pool;
    int axis = -1;
    float alpha = 1;
    float beta = 0;
    Tensors tensors;
    /// Of the first tensors.
    std::vector<std::string> tensor_names;
  };

  std::vector<Port> inputs;
  std::vector<std::string> outputs;
  std::vector<Layer> layers;
  std::vector<Port> memories;
  int version = 16;
  bool has_half_weights = false;
  /// A producer, a warning, and from version 18 the metadata "task".
  bool has_notes = false;

  /// `places`, if given, gets the offset of each number of 4 bytes.
  std::string bytes(std::vector<size_t>* places = nullptr) const;
};

}  // namespace sennet::test

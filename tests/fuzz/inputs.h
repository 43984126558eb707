#pragma once

#include "fuzz/choices.h"
#include "sennet/model.h"
#include "support/tensor.h"

namespace sennet::fuzz {

/// Made up for one run of a model.
struct Inputs {
  std::vector<Shape> shapes;
  /// Empty if they would be too large, and without a type for state.
  test::Tensors tensors;

  Inputs(const Model& model, Choices& choices);
};

}  // namespace sennet::fuzz

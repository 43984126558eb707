#pragma once

#include <string>
#include <vector>

#include "support/models.h"

namespace sennet::test {

/// A small model whose only free size is the batch, on the first axis of every input and output. It does not mix rows.
struct Network {
  std::string name;
  Onnx onnx;
  Model model;
};

/// "policy", "vision", "attention", "recurrent", "loop", "shapes" and "quantized". Between them they have most kinds of
/// layer.
const std::vector<Network>& networks();
const Model& network(std::string_view name);

/// Finds the positive elements of a float[N,8], and gives their places and twice their values.
const Model& data_dependent_network();

/// Binds the first `rows` rows of each input, and runs.
void run_batch(Worker& worker, const Tensors& inputs, int64_t rows);
/// Carries out a whole run in steps, and returns how many it took. Allocates nothing itself.
int run_in_steps(Worker& worker, const Budget& budget);

std::vector<Shape> shapes_of(const Tensors& tensors);

}  // namespace sennet::test

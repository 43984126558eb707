#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/models.h"

namespace sennet::test {

/// A model, its samples, and what the last import reported.
struct Quantizing {
  /// Each sample has a tensor for each input in order, without a type where it gives none.
  Quantizing(const Onnx& file, std::vector<Tensors> inputs, const ImportOptions& settings = {});

  Result<Model> try_quantize();
  Model quantize() { return must(try_quantize()); }
  /// Of one output over all samples, as a share of the float model's largest value. Measured here.
  double largest_error(const Model& model, size_t output = 0) const;
  /// Their names, with a space after each.
  std::string float_layers() const;

  struct Layer {
    std::string name;
    double loss;
    bool is_quantized;
  };

  Onnx onnx;
  std::vector<Tensors> samples;
  Model exact;
  /// The mode is int8 unless the settings have one. Importing fills in the samples and the report.
  ImportOptions options;
  std::map<std::string, double> reported_errors;
  std::vector<Layer> layers;
};

/// For a model with one input.
std::vector<Tensors> random_samples(int count, const Shape& shape, float low = -1, float high = 1);

}  // namespace sennet::test

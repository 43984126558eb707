#pragma once

#include "passes/integer/dequantized.h"

// Reads and changes the stages of a layer that has StageParams.
namespace sennet::importer {

inline bool is_quantized_product(LayerType type) {
  return type == LayerType::QuantizedDense || type == LayerType::QuantizedConv;
}

/// The parameters of each such layer begin with them.
inline void set_stages(Operation& layer, const StageParams& stages) {
  const std::vector<int64_t> first = numbers(stages);
  layer.params.resize(std::max(layer.params.size(), first.size()));
  std::copy(first.begin(), first.end(), layer.params.begin());
}

inline DataType result_type(const Operation& layer) { return static_cast<DataType>(layer.as<StageParams>().type); }

}  // namespace sennet::importer

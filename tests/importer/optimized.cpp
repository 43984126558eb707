#include "optimized.h"

#include <doctest/doctest.h>

#include <cmath>

#include "asset/asset.h"

namespace sennet::test {

Optimized::Optimized(const std::string& graph, int opset, const ImportOptions& options, int64_t free_size)
    : model(imported(Onnx(graph, opset), options)) {
  ImportOptions plain = options;
  plain.optimize = false;
  const Tensors inputs = random_inputs(model, 1, free_size);
  CHECK(rounding_difference(run(model, inputs), run(imported(Onnx(graph, opset), plain), inputs)) == "");
}

std::string Optimized::layers() const {
  std::string types;
  for (int i = 0; i < model.layer_count(); ++i) {
    const LayerInfo layer = model.layer(i);
    if (!layer.shapes_only && layer.type != "Reshape") types += (types.empty() ? "" : " ") + std::string(layer.type);
  }
  return types;
}

std::vector<kernels::Op> Optimized::operations() const {
  std::vector<kernels::Op> all;
  for (int i = 0; i < model.layer_count(); ++i) {
    for (const runtime::Instruction& step : runtime::Asset(model.bytes()).layer(i).program) all.push_back(step.op);
  }
  return all;
}

std::string rounding_difference(const Tensors& got, const Tensors& expected) {
  if (got.size() != expected.size()) return "the number of outputs differs";
  for (size_t i = 0; i < got.size(); ++i) {
    double largest = 1;
    for (const double value : expected[i].values<double>())
      largest = std::isfinite(value) ? std::max(largest, std::fabs(value)) : largest;
    const std::string found = difference(got[i], expected[i], {1e-4, 2e-5 * largest});
    if (!found.empty()) return "output " + std::to_string(i) + ": " + found;
  }
  return "";
}

}  // namespace sennet::test

#include "support/onnx.h"

#include <stdexcept>

#include "support/onnx_text.h"

namespace sennet::test {

Onnx::Onnx(std::string_view graph, int opset) : model_(std::make_unique<proto::Model>()) {
  model_->set_ir_version(8);
  model_->add_opset_import()->set_version(opset);
  OnnxText(graph, *model_, unnamed_values_).read_graph();
}

Onnx::Onnx(const Onnx& other)
    : model_(std::make_unique<proto::Model>(*other.model_)), unnamed_values_(other.unnamed_values_) {}

Onnx::~Onnx() = default;

Onnx& Onnx::inputs(std::string_view declarations) {
  OnnxText(declarations, *model_, unnamed_values_).read_declarations(*model_->mutable_graph()->mutable_input());
  return *this;
}

Onnx& Onnx::input(std::string_view name, const Shape& shape, DataType type) {
  std::string sizes;
  for (const int64_t size : shape) sizes += (size == kDynamic ? "?" : std::to_string(size)) + ",";
  return inputs(type_name(type) + ("[" + sizes + "] ") + std::string(name));
}

Onnx& Onnx::outputs(std::string_view declarations) {
  OnnxText(declarations, *model_, unnamed_values_).read_declarations(*model_->mutable_graph()->mutable_output());
  return *this;
}

Onnx& Onnx::nodes(std::string_view statements) {
  OnnxText(statements, *model_, unnamed_values_).read_statements();
  return *this;
}

Onnx& Onnx::constant(std::string_view name, const Tensor& value) {
  add_initializer(*model_->mutable_graph(), name, value);
  return *this;
}

Onnx& Onnx::random(std::string_view name, const Shape& shape, float low, float high) {
  uint64_t seed = 0;
  for (const char letter : name) seed = seed * 131 + static_cast<uint8_t>(letter);
  return constant(name, random_tensor(shape, seed, low, high));
}

std::vector<std::byte> Onnx::bytes() const {
  std::vector<std::byte> file(model_->ByteSizeLong());
  if (!model_->SerializeToArray(file.data(), static_cast<int>(file.size())))
    throw std::runtime_error("cannot serialize the model");
  return file;
}

}  // namespace sennet::test

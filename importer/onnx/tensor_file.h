#pragma once

#include <string>
#include <vector>

#include "sennet/status.h"
#include "sennet/tensor.h"

// The .pb files of ONNX's test cases, each one TensorProto.
namespace sennet::importer {

struct TensorFile {
  std::string name;
  DataType type = DataType::undefined;
  Shape shape;
  std::vector<std::byte> bytes;

  TensorView view() const { return {bytes.data(), type, shape}; }
};

/// The result has its own copy of the elements.
Result<TensorFile> parse_tensor_proto(std::span<const std::byte> contents);
std::string serialize_tensor_proto(std::string_view name, const TensorView& tensor);

}  // namespace sennet::importer

#pragma once

#include <optional>

#include "session/session.h"

// A .nn file of Unity's Barracuda as plain data, which points into the file. Every value in it is a float32
// [N, H, W, C], named after the layer that gives it.
namespace sennet::importer {

using NnNumbers = std::vector<int64_t>;

struct NnTensor {
  std::string_view name;
  NnNumbers shape;
  /// In weights. Both lie inside the model's.
  int64_t offset = 0;
  int64_t length = 0;
};

/// Each type gives the lists and numbers a meaning of its own.
struct NnLayer {
  /// The type of a constant, which has one tensor here, however the file groups them.
  static constexpr int kConstant = 255;

  std::string_view name;
  int type = 0;
  int activation = 0;
  NnNumbers pad;
  NnNumbers stride;
  NnNumbers pool;
  int axis = -1;
  float alpha = 1;
  float beta = 0;
  std::vector<std::string_view> inputs;
  std::vector<NnTensor> tensors;
};

struct NnInput {
  std::string_view name;
  NnNumbers shape;
  /// Of a memory: the value that it gets in the next run.
  std::string_view next;
};

struct NnModel {
  int64_t version = 0;
  std::vector<NnInput> inputs;
  std::vector<std::string_view> outputs;
  std::vector<NnInput> memories;
  /// In the order in which they run.
  std::vector<NnLayer> layers;
  DataType weight_type = DataType::float32;
  const std::byte* weights = nullptr;
  std::vector<std::pair<std::string, std::string>> metadata;
};

/// Whether it starts as a .nn file of any version does, and as no ONNX file can.
bool is_nn_file(std::span<const std::byte> contents);

/// Of contents for which is_nn_file() holds. Empty after an error, which goes to the session.
std::optional<NnModel> read_nn(std::span<const std::byte> contents, Session& session);

}  // namespace sennet::importer

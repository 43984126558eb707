#pragma once

#include <doctest/doctest.h>

#include <filesystem>
#include <initializer_list>
#include <string>
#include <vector>

#include "sennet_onnx.pb.h"
#include "tool/files.h"
#include "tool/tensor_files/tensor_files.h"
#include "tool/tensors.h"

namespace sennet::tool {

struct Outcome {
  int status;
  std::string out;
  std::string err;
};

/// A fixture that makes an empty folder the current one, and runs commands in it.
class Sandbox {
 public:
  Sandbox();
  ~Sandbox();

  static Outcome sennet(std::vector<std::string> words);
  /// Requires success, and returns standard output.
  static std::string succeeds(const std::vector<std::string>& words);
  /// Checks for this exit status and a single error, which holds all of `mentions`.
  static void fails(int status, const std::vector<std::string>& words, std::initializer_list<const char*> mentions);

  /// Writes .npy or a TensorProto, by the extension.
  template <class T>
  static void write_tensor(const std::string& path, const Shape& shape, const std::vector<T>& values) {
    write_view(path, TensorView(values.data(), shape));
  }
  static std::vector<double> read_values(const std::string& path) { return to_doubles(read_tensor(path).view()); }

 private:
  static void write_view(const std::string& path, const TensorView& tensor);

  std::filesystem::path previous_ = std::filesystem::current_path();
  std::filesystem::path folder_;
};

inline bool holds(const std::string& text, std::string_view part) { return text.find(part) != text.npos; }

/// Builds a small ONNX file.
struct OnnxFile {
  OnnxFile();
  /// kDynamic becomes the free size "batch".
  OnnxFile& input(const std::string& name, const Shape& shape, DataType type = DataType::float32);
  OnnxFile& output(const std::string& name, DataType type = DataType::float32);
  OnnxFile& node(const std::string& type, const std::vector<std::string>& inputs, const std::string& output);
  void save(const std::string& path) const;

  proto::Model model;
};

/// difference = a - b, where both are float32[batch, 2].
OnnxFile subtraction();

}  // namespace sennet::tool

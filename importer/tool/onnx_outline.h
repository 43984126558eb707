// Some reports speak of an .onnx file's own nodes and values, which import fuses away. They read this outline of it,
// which holds no weights.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "sennet/import.h"

namespace sennet::tool {

/// What an .onnx file says and its asset does not.
struct OnnxOutline {
  /// A node of the main graph.
  struct Producer {
    std::string op_type;
    std::string node;
    /// With what its branches and bodies read from outside.
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    /// The attributes that are one integer.
    std::map<std::string, int64_t> integers;

    /// 0 for one that is absent.
    int64_t integer(const std::string& name) const { return integers.contains(name) ? integers.at(name) : 0; }
  };
  /// In the file's order.
  std::vector<std::shared_ptr<const Producer>> nodes;
  std::vector<std::string> inputs;
  std::map<std::string, Shape> initializers;
  /// By the name of each value that a node of the main graph computes. Shared, since a Loop may have very many.
  std::map<std::string, std::shared_ptr<const Producer>> producers;
  std::set<std::filesystem::path> weight_files;
};

/// For a file that imports. Opens no weight file.
OnnxOutline read_outline(const std::string& path, const ImportLimits& limits);

}  // namespace sennet::tool

// --prepend, --append and --connect: files that run one after the other, and are imported as one.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sennet/import.h"

namespace sennet::tool {

struct ModelChain {
  /// In the order in which they run.
  std::vector<std::string> paths;
  /// A value of an earlier file, and the input of a later one that gets it.
  std::vector<std::pair<std::string_view, std::string_view>> connections;

  /// A file's other inputs get the outputs of their names from the file before. If that leaves none connected, they get
  /// its outputs in order. The result has the outputs that are left, from the last file's on. Throws a UsageError
  /// where that does not settle it.
  Result<Model> import_all(const ImportOptions& options) const;
};

}  // namespace sennet::tool

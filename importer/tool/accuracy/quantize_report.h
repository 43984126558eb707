#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tool/model_source.h"

namespace sennet::tool {

struct ReportedImport {
  Model model;
  /// Tables of what rounding has cost, or nothing.
  std::string report;
  /// The files and folders of the samples.
  std::vector<std::filesystem::path> sample_paths;
};

/// Imports with --quantize, and reports each output's error and the layers that lose most. It measures on the samples
/// of --calibrate, or else on the -i files, or else on made-up inputs.
ReportedImport import_quantized(const ModelSource& source, const Arguments& arguments, const Console& console);

}  // namespace sennet::tool

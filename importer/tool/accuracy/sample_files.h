// Finds the samples of --calibrate in a folder, and passes over whatever else lies there.
#pragma once

#include <filesystem>
#include <vector>

#include "sennet/model.h"
#include "tool/files.h"

namespace sennet::tool {

struct SampleFiles {
  /// The folder that holds a file for each input, or the file for the model's only input.
  std::filesystem::path place;
  /// Each with the name of its input.
  std::vector<NamedFile> files;
  /// Whether `place` is that one file.
  bool is_loose = false;
};

struct FoundSamples {
  /// In an order that follows from their names alone, with numbers by their value: frame_9 comes before frame_10.
  std::vector<SampleFiles> samples;
  /// Those that were listed.
  std::vector<std::filesystem::path> folders;
};

/// `place` may also be a single file. Fails if there is no sample.
FoundSamples find_samples(const std::filesystem::path& place, const Model& model);

}  // namespace sennet::tool

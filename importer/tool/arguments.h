// What a command is given: its flags, parsed, and the streams that it prints to. The defaults here are those of the
// flags, which commands/command_line.cpp describes.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "sennet/import.h"
#include "sennet/worker.h"

namespace sennet::tool {

struct Console {
  std::ostream& out;
  std::ostream& err;
  /// Whether `err` is a terminal, on which progress can be drawn.
  bool interactive = false;
};

/// The -i files, and how pictures among them become tensors.
struct InputFlags {
  /// Each is [NAME=]FILE.
  std::vector<std::string> files;
  /// One number for all channels, or one for each.
  std::vector<float> pixel_scale;
  std::vector<float> pixel_bias;
  bool letterbox = false;
  bool bgr = false;
};

struct ImportFlags {
  /// The switches and limits. ModelSource parses the lists below into a copy.
  ImportOptions options;
  std::vector<std::string> shapes;
  std::vector<std::string> constants;
  std::vector<std::string> outputs;
  std::vector<std::string> renames;
  std::vector<std::string> states;
  std::vector<std::string> keep_inputs;
  std::vector<std::string> keep_float;
  std::vector<std::string> prepended;
  std::vector<std::string> appended;
  std::vector<std::string> connections;
  /// The folder or file of --calibrate, and how pictures there become tensors.
  std::string calibrate;
  InputFlags pictures;
  bool verbose = false;
  /// One of these flags that was given, for the complaint that an asset is already imported.
  std::string given;
};

struct WorkerFlags {
  WorkerOptions options;
  int threads = 1;
};

/// The command line, parsed. Each command reads the fields that it has flags for.
struct Arguments {
  std::string model;
  /// Those of `verify`, or the assets of `parts`.
  std::vector<std::string> cases;
  ImportFlags import_flags;
  WorkerFlags worker;
  InputFlags inputs;

  // What to write.
  std::string output;
  std::string depfile;
  std::string embed;
  std::string html;
  std::string format = "npy";
  /// The values that become black and white.
  std::vector<float> png_range;
  bool json = false;

  // What to measure and check.
  bool profile = false;
  bool structure = false;
  /// Of each measurement.
  double seconds = 1;
  /// Of one step of a sliced run, or 0 for no such runs.
  double budget_us = 0;
  /// Between two imports, as a share of a tensor's largest magnitude.
  double tolerance = 1e-3;
};

}  // namespace sennet::tool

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

struct ImportFlags {
  /// The switches and limits. ModelSource parses the lists below into a copy.
  ImportOptions options;
  std::vector<std::string> shapes;
  std::vector<std::string> constants;
  std::vector<std::string> outputs;
  std::vector<std::string> renames;
  std::vector<std::string> states;
  std::vector<std::string> keep_inputs;
  bool verbose = false;
  /// One of these flags that was given, for the complaint that an asset is already imported.
  std::string given;
};

struct WorkerFlags {
  WorkerOptions options;
  int threads = 1;
};

struct InputFlags {
  /// Each is [NAME=]FILE.
  std::vector<std::string> files;
  /// One number for all channels, or one for each.
  std::vector<float> pixel_scale;
  std::vector<float> pixel_bias;
  bool letterbox = false;
  bool bgr = false;
};

/// The command line, parsed. Each command reads the fields that it has flags for.
struct Arguments {
  std::string model;
  std::vector<std::string> cases;
  ImportFlags import_flags;
  WorkerFlags worker;
  InputFlags inputs;
  std::string output;
  std::string depfile;
  std::string embed;
  std::string html;
  std::string format = "npy";
  /// The values that become black and white.
  std::vector<float> png_range;
  bool json = false;
  bool profile = false;
  bool structure = false;
  double seconds = 1;
  double budget_us = 0;
  double tolerance = 1e-3;
};

// Each returns the exit status, or throws one of the errors of failure.h.
int import_command(const Arguments& arguments, const Console& console);
int inspect_command(const Arguments& arguments, const Console& console);
int run_command(const Arguments& arguments, const Console& console);
int bench_command(const Arguments& arguments, const Console& console);
int verify_command(const Arguments& arguments, const Console& console);

/// `flags` with the import flags in `words` added. Of two values for one flag, that in `words` wins. Throws a Failure.
ImportFlags with_import_flags(const ImportFlags& flags, std::vector<std::string> words);

/// Runs the command that `words` spell, which do not include the program's name, and returns the exit status.
int run_command_line(std::vector<std::string> words, const Console& console);

}  // namespace sennet::tool

// `sennet import`: writes the asset, and the files that a build system wants beside it.
#include <filesystem>
#include <ostream>

#include "tool/accuracy/quantize_report.h"
#include "tool/accuracy/weight_error.h"
#include "tool/commands/commands.h"
#include "tool/commands/embedding.h"
#include "tool/failure.h"
#include "tool/files.h"
#include "tool/footprint.h"
#include "tool/model_source.h"
#include "tool/onnx_outline.h"
#include "tool/text.h"

namespace sennet::tool {

namespace fs = std::filesystem;

namespace {

/// As Make, Ninja and CMake read it.
std::string depfile_path(const fs::path& path) {
  std::string text;
  // With forward slashes on every system, since a backslash escapes.
  const std::u8string generic = fs::absolute(path).lexically_normal().generic_u8string();
  const std::string absolute(generic.begin(), generic.end());
  for (const char character : absolute) {
    // A model names its weight files, and Make would run what follows one of these as a command.
    if (character == ';' || character == '\n' || character == '\r') {
      throw Failure("a depfile cannot list " + in_quotes(absolute) + ", which has a ';' or a line break; rename it");
    }
    if (character == ' ' || character == '#') text += '\\';
    if (character == '$') text += '$';
    text += character;
  }
  return text;
}

/// One rule: the asset depends on the models, their weight files, the files of --const and the samples. A folder of
/// samples changes when it gains or loses a file.
std::string depfile_text(const Arguments& arguments, const ModelSource& source, const std::vector<fs::path>& samples) {
  std::set<fs::path> files;
  for (const std::string& path : source.chain().paths) {
    if (path != arguments.model) files.insert(to_path(path));
    files.merge(read_outline(path, source.options().limits).weight_files);
  }
  for (const std::string& file : source.constant_files()) files.insert(to_path(file));
  files.insert(samples.begin(), samples.end());
  std::string text = depfile_path(to_path(arguments.output)) + ": " + depfile_path(to_path(arguments.model));
  for (const fs::path& file : files) {
    // A weight file that nothing needs may be absent, and would make every build import again.
    if (std::error_code ignored; fs::exists(file, ignored)) text += " \\\n  " + depfile_path(file);
  }
  return text + '\n';
}

}  // namespace

int import_command(const Arguments& arguments, const Console& console) {
  const ModelSource source(arguments.model, arguments.import_flags);
  if (source.is_asset()) throw Failure(arguments.model + ": found a Sennet asset, expected an .onnx file");
  source.refuse_to_replace(arguments.output, "-o");
  source.refuse_to_replace(arguments.embed, "--embed");
  source.refuse_to_replace(arguments.depfile, "--depfile");
  const std::string symbol = arguments.embed.empty() ? "" : embedding_symbol(to_path(arguments.embed));

  const bool quantizes = source.options().quantize.mode != QuantizeMode::none;
  auto [model, errors, samples] =
      quantizes ? import_quantized(source, arguments, console) : ReportedImport{.model = source.open(console)};
  print_warnings(model, console);
  if (!quantizes && source.options().weights != WeightFormat::float32) {
    errors = weight_error_report(source, model, arguments, console);
  }

  // The asset comes last, so that a build never takes a failed import for a finished one.
  if (!arguments.depfile.empty()) write_file(arguments.depfile, depfile_text(arguments, source, samples));
  if (!arguments.embed.empty()) write_file(arguments.embed, embedding_source(symbol, model.bytes()));
  check(model.save(arguments.output.c_str()));

  const std::optional<Footprint> footprint = trial_footprint(model, arguments.worker.options);
  console.out << printable(arguments.output) << ": " << summary_text(model, footprint) << '\n';
  console.out << errors;
  return kExitDone;
}

}  // namespace sennet::tool

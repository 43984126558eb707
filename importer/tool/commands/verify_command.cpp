// `sennet verify`: judges cases by their stored results, and .onnx files by their own unoptimized import. A Failure
// ends only the case that it arose in. A UsageError ends the command.
#include <filesystem>
#include <ostream>

#include "tool/accuracy/divergence.h"
#include "tool/commands/case_folder.h"
#include "tool/commands/case_rules.h"
#include "tool/commands/case_scope.h"
#include "tool/commands/commands.h"
#include "tool/failure.h"
#include "tool/inputs.h"
#include "tool/model_source.h"
#include "tool/text.h"
#include "tool/worker_factory.h"

namespace sennet::tool {

namespace fs = std::filesystem;

namespace {

/// A mistake in a case's own flags fails that case, and not the command.
ModelSource source_of_case(const CaseRules& rules, const ImportFlags& given) {
  if (rules.import_flags.empty()) return ModelSource(rules.model_file, given);
  const std::string subject = "'import_flags' in case.json";
  const ImportFlags flags = concerning(subject, [&] { return with_import_flags(given, rules.import_flags); });
  try {
    return ModelSource(rules.model_file, flags);
  } catch (const UsageError& error) {
    throw Failure(subject + ": " + error.what());
  }
}

/// A mismatch also says where the optimized import parts from an unoptimized one, if it does.
void verify_data_set(const fs::path& data_set, const ModelSource& source, const Model& model, const CaseRules& rules,
                     const WorkerFactory& factory, double tolerance) {
  const Inputs inputs = stored_inputs(data_set, source, model, rules);
  const Worker worker = run_with(model, inputs, factory.create(model));
  try {
    check_outputs(data_set, source, model, rules, worker);
  } catch (const Failure& mismatch) {
    if (!can_compare(source)) throw;
    const std::string cause = find_divergence(source, model, inputs, factory, tolerance);
    throw Failure(mismatch.what() + (cause.empty() ? "" : '\n' + cause));
  }
}

/// Returns the reason for skipping the case, or nothing if it passed. Throws a Failure if it failed.
std::string verify_case(const fs::path& folder, const Arguments& arguments, const WorkerFactory& factory,
                        const Console& console) {
  const CaseRules rules(folder);
  if (std::string reason = reason_to_skip(folder, rules.model_file); !reason.empty()) return reason;
  const std::vector<fs::path> data_sets = find_data_sets(folder);
  if (data_sets.empty()) return "it has no test_data_set folder";

  const ModelSource source = source_of_case(rules, arguments.import_flags);
  Model model;
  try {
    model = source.open(console);
  } catch (const Failure&) {
    if (rules.may_refuse) return "";
    throw;
  }
  for (const fs::path& data_set : data_sets) {
    concerning(to_utf8(data_set.filename()),
               [&] { verify_data_set(data_set, source, model, rules, factory, arguments.tolerance); });
  }
  if (arguments.structure) rules.check_layers(model);
  return "";
}

/// A file without stored results is held against its own unoptimized import.
void verify_file(const fs::path& path, const Arguments& arguments, const WorkerFactory& factory,
                 const Console& console) {
  const ModelSource source(to_utf8(path), arguments.import_flags);
  if (!can_compare(source)) {
    throw UsageError(
        "comparing two imports needs an .onnx file, without --no-optimize, --io, --rename, --state or --quantize");
  }
  const Model model = source.open(console);
  Inputs inputs(model, read_input_files(arguments.inputs.files), arguments.inputs, &source);
  inputs.make_up_missing();
  const std::string cause = find_divergence(source, model, inputs, factory, arguments.tolerance);
  if (!cause.empty()) throw Failure(cause);
}

}  // namespace

int verify_command(const Arguments& arguments, const Console& console) {
  const WorkerFactory factory(arguments.worker);
  int passed = 0;
  int failed = 0;
  int skipped = 0;
  for (const fs::path& path : find_cases(arguments.cases)) {
    const std::string name = printable(to_utf8(path.filename()));
    try {
      std::string reason;
      if (!fs::is_directory(path)) {
        verify_file(path, arguments, factory, console);
      } else if (arguments.inputs.files.empty()) {
        reason = verify_case(path, arguments, factory, console);
      } else {
        throw UsageError("-i applies to an .onnx file, and the case " + name + " has inputs of its own");
      }
      if (reason.empty()) {
        ++passed;
      } else {
        ++skipped;
        console.out << "SKIP " << name << ": " << reason << '\n';
      }
    } catch (const Failure& failure) {
      ++failed;
      console.out << "FAIL " << name << ": " << printable(join(split(failure.what(), '\n'), "; ")) << '\n';
    }
    console.out.flush();
  }
  console.out << passed << " passed, " << failed << " failed, " << skipped << " skipped\n";
  if (passed + failed == 0) throw Failure("found no case to judge: a case is a folder with model.onnx and its data");
  return failed == 0 ? kExitDone : kExitFailure;
}

}  // namespace sennet::tool

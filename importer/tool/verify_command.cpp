#include <algorithm>
#include <filesystem>
#include <map>
#include <ostream>

#include "tool/case_rules.h"
#include "tool/case_scope.h"
#include "tool/commands.h"
#include "tool/divergence.h"
#include "tool/failure.h"
#include "tool/inputs.h"
#include "tool/model_source.h"
#include "tool/text.h"
#include "tool/worker_factory.h"

namespace sennet::tool {
namespace {

namespace fs = std::filesystem;

/// Case folders, and the files that were named themselves.
std::vector<fs::path> find_cases(const std::vector<std::string>& roots) {
  std::vector<fs::path> cases;
  for (const std::string& root : roots) {
    if (fs::is_regular_file(root)) {
      cases.emplace_back(root);
      continue;
    }
    if (!fs::is_directory(root)) throw Failure(root + ": no such file or folder");
    const auto found_before = std::ssize(cases);
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) {
      const fs::path folder = entry.path().parent_path();
      const bool has_rules = entry.path().filename() == "case.json" && fs::exists(folder / "test_data_set_0");
      if (has_rules || entry.path().filename() == "model.onnx") cases.push_back(folder);
    }
    std::sort(cases.begin() + found_before, cases.end());
    cases.erase(std::unique(cases.begin() + found_before, cases.end()), cases.end());
  }
  return cases;
}

/// The entries of `folder` that are named PREFIX, a number and EXTENSION, in the order of the numbers.
std::vector<fs::path> numbered(const fs::path& folder, std::string_view prefix, std::string_view extension = "") {
  std::multimap<int64_t, fs::path> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string stem = entry.path().stem().string();
    if (!stem.starts_with(prefix) || entry.path().extension() != extension) continue;
    found.emplace(parse_number<int64_t>(stem.substr(prefix.size())).value_or(0), entry.path());
  }
  std::vector<fs::path> paths;
  paths.reserve(found.size());
  for (const auto& entry : found) paths.push_back(entry.second);
  return paths;
}

Tensor read_stored(const fs::path& path, DataType declared) {
  Tensor tensor = read_tensor(path.string());
  // Older releases of ONNX's test suite store the bits of bfloat16 as uint16.
  if (declared == DataType::bfloat16 && tensor.type == DataType::uint16) tensor.type = declared;
  return tensor;
}

void check_name_count(const char* key, const std::vector<std::string>& names, const std::vector<fs::path>& files) {
  if (names.size() == files.size()) return;
  throw Failure(in_quotes(key) + " in case.json has " + count_text(std::ssize(names), "name") + " for " +
                count_text(std::ssize(files), "stored tensor"));
}

Inputs stored_inputs(const fs::path& data_set, const ModelSource& source, const Model& model, const CaseRules& rules) {
  const std::vector<fs::path> paths = numbered(data_set, "input_", ".pb");
  if (rules.input_names) check_name_count("inputs", *rules.input_names, paths);
  std::vector<InputFile> files;
  for (size_t i = 0; i < paths.size(); ++i) {
    const std::string name = rules.input_names ? source.renamed((*rules.input_names)[i]) : "";
    const DataType declared = model.input(name.empty() ? static_cast<int>(i) : model.find_input(name)).type;
    files.push_back({{name, paths[i].filename().string()}, read_stored(paths[i], declared)});
  }
  return Inputs(model, std::move(files), {}, &source);
}

void check_outputs(const fs::path& data_set, const ModelSource& source, const Model& model, const CaseRules& rules,
                   const Worker& worker) {
  const std::vector<fs::path> expected = numbered(data_set, "output_", ".pb");
  if (rules.output_names) {
    check_name_count("outputs", *rules.output_names, expected);
    if (expected.empty()) throw Failure("there is no stored output to compare");
  } else if (std::ssize(expected) != model.output_count()) {
    throw Failure(count_text(model.output_count(), "output") + ", expected " + std::to_string(expected.size()));
  }
  for (size_t i = 0; i < expected.size(); ++i) {
    int index = static_cast<int>(i);
    std::string name(model.output(index).name);
    if (rules.output_names) {
      name = (*rules.output_names)[i];
      index = model.find_output(source.renamed(name));
      if (index < 0) throw Failure("'outputs' in case.json names " + in_quotes(name) + ", which is no output");
    }
    rules.check_output(name, worker.output(index), read_stored(expected[i], model.output(index).type).view());
  }
}

/// A mistake in a case's own flags fails that case, and not the command.
ModelSource source_of_case(const CaseRules& rules, const ImportFlags& given) {
  if (rules.import_flags.empty()) return ModelSource(rules.model_file.string(), given);
  const std::string subject = "'import_flags' in case.json";
  const ImportFlags flags = concerning(subject, [&] { return with_import_flags(given, rules.import_flags); });
  try {
    return ModelSource(rules.model_file.string(), flags);
  } catch (const UsageError& error) {
    throw Failure(subject + ": " + error.what());
  }
}

/// Returns the reason for skipping the case, or nothing if it passed. Throws a Failure if it failed.
std::string verify_case(const fs::path& folder, const Arguments& arguments, const WorkerFactory& factory,
                        const Console& console) {
  const CaseRules rules(folder);
  if (std::string reason = reason_to_skip(folder, rules.model_file); !reason.empty()) return reason;
  const std::vector<fs::path> data_sets = numbered(folder, "test_data_set_");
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
    concerning(data_set.filename().string(), [&] {
      const Inputs inputs = stored_inputs(data_set, source, model, rules);
      Worker worker = factory.create(model);
      inputs.bind(worker);
      check(worker.run());
      try {
        check_outputs(data_set, source, model, rules, worker);
      } catch (const Failure& mismatch) {
        if (!can_compare(source)) throw;
        const std::string cause = find_divergence(source, model, inputs, factory, arguments.tolerance);
        throw Failure(mismatch.what() + (cause.empty() ? "" : '\n' + cause));
      }
    });
  }
  if (arguments.structure) rules.check_layers(model);
  return "";
}

/// A file without stored results is held against its own unoptimized import.
void verify_file(const fs::path& path, const Arguments& arguments, const WorkerFactory& factory,
                 const Console& console) {
  const ModelSource source(path.string(), arguments.import_flags);
  if (!can_compare(source)) {
    throw UsageError("comparing two imports needs an .onnx file, without --no-optimize, --io, --rename or --state");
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
    const std::string name = printable(path.filename().string());
    try {
      std::string reason;
      if (!fs::is_directory(path)) {
        verify_file(path, arguments, factory, console);
      } else if (arguments.inputs.files.empty()) {
        reason = verify_case(path, arguments, factory, console);
      } else {
        throw UsageError("-i applies to an .onnx file, and the case " + name + " has inputs of its own");
      }
      ++(reason.empty() ? passed : skipped);
      if (!reason.empty()) console.out << "SKIP " << name << ": " << reason << '\n';
    } catch (const Failure& failure) {
      ++failed;
      console.out << "FAIL " << name << ": " << printable(join(split(failure.what(), '\n'), "; ")) << '\n';
    }
    console.out.flush();
  }
  console.out << passed << " passed, " << failed << " failed, " << skipped << " skipped\n";
  if (passed + failed == 0) throw Failure("found no case to judge: a case is a folder with model.onnx and its data");
  return failed == 0 ? 0 : 1;
}

}  // namespace sennet::tool

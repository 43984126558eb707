#include <algorithm>
#include <filesystem>
#include <map>
#include <ostream>

#include "tool/case_rules.h"
#include "tool/case_scope.h"
#include "tool/commands.h"
#include "tool/failure.h"
#include "tool/inputs.h"
#include "tool/model_source.h"
#include "tool/text.h"
#include "tool/worker_factory.h"

namespace sennet::tool {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> find_cases(const std::vector<std::string>& roots) {
  std::vector<fs::path> cases;
  for (const std::string& root : roots) {
    if (!fs::is_directory(root)) throw Failure(root + ": no such folder");
    const auto found_before = std::ssize(cases);
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) {
      if (entry.path().filename() == "model.onnx") cases.push_back(entry.path().parent_path());
    }
    std::sort(cases.begin() + found_before, cases.end());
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

void check_data_set(const fs::path& data_set, const Model& model, const CaseRules& rules, Worker worker) {
  std::vector<InputFile> files;
  for (const fs::path& path : numbered(data_set, "input_", ".pb")) {
    const DataType declared = model.input(static_cast<int>(files.size())).type;
    files.push_back({{"", path.filename().string()}, read_stored(path, declared)});
  }
  const Inputs inputs(model, std::move(files));
  inputs.bind(worker);
  check(worker.run());

  const std::vector<fs::path> expected = numbered(data_set, "output_", ".pb");
  if (std::ssize(expected) != model.output_count()) {
    throw Failure(count_text(model.output_count(), "output") + ", expected " + std::to_string(expected.size()));
  }
  for (int index = 0; index < model.output_count(); ++index) {
    const TensorInfo info = model.output(index);
    rules.check_output(std::string(info.name), worker.output(index), read_stored(expected[index], info.type).view());
  }
}

/// Returns the reason for skipping the case, or nothing if it passed. Throws a Failure if it failed.
std::string verify_case(const fs::path& folder, const Arguments& arguments, const WorkerFactory& factory,
                        const Console& console) {
  if (std::string reason = reason_to_skip(folder); !reason.empty()) return reason;
  const std::vector<fs::path> data_sets = numbered(folder, "test_data_set_");
  if (data_sets.empty()) return "it has no test_data_set folder";
  const CaseRules rules(folder);
  const Model model = ModelSource((folder / "model.onnx").string(), arguments.import_flags).open(console);
  for (const fs::path& data_set : data_sets) {
    concerning(data_set.filename().string(), [&] { check_data_set(data_set, model, rules, factory.create(model)); });
  }
  if (arguments.structure) rules.check_layers(model);
  return "";
}

}  // namespace

int verify_command(const Arguments& arguments, const Console& console) {
  const WorkerFactory factory(arguments.worker);
  int passed = 0;
  int failed = 0;
  int skipped = 0;
  for (const fs::path& folder : find_cases(arguments.case_folders)) {
    const std::string name = printable(folder.filename().string());
    try {
      const std::string reason = verify_case(folder, arguments, factory, console);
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

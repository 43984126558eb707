#include "tool/commands/case_folder.h"

#include <map>
#include <set>

#include "tool/failure.h"
#include "tool/tensor_files/tensor_files.h"
#include "tool/text.h"

namespace sennet::tool {

namespace fs = std::filesystem;

namespace {

std::set<fs::path> case_folders_below(const fs::path& root) {
  std::set<fs::path> folders;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) {
    const fs::path folder = entry.path().parent_path();
    // The rules may name another model than model.onnx.
    const bool has_rules = entry.path().filename() == u8"case.json" && fs::exists(folder / u8"test_data_set_0");
    if (has_rules || entry.path().filename() == u8"model.onnx") folders.insert(folder);
  }
  return folders;
}

/// The entries of `folder` that are named PREFIX, a number and EXTENSION, in the order of the numbers.
std::vector<fs::path> numbered(const fs::path& folder, std::string_view prefix, std::string_view extension = "") {
  std::multimap<int64_t, fs::path> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string stem = to_utf8(entry.path().stem());
    if (!stem.starts_with(prefix) || to_utf8(entry.path().extension()) != extension) continue;
    found.emplace(parse_number<int64_t>(stem.substr(prefix.size())).value_or(0), entry.path());
  }
  std::vector<fs::path> paths;
  paths.reserve(found.size());
  for (const auto& entry : found) paths.push_back(entry.second);
  return paths;
}

Tensor read_stored(const fs::path& path, DataType declared) {
  Tensor tensor = read_tensor(to_utf8(path));
  // Older releases of ONNX's test suite store the bits of bfloat16 as uint16.
  if (declared == DataType::bfloat16 && tensor.type == DataType::uint16) tensor.type = declared;
  return tensor;
}

void check_name_count(const char* key, const std::vector<std::string>& names, const std::vector<fs::path>& files) {
  if (names.size() == files.size()) return;
  throw Failure(in_quotes(key) + " in case.json has " + count_text(std::ssize(names), "name") + " for " +
                count_text(std::ssize(files), "stored tensor"));
}

}  // namespace

std::vector<fs::path> find_cases(const std::vector<std::string>& roots) {
  std::vector<fs::path> cases;
  for (const std::string& root : roots) {
    const fs::path path = to_path(root);
    if (fs::is_regular_file(path)) {
      cases.push_back(path);
    } else if (fs::is_directory(path)) {
      const std::set<fs::path> folders = case_folders_below(path);
      cases.insert(cases.end(), folders.begin(), folders.end());
    } else {
      throw Failure(root + ": no such file or folder");
    }
  }
  return cases;
}

std::vector<fs::path> find_data_sets(const fs::path& folder) { return numbered(folder, "test_data_set_"); }

Inputs stored_inputs(const fs::path& data_set, const ModelSource& source, const Model& model, const CaseRules& rules) {
  const std::vector<fs::path> paths = numbered(data_set, "input_", ".pb");
  if (rules.input_names) check_name_count("inputs", *rules.input_names, paths);
  std::vector<InputFile> files;
  for (size_t i = 0; i < paths.size(); ++i) {
    const std::string name = rules.input_names ? source.renamed((*rules.input_names)[i]) : "";
    const int index = name.empty() ? static_cast<int>(i) : model.find_input(name);
    const DataType declared = model.input(index).type;
    files.push_back({{name, to_utf8(paths[i].filename())}, read_stored(paths[i], declared)});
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

}  // namespace sennet::tool

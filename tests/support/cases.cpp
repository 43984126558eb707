#include "support/cases.h"

#include <algorithm>
#include <filesystem>

#include "onnx/tensor_file.h"
#include "support/files.h"
#include "support/models.h"

namespace sennet::test {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> find_cases(const fs::path& root, const fs::path& folder) {
  std::vector<std::string> cases;
  if (root.empty() || !fs::is_directory(root / folder)) return cases;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root / folder)) {
    if (entry.path().filename() == "model.onnx") cases.push_back(entry.path().parent_path().string());
  }
  std::ranges::sort(cases);
  return cases;
}

Tensors load_numbered(const std::string& prefix) {
  Tensors tensors;
  while (true) {
    const std::string path = prefix + std::to_string(tensors.size()) + ".pb";
    if (!fs::exists(path)) return tensors;
    tensors.emplace_back(must(importer::parse_tensor_proto(read_file(path))).view());
  }
}

}  // namespace

std::vector<std::string> cases_under(const std::string& folder) { return find_cases(SENNET_CASES_DIR, folder); }
std::vector<std::string> real_cases() { return cases_under("real"); }

std::string project_path(const std::string& relative) { return SENNET_SOURCE_DIR "/" + relative; }

Case load_case(const std::string& folder) {
  const std::string data = folder + "/test_data_set_0/";
  return {folder + "/model.onnx", load_numbered(data + "input_"), load_numbered(data + "output_")};
}

}  // namespace sennet::test

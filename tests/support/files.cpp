#include "support/files.h"

#include <filesystem>
#include <fstream>
#include <random>
#include <stdexcept>

namespace sennet::test {

namespace fs = std::filesystem;

std::vector<std::byte> read_file(const std::string& path) {
  std::vector<std::byte> contents(fs::file_size(path));
  std::ifstream file(path, std::ios::binary);
  if (!file.read(reinterpret_cast<char*>(contents.data()), std::ssize(contents))) {
    throw std::runtime_error("cannot read " + path);
  }
  return contents;
}

void write_file(const std::string& path, std::span<const std::byte> contents) {
  std::ofstream file(path, std::ios::binary);
  if (!file.write(reinterpret_cast<const char*>(contents.data()), std::ssize(contents)).flush()) {
    throw std::runtime_error("cannot write " + path);
  }
}

TemporaryFolder::TemporaryFolder() {
  std::random_device random;
  do {
    path_ = (fs::temp_directory_path() / ("sennet-test-" + std::to_string(random()))).string();
  } while (!fs::create_directory(path_));
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace sennet::test

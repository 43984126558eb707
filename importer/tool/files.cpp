#include "tool/files.h"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "tool/failure.h"

namespace sennet::tool {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() { return {errno, std::generic_category()}; }

[[noreturn]] void fail(const fs::path& path, const char* action, const std::error_code& error) {
  throw Failure(path.string() + ": cannot " + action + " the file: " + error.message());
}

}  // namespace

std::string read_file(const fs::path& path, uintmax_t most) {
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error) fail(path, "read", error);
  std::string contents(static_cast<size_t>(std::min(size, most)), '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.read(contents.data(), static_cast<std::streamsize>(contents.size()))) fail(path, "read", last_error());
  return contents;
}

void write_file(const fs::path& path, std::string_view contents) {
  const fs::path partial = fs::path(path) += ".partial";
  std::ofstream file(partial, std::ios::binary);
  file << contents;
  file.close();
  std::error_code error;
  if (file) {
    fs::rename(partial, path, error);
    if (!error) return;
  } else {
    error = last_error();
  }
  std::error_code ignored;
  fs::remove(partial, ignored);
  fail(path, "write", error);
}

NamedFile split_named_file(const std::string& word) {
  NamedFile result{"", word};
  std::error_code ignored;
  for (size_t cut = word.find('='); cut != std::string::npos && !fs::exists(result.path, ignored);
       cut = word.find('=', cut + 1)) {
    result = {word.substr(0, cut), word.substr(cut + 1)};
  }
  return result;
}

}  // namespace sennet::tool

#include "tool/files.h"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "platform/file.h"
#include "tool/failure.h"

namespace sennet::tool {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() { return {errno, std::generic_category()}; }

[[noreturn]] void fail_to_read(const std::string& path, const std::error_code& error) {
  // In the words of POSIX on every system.
  throw Failure(path + ": cannot read the file: " + error.default_error_condition().message());
}

}  // namespace

fs::path to_path(std::string_view utf8) { return std::u8string(utf8.begin(), utf8.end()); }

std::string to_utf8(const fs::path& path) {
  const std::u8string utf8 = path.u8string();
  return {utf8.begin(), utf8.end()};
}

std::string read_file(const std::string& path, uintmax_t most) {
  std::error_code error;
  const uintmax_t size = fs::file_size(to_path(path), error);
  if (error) fail_to_read(path, error);
  std::string contents(static_cast<size_t>(std::min(size, most)), '\0');
  std::ifstream file(to_path(path), std::ios::binary);
  if (!file.read(contents.data(), static_cast<std::streamsize>(contents.size()))) fail_to_read(path, last_error());
  return contents;
}

void write_file(const std::string& path, std::string_view contents) {
  if (const char* reason = platform::replace_file(path.c_str(), bytes_of(contents))) {
    throw Failure(path + ": cannot write the file: " + reason);
  }
}

NamedFile split_named_file(const std::string& word) {
  NamedFile result{"", word};
  std::error_code ignored;
  size_t cut = word.find('=');
  while (cut != std::string::npos && !fs::exists(to_path(result.path), ignored)) {
    result = {.name = word.substr(0, cut), .path = word.substr(cut + 1)};
    cut = word.find('=', cut + 1);
  }
  return result;
}

}  // namespace sennet::tool

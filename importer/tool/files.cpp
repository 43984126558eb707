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

[[noreturn]] void fail_to_read(const fs::path& path, const std::error_code& error) {
  throw Failure(path.string() + ": cannot read the file: " + error.message());
}

}  // namespace

std::string read_file(const fs::path& path, uintmax_t most) {
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error) fail_to_read(path, error);
  std::string contents(static_cast<size_t>(std::min(size, most)), '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.read(contents.data(), static_cast<std::streamsize>(contents.size()))) fail_to_read(path, last_error());
  return contents;
}

void write_file(const fs::path& path, std::string_view contents) {
  const std::u8string utf8 = path.u8string();
  if (const char* reason = platform::replace_file(reinterpret_cast<const char*>(utf8.c_str()), bytes_of(contents))) {
    throw Failure(path.string() + ": cannot write the file: " + reason);
  }
}

NamedFile split_named_file(const std::string& word) {
  NamedFile result{"", word};
  std::error_code ignored;
  size_t cut = word.find('=');
  while (cut != std::string::npos && !fs::exists(result.path, ignored)) {
    result = {.name = word.substr(0, cut), .path = word.substr(cut + 1)};
    cut = word.find('=', cut + 1);
  }
  return result;
}

}  // namespace sennet::tool

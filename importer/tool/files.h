// Whole files in and out. Everything else in the tool parses and writes bytes in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace sennet::tool {

/// Reads up to `most` bytes. A Failure names the file and the cause.
std::string read_file(const std::filesystem::path& path, uintmax_t most = UINTMAX_MAX);
/// Writes beside `path` and renames, so that a failure leaves an existing file as it was.
void write_file(const std::filesystem::path& path, std::string_view contents);

inline std::span<const std::byte> bytes_of(std::string_view contents) { return std::as_bytes(std::span(contents)); }

struct NamedFile {
  /// Empty if the word was only a file.
  std::string name;
  std::string path;
};

/// Takes [NAME=]FILE apart. Both may contain '=', so the cut is the first that leaves an existing file, or else the
/// last.
NamedFile split_named_file(const std::string& word);

}  // namespace sennet::tool

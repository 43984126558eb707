// Whole files in and out. Everything else in the tool parses and writes bytes in memory.
//
// A path in a std::string is UTF-8, as in the libraries. Windows would read it in the user's code page if it became a
// std::filesystem::path by itself, so it does only through to_path(), and comes back only through to_utf8().
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace sennet::tool {

std::filesystem::path to_path(std::string_view utf8);
std::string to_utf8(const std::filesystem::path& path);

/// Reads up to `most` bytes. A Failure names the file and the cause.
std::string read_file(const std::string& path, uintmax_t most = UINTMAX_MAX);
/// Writes the bytes as they are, beside `path`, and renames, so that a failure leaves an existing file as it was.
void write_file(const std::string& path, std::string_view contents);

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

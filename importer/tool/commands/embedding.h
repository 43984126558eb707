#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>

namespace sennet::tool {

/// The file's name without its extension. Fails with a UsageError unless that is a C identifier.
std::string embedding_symbol(const std::filesystem::path& source);

/// Source code, valid as C and as C++, that defines `const void* const SYMBOL` and `const size_t SYMBOL_size`.
std::string embedding_source(const std::string& symbol, std::span<const std::byte> asset);

}  // namespace sennet::tool

// Reads through Godot, which knows res://, user:// and packs.
#pragma once

#include <sennet/status.h>

#include <string>

#include "glue/variant.h"

namespace sennet::godot {

/// A PackedByteArray. A file larger than `most_bytes` is not read, and the error names `limit`.
Result<Variant> read_file(const std::string& path, int64_t most_bytes, const char* limit);

/// Empty for an empty path.
std::string folder_of(const std::string& path);

/// Whether the relative path `location`, followed from `folder`, passes a symbolic link.
bool passes_link(const std::string& folder, const std::string& location);

}  // namespace sennet::godot

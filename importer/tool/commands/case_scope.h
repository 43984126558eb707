#pragma once

#include <filesystem>
#include <string>

namespace sennet::tool {

/// Why a case folder cannot be judged, or nothing if it can. The scope is numeric tensors in and out, and inference
/// operators of the default domain. This looks only at the file, so that a refusal by the importer is never a skip.
std::string reason_to_skip(const std::filesystem::path& folder, const std::string& model_file);

}  // namespace sennet::tool

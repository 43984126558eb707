#include "onnx/weight_files.h"

#include <algorithm>

#include "platform/file.h"

namespace sennet::importer {
namespace {

/// Each stays mapped until the import ends, and a process can hold only so many mappings.
constexpr size_t kMostWeightFiles = 10'000;

/// Judges the name alone, and by the rules of all platforms, so that a model is refused on all or on none.
bool stays_in_folder(std::string location) {
  std::replace(location.begin(), location.end(), '\\', '/');
  if (location.empty() || location[0] == '/') return false;
  // A colon names a drive on Windows, and the system would end the name at a zero.
  if (location.find_first_of(std::string_view(":\0", 2)) != std::string::npos) return false;
  return ("/" + location + "/").find("/../") == std::string::npos;
}

}  // namespace

Result<Bytes> WeightFileCache::get(const std::string& location) {
  if (const auto found = opened_.find(location); found != opened_.end()) return found->second;
  if (!stays_in_folder(location)) {
    return error(ErrorCode::invalid_model, "its weight file '{}' lies outside the model's folder", location);
  }
  if (opened_.size() == kMostWeightFiles) {
    return error(ErrorCode::unsupported, "the model has more than {} weight files; export it with one",
                 kMostWeightFiles);
  }

  const Result<Bytes> contents = session_.options.external_data.read ? ask_host(location) : map_from_folder(location);
  if (!contents) return contents;
  if (contents->size() > session_.options.limits.max_file_bytes) {
    return error(ErrorCode::limit_exceeded, "its weight file '{}' is past the max_file_bytes limit", location);
  }
  opened_.emplace(location, *contents);
  return contents;
}

Result<Bytes> WeightFileCache::ask_host(const std::string& location) const {
  const ExternalData& host = session_.options.external_data;
  Bytes contents;
  if (!host.read(host.user, location.c_str(), &contents)) {
    return error(ErrorCode::io, "its weight file '{}' was not supplied", location);
  }
  return contents;
}

Result<Bytes> WeightFileCache::map_from_folder(const std::string& location) {
  if (!folder_) {
    return error(ErrorCode::io,
                 "its data lies in the weight file '{}'; import from a path, or set ImportOptions::external_data",
                 location);
  }

  Bytes contents;
  const char* reason = session_.options.follow_links
                           ? platform::map_file((folder_ + ("/" + location)).c_str(), &contents)
                           : platform::map_file_within(folder_, location.c_str(), &contents);
  if (!reason) {
    session_.keep_mapped(contents);
    return contents;
  }
  if (std::string_view(reason) == platform::kLeadsOutOfFolder) {
    return error(ErrorCode::io,
                 "a link leads its weight file '{}' out of the model's folder; if you trust the folder, allow that "
                 "with --follow-links or ImportOptions::follow_links",
                 location);
  }
  return error(ErrorCode::io, "cannot read its weight file '{}', which belongs beside the model: {}", location, reason);
}

}  // namespace sennet::importer

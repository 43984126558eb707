#include "source/files.h"

#include <algorithm>

namespace sennet::godot {

Result<Variant> read_file(const std::string& path, int64_t most_bytes, const char* limit) {
  constexpr int kRead = 1;  // FileAccess.READ
  const Variant file = Variant::singleton("ClassDB").call("class_call_static", {"FileAccess", "open", path, kRead});
  if (!file.object()) return Status(ErrorCode::io, "there is no such file, or it cannot be opened");
  const auto length = file.call("get_length").as<int64_t>();
  if (length > most_bytes) {
    return Status(ErrorCode::limit_exceeded,
                  "its " + std::to_string(length) + " bytes are more than " + limit + " allows");
  }
  const Variant bytes = file.call("get_buffer", {length});
  if (bytes.size() != length) return Status(ErrorCode::io, "the file cannot be read to its end");
  return bytes;
}

std::string folder_of(const std::string& path) {
  const auto folder = Variant(path).call("get_base_dir").as<std::string>();
  return folder.empty() && !path.empty() ? "res://" : folder;  // Where FileAccess looks for a bare name.
}

bool passes_link(const std::string& folder, const std::string& location) {
  const Variant directory = Variant::singleton("ClassDB").call("class_call_static", {"DirAccess", "open", folder});
  if (!directory.object()) return true;  // Nothing shows that it does not.
  for (size_t end = 0; end < location.size();) {
    end = std::min(location.find_first_of("/\\", end + 1), location.size());
    if (directory.call("is_link", {location.substr(0, end)}).as<bool>()) return true;
  }
  return false;
}

}  // namespace sennet::godot

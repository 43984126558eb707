#include "asset/asset.h"

#include "core/message.h"

namespace sennet::runtime {

int Asset::find_port(std::span<const PortRecord> ports, std::string_view name) const {
  int without_suffix = -1;
  for (size_t i = 0; i < ports.size(); ++i) {
    const std::string_view own = text(ports[i].name);
    if (own == name) return static_cast<int>(i);
    if (own.size() == name.size() + 2 && own.starts_with(name) && own.ends_with(":0"))
      without_suffix = static_cast<int>(i);
  }
  return without_suffix;
}

Status Asset::blame(size_t layer_index, const Status& status) const {
  constexpr size_t kLongestName = 160;
  const LayerRecord& record = layers()[layer_index];
  const std::string_view name = text(record.name);
  return error(status.code(), "{} layer '{}': {}", layer_name(static_cast<LayerType>(record.type)),
               std::string_view(name.data(), std::min(name.size(), kLongestName)), status.message());
}

}  // namespace sennet::runtime

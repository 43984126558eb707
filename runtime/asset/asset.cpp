#include "asset/asset.h"

#include "core/message.h"
#include "core/names.h"

// The questions about an asset that take more than one look into a table.
namespace sennet::runtime {

bool fits_port(const Asset& asset, const PortRecord& port, const Shape& shape) {
  // Beside a size of 0, a huge one still gives a valid count.
  const auto is_too_large = [](int64_t size) { return size > kMaxSize; };
  if (shape.count() < 0 || std::any_of(shape.begin(), shape.end(), is_too_large)) return false;
  if (!port.has_shape) return true;

  const auto declared = asset.entries<int64_t>(kNumbers, port.shape);
  return std::equal(declared.begin(), declared.end(), shape.begin(), shape.end(),
                    [](int64_t wanted, int64_t size) { return wanted == kDynamic || wanted == size; });
}

TensorView Asset::input_default(size_t input) const {
  const auto records = table<InputDefaultRecord>(kInputDefaults);
  const auto found = std::partition_point(records.begin(), records.end(),
                                          [&](const InputDefaultRecord& record) { return record.input < input; });
  if (found == records.end() || found->input != input) return {};
  return constant(found->value);
}

int Asset::find_port(std::span<const PortRecord> ports, std::string_view name) const {
  return find_named(static_cast<int>(ports.size()), name, [&](int index) { return text(ports[index].name); });
}

Status Asset::blame(size_t layer_index, const Status& status) const {
  // In bytes. A fused layer bears the names of all its nodes, which must leave the message room for the reason.
  constexpr size_t kLongestName = 160;
  const LayerRecord& record = layers()[layer_index];
  const std::string_view name = text(record.name);
  return error(status.code(), "{} layer '{}': {}", layer_name(static_cast<LayerType>(record.type)),
               std::string_view(name.data(), std::min(name.size(), kLongestName)), status.message());
}

}  // namespace sennet::runtime

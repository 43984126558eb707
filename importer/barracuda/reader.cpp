#include <cstring>

#include "barracuda/nn_model.h"

// The file is a row of little-endian numbers, lists and texts, with no tags and no alignment but that of the weights.
namespace sennet::importer {
namespace {

constexpr int64_t kFirstVersionWithMetadata = 18;
constexpr int64_t kFirstVersionWithWeightType = 20;
/// With a weight type, 1 to this many bytes lead to the next multiple of it.
constexpr size_t kWeightAlignment = 16;
/// What the stages keep of a list's entry, in times its own size.
constexpr uint64_t kCopiesOfEntry = 4;

/// Past the end, or past a limit, it gives zeros and empty lists.
class NnCursor {
 public:
  NnCursor(std::span<const std::byte> contents, Session& session) : contents_(contents), session_(session) {}

  bool is_sound() const { return is_sound_; }
  size_t position() const { return at_; }

  /// Null if there are not so many bytes.
  const std::byte* take(uint64_t size) {
    is_sound_ &= size <= contents_.size() - at_;
    if (!is_sound_) return nullptr;
    at_ += static_cast<size_t>(size);
    return contents_.data() + at_ - size;
  }

  template <class T = int32_t>
  T number() {
    T value = 0;
    if (const std::byte* bytes = take(sizeof value)) std::memcpy(&value, bytes, sizeof value);
    return value;
  }

  /// Of a list whose entries take `entry_bytes` of memory each, and at least 4 bytes of the file.
  size_t count(size_t entry_bytes) {
    const auto entries = number<uint32_t>();
    is_sound_ = is_sound_ && entries <= (contents_.size() - at_) / sizeof(int32_t) &&
                session_.hold(entries * kCopiesOfEntry * entry_bytes);
    return is_sound_ ? entries : 0;
  }

  NnNumbers numbers() {
    NnNumbers list(count(sizeof(int64_t)));
    for (int64_t& entry : list) entry = number();
    return list;
  }

  /// UTF-8, with its length in characters.
  std::string_view text() {
    const auto continues = [this] { return at_ < contents_.size() && (contents_[at_] >> 6) == std::byte{0b10}; };
    auto characters = number<uint32_t>();
    const size_t start = at_;
    for (; characters > 0 && is_sound_; --characters) {
      // The count of a character's bytes is that of its first byte's leading ones.
      const auto first = number<uint8_t>();
      for (int bit = 6; first >= 0xc0 && bit > 3 && (first >> bit & 1) && continues(); --bit) ++at_;
    }
    is_sound_ = is_sound_ && session_.hold(kCopiesOfEntry * (at_ - start));
    return {reinterpret_cast<const char*>(contents_.data()) + start, is_sound_ ? at_ - start : 0};
  }

  std::vector<std::string_view> texts() {
    std::vector<std::string_view> list(count(sizeof(std::string)));
    for (std::string_view& entry : list) entry = text();
    return list;
  }

 private:
  std::span<const std::byte> contents_;
  Session& session_;
  size_t at_ = 0;
  bool is_sound_ = true;
};

NnLayer read_nn_layer(NnCursor& file) {
  // A braced list is evaluated in order.
  NnLayer layer = {.name = file.text(), .type = file.number(), .activation = file.number()};
  // These two lists, the third below and a number in each tensor mean nothing.
  file.numbers();
  file.numbers();
  for (NnNumbers* list : {&layer.pad, &layer.stride, &layer.pool}) *list = file.numbers();
  layer.axis = file.number();
  layer.alpha = file.number<float>();
  layer.beta = file.number<float>();
  file.numbers();
  layer.inputs = file.texts();
  layer.tensors.resize(file.count(sizeof(NnLayer)));
  for (NnTensor& tensor : layer.tensors) {
    tensor = {.name = file.text(), .shape = file.numbers(), .offset = file.number<int64_t>()};
    file.number();
    tensor.length = file.number<uint32_t>();
  }
  return layer;
}

void read_nn_layers(NnCursor& file, Session& session, NnModel& model) {
  const size_t count = file.count(sizeof(NnLayer));
  const int64_t most = session.options.limits.max_nodes;
  if (static_cast<int64_t>(count) > most) {
    session.report(error(ErrorCode::limit_exceeded, "its {} layers are past the max_nodes limit of {}", count, most));
  }
  for (size_t i = 0; i < count && file.is_sound() && !session.failed(); ++i) {
    NnLayer layer = read_nn_layer(file);
    if (layer.type != NnLayer::kConstant || layer.tensors.size() < 2) {
      model.layers.push_back(std::move(layer));
      continue;
    }
    for (const NnTensor& tensor : layer.tensors) {
      model.layers.push_back({.name = tensor.name, .type = NnLayer::kConstant, .tensors = {tensor}});
    }
  }
}

/// Returns whether all tensors lie among them.
bool read_nn_weights(NnCursor& file, NnModel& model) {
  if (model.version >= kFirstVersionWithWeightType) {
    const int32_t type = file.number();
    if (type != 0 && type != 1) return false;
    model.weight_type = type == 0 ? DataType::float32 : DataType::float16;
    file.take(kWeightAlignment - file.position() % kWeightAlignment);
  }
  int64_t total = 0;
  int64_t end = 0;
  for (const NnLayer& layer : model.layers) {
    for (const NnTensor& tensor : layer.tensors) {
      // The bound keeps the sums from overflowing, and no file is that long.
      constexpr int64_t kFarBeyond = int64_t{1} << 48;
      if (tensor.offset < 0 || tensor.offset > kFarBeyond || total > kFarBeyond) return false;
      total += tensor.length;
      end = std::max(end, tensor.offset + tensor.length);
    }
  }
  model.weights = file.take(static_cast<uint64_t>(total * element_size(model.weight_type)));
  return model.weights && end <= total;
}

/// What follows the weights. Old files have none of it, and Barracuda takes as much as there is.
void read_nn_notes(NnCursor& file, Session& session, NnModel& model) {
  const auto add = [&](std::string_view key, std::string_view value) {
    if (file.is_sound()) model.metadata.emplace_back(key, value);
  };
  for (const char* key : {"barracuda.source", "barracuda.source_version", "onnx.producer"}) add(key, file.text());
  for (size_t left = file.count(sizeof(std::string)); left > 0; --left) {
    const std::string_view layer = file.text();
    const std::string_view warning = file.text();
    if (file.is_sound()) session.warn(format("node '{}': Barracuda warned: {}", layer, warning));
  }
  if (model.version < kFirstVersionWithMetadata) return;
  for (size_t left = file.count(sizeof(std::string)); left > 0; --left) {
    const std::string_view key = file.text();
    add(key, file.text());
  }
}

}  // namespace

bool is_nn_file(std::span<const std::byte> contents) {
  // Barracuda's last release wrote version 20. Protobuf has no field 0, which the second byte would start.
  constexpr int64_t kHighestVersion = 31;
  int64_t version = 0;
  if (contents.size() >= sizeof version) std::memcpy(&version, contents.data(), sizeof version);
  return version > 0 && version <= kHighestVersion;
}

std::optional<NnModel> read_nn(std::span<const std::byte> contents, Session& session) {
  NnCursor file(contents, session);
  NnModel model = {.version = file.number<int64_t>()};
  if (const uint64_t most = session.options.limits.max_file_bytes; contents.size() > most) {
    session.report(error(ErrorCode::limit_exceeded, "its {} bytes are past the max_file_bytes limit of {}",
                         contents.size(), most));
  } else if (model.version != 16 && model.version != 18 && model.version != 20) {
    session.report(error(ErrorCode::unsupported, "found a Barracuda .nn file of version {}, expected 16, 18 or 20",
                         model.version));
  }
  if (session.failed()) return std::nullopt;

  model.inputs.resize(file.count(sizeof(NnInput)));
  for (NnInput& input : model.inputs) input = {.name = file.text(), .shape = file.numbers()};
  model.outputs = file.texts();
  model.memories.resize(file.count(sizeof(NnInput)));
  for (NnInput& memory : model.memories) {
    memory.shape = file.numbers();
    memory.name = file.text();
    memory.next = file.text();
  }
  read_nn_layers(file, session, model);
  if (!session.failed() && !read_nn_weights(file, model)) {
    session.report({ErrorCode::invalid_model, "found a truncated or damaged Barracuda .nn file; copy it again"});
  }
  if (!session.failed()) read_nn_notes(file, session, model);
  if (session.failed()) return std::nullopt;
  model.metadata.emplace_back("barracuda.version", format("{}", model.version));
  model.metadata.emplace_back("onnx.nodes", format("{}", model.layers.size()));
  return model;
}

}  // namespace sennet::importer

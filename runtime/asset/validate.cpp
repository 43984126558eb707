#include "asset/foreign_file.h"
#include "asset/validation.h"
#include "core/message.h"

// The gate between a file, which may be damaged or hostile, and a runtime that follows every range and id unchecked.
// Each step reads only what the steps before it have passed: the header, the values, the tables that refer to values,
// and then the layers. Nothing allocates, no weight is read, and the work is bounded by the size of the tables.
namespace sennet::runtime {
namespace {

/// In bytes, for the asset and each table and constant in it: that of the widest field or element.
constexpr size_t kLeastAlignment = sizeof(uint64_t);
/// Of the asset's first byte, and all that an APK gives its files. Every target loads an 8-byte number from there.
constexpr size_t kLeastStartAlignment = 4;

/// How many times over the names may use the text table. Without a bound, a small asset could hold so many long names
/// that a host which reads them all would hang.
constexpr uint64_t kMostTextSharing = 16;

bool header_is_sound(const Header& header) {
  if (header.version == 0 || header.size < sizeof header) return false;
  for (const Header::Section& section : header.tables) {
    if (section.offset % kLeastAlignment != 0 || section.offset > header.size) return false;
    if (section.bytes > header.size - section.offset) return false;
  }
  return true;
}

Status validate_header(std::span<const std::byte> bytes) {
  if (!Model::is_asset(bytes)) {
    if (Status status = diagnose_foreign_file(bytes, "a Sennet asset"); !status) return status;
    return error(ErrorCode::invalid_model, "this is not a Sennet asset; import an .onnx file to make one");
  }
  if (reinterpret_cast<uintptr_t>(bytes.data()) % kLeastStartAlignment != 0) {
    return error(ErrorCode::invalid_argument, "the asset is not aligned to 4 bytes; align it, or use Model::copy");
  }
  if (bytes.size() < sizeof(Header)) {
    return error(ErrorCode::invalid_model,
                 "the asset is truncated: it ends inside its header; copy or download it again");
  }

  const Header& header = Asset(bytes).header();
  if (header.version > kFormatVersion) {
    return error(
        ErrorCode::unsupported,
        "the asset has format {}, but this Sennet reads up to format {}; update Sennet, or import the model again",
        header.version, kFormatVersion);
  }
  if (header.size > bytes.size()) {
    return error(ErrorCode::invalid_model,
                 "the asset is truncated: found {} bytes, expected {}; copy or download it again", bytes.size(),
                 header.size);
  }
  if (!header_is_sound(header)) return damaged_asset("header");
  return {};
}

bool is_index(int32_t index, size_t count) { return index >= 0 && static_cast<size_t>(index) < count; }

/// Checks the tables of an asset whose header is sound.
class TableValidator {
 public:
  explicit TableValidator(const Asset& asset) : asset_(asset), bounds_(asset) {}

  Status run() {
    if (!values_are_sound()) return damaged_asset("value table");
    if (!ports_are_sound()) return damaged_asset("input or output");
    if (!defaults_are_sound()) return damaged_asset("default of an input");
    if (!states_are_sound() || !growth_is_sound()) return damaged_asset("state");
    if (!metadata_is_sound()) return damaged_asset("metadata");

    int open_blocks = 0;
    if (Status status = validate_layers(asset_, bounds_, open_blocks); !status) return status;
    if (bounds_.text_bytes() / kMostTextSharing > asset_.table<char>(kText).size()) return damaged_asset("text table");
    if (open_blocks != 0) return damaged_asset("nesting of branches and loops");
    return {};
  }

 private:
  bool shape_is_sound(Range range, int64_t least_size) const {
    if (range.count > kMaxRank || !bounds_.holds<int64_t>(kNumbers, range)) return false;
    for (const int64_t size : asset_.entries<int64_t>(kNumbers, range)) {
      if (!in_range(size, least_size, kMaxSize)) return false;
    }
    return true;
  }

  bool value_is_sound(const ValueRecord& value) const {
    const auto type = static_cast<DataType>(value.type);
    if (value.kind > ValueRecord::cache || type_bits(type) == 0) return false;
    if (value.kind != ValueRecord::constant) return true;

    if (!shape_is_sound(value.shape, 0)) return false;
    const int64_t count = asset_.shape(value.shape).count();
    const size_t room = asset_.table<std::byte>(kWeights).size();
    if (count < 0 || value.offset % kLeastAlignment != 0 || value.offset > room) return false;
    return byte_size(type, count) <= room - value.offset;
  }

  bool values_are_sound() const {
    const std::span<const ValueRecord> values = asset_.values();
    // The API counts in int.
    if (values.empty() || values.size() > INT32_MAX || asset_.layers().size() > INT32_MAX) return false;
    if (asset_.type(kAbsent) != DataType::undefined || values[kAbsent].kind != ValueRecord::computed) return false;
    for (const ValueRecord& value : values.subspan(1)) {
      if (!value_is_sound(value)) return false;
    }
    return true;
  }

  bool port_is_sound(const PortRecord& port) {
    if (!bounds_.holds_text(port.name) || !bounds_.holds_value(port.value)) return false;
    if (port.layout > static_cast<int>(Layout::channels_last) || !shape_is_sound(port.shape, kDynamic)) return false;
    for (const Range name : port.size_names) {
      if (!bounds_.holds_text(name)) return false;
    }
    return true;
  }

  bool is_input(ValueId value) const {
    return bounds_.holds_value(value, ValueRecord::input) || bounds_.holds_value(value, ValueRecord::cache);
  }

  bool ports_are_sound() {
    // Rising ids show without a table that no two inputs share a value.
    ValueId last_input = kAbsent;
    for (const PortRecord& input : asset_.inputs()) {
      if (!port_is_sound(input) || !is_input(input.value)) return false;
      if (input.value <= last_input) return false;
      last_input = input.value;
    }
    // An output that is an input has a layer that copies it, so that no output lies in an input's memory.
    for (const PortRecord& output : asset_.outputs()) {
      if (!port_is_sound(output) || is_input(output.value)) return false;
    }
    return true;
  }

  bool defaults_are_sound() const {
    constexpr uint32_t kFirstVersionWithDefaults = 2;
    const auto records = asset_.table<InputDefaultRecord>(kInputDefaults);
    if (asset_.header().version < kFirstVersionWithDefaults) return records.empty();

    // Asset::input_default searches by halves, so they must be in order.
    size_t next_input = 0;
    for (const InputDefaultRecord& record : records) {
      if (record.input < next_input || record.input >= asset_.inputs().size()) return false;
      if (!bounds_.holds_value(record.value, ValueRecord::constant)) return false;
      const PortRecord& port = asset_.inputs()[record.input];
      const TensorView tensor = asset_.constant(record.value);
      if (tensor.type != asset_.type(port.value) || !fits_port(asset_, port, tensor.shape)) return false;
      next_input = record.input + size_t{1};
    }
    return true;
  }

  bool state_is_sound(const StateRecord& state) const {
    const std::span<const PortRecord> inputs = asset_.inputs();
    const std::span<const PortRecord> outputs = asset_.outputs();
    if (!is_index(state.input, inputs.size()) || !is_index(state.output, outputs.size())) return false;
    if (asset_.is_cache(state.input)) return false;

    // A worker makes the first state from the declared shape, and moves its rows as whole bytes.
    const PortRecord& input = inputs[state.input];
    const DataType type = asset_.type(input.value);
    if (!input.has_shape || type != asset_.type(outputs[state.output].value) || type_bits(type) < 8) return false;

    if (state.batch_axis != -1 && !is_index(state.batch_axis, input.shape.count)) return false;
    if (state.leader == -1) return true;
    return state.batch_axis >= 0 && is_index(state.leader, inputs.size()) && is_index(state.leader_axis, kMaxRank);
  }

  bool states_are_sound() const {
    const std::span<const StateRecord> states = asset_.states();
    if (states.size() > kMaxStates) return false;
    for (size_t i = 0; i < states.size(); ++i) {
      if (!state_is_sound(states[i])) return false;
      for (const StateRecord& earlier : states.first(i)) {
        if (earlier.input == states[i].input) return false;
      }
    }
    return true;
  }

  bool growth_is_sound() const {
    const GrowthRecord* growth = asset_.growth();
    const std::span<const PortRecord> inputs = asset_.inputs();
    size_t caches = 0;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!asset_.is_cache(i)) continue;
      // A worker gives the free size its capacity, and moves entries as whole bytes.
      const Shape shape = asset_.shape(inputs[i].shape);
      if (!inputs[i].has_shape || std::count(shape.begin(), shape.end(), kDynamic) != 1) return false;
      if (std::count(shape.begin(), shape.end(), 0) != 0 || type_bits(asset_.type(inputs[i].value)) < 8) return false;
      ++caches;
    }
    if (!growth) return caches == 0;
    if (caches > kMaxStates || !is_index(growth->length_state, asset_.states().size())) return false;
    const PortRecord& length = inputs[asset_.states()[growth->length_state].input];
    return length.shape.count == 0 && asset_.type(length.value) == DataType::int64 && growth->most_length > 0 &&
           is_index(growth->token_input, inputs.size()) && is_index(growth->token_axis, kMaxRank);
  }

  bool metadata_is_sound() {
    for (const NamedConstantRecord& constant : asset_.table<NamedConstantRecord>(kNamedConstants)) {
      if (!bounds_.holds_text(constant.name)) return false;
      if (!bounds_.holds_value(constant.value, ValueRecord::constant)) return false;
    }
    for (const MetadataRecord& entry : asset_.table<MetadataRecord>(kMetadata)) {
      if (!bounds_.holds_text(entry.key) || !bounds_.holds_text(entry.value)) return false;
    }
    for (const Range warning : asset_.table<Range>(kWarnings)) {
      if (!bounds_.holds_text(warning)) return false;
    }
    return true;
  }

  const Asset& asset_;
  AssetBounds bounds_;
};

}  // namespace

Status damaged_asset(const char* part) {
  return error(ErrorCode::invalid_model, "the asset is damaged: bad {}; copy or import it again", part);
}

Status validate_asset(std::span<const std::byte> bytes) {
  if (Status status = validate_header(bytes); !status) return status;
  const Asset asset(bytes);
  return TableValidator(asset).run();
}

}  // namespace sennet::runtime

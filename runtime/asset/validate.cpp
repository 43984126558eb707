#include "asset/asset.h"
#include "asset/foreign_file.h"
#include "core/message.h"
#include "layers/params.h"

namespace sennet::runtime {
namespace {

Status damaged(const char* part) {
  return error(ErrorCode::invalid_model, "the asset is damaged: bad {}; copy or import it again", part);
}

Status validate_header(std::span<const std::byte> bytes) {
  if (!Model::is_asset(bytes)) {
    if (Status status = diagnose_foreign_file(bytes, "a Sennet asset"); !status) return status;
    return error(ErrorCode::invalid_model, "this is not a Sennet asset; import an .onnx file to make one");
  }
  if (reinterpret_cast<uintptr_t>(bytes.data()) % alignof(uint64_t) != 0) {
    return error(ErrorCode::invalid_argument, "the asset is not aligned to 8 bytes; align it, or use Model::copy");
  }
  if (bytes.size() < sizeof(Header))
    return error(ErrorCode::invalid_model,
                 "the asset is truncated: it ends inside its header; copy or download it again");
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
  const auto fits = [&](const Header::Section& s) {
    return s.offset % 8 == 0 && s.offset <= header.size && s.bytes <= header.size - s.offset;
  };
  const bool sound = header.version > 0 && header.size >= sizeof header &&
                     std::all_of(header.tables, header.tables + kTableCapacity, fits);
  return sound ? Status() : damaged("header");
}

class Validator {
 public:
  explicit Validator(const Asset& asset) : a_(asset) {}

  Status run() {
    const auto all = [](auto records, auto is_sound) { return std::all_of(records.begin(), records.end(), is_sound); };
    if (a_.values().empty() || a_.values().size() > INT32_MAX || a_.layers().size() > INT32_MAX ||
        a_.values()[0].type != 0 || a_.values()[0].kind != ValueRecord::computed ||
        !all(a_.values().subspan(1), [&](const ValueRecord& v) { return value_is_sound(v); })) {
      return damaged("value table");
    }
    ValueId last_input = kAbsent;
    const auto input_is_sound = [&](const PortRecord& p) {
      return port_is_sound(p) && is(p.value, ValueRecord::input) && std::exchange(last_input, p.value) < p.value;
    };
    // An output that is an input has a layer that copies it, so that no output lies in an input's memory.
    const auto output_is_sound = [&](const PortRecord& p) {
      return port_is_sound(p) && !is(p.value, ValueRecord::input);
    };
    if (!all(a_.inputs(), input_is_sound) || !all(a_.outputs(), output_is_sound)) return damaged("input or output");
    if (!defaults_are_sound()) return damaged("default of an input");
    if (a_.states().size() > kMaxStates || !all(a_.states(), [&](const StateRecord& s) { return state_is_sound(s); }))
      return damaged("state");
    if (!all(a_.table<NamedConstantRecord>(kNamedConstants),
             [&](const auto& c) { return is_text(c.name) && is(c.value, ValueRecord::constant); }) ||
        !all(a_.table<MetadataRecord>(kMetadata), [&](const auto& m) { return is_text(m.key) && is_text(m.value); }) ||
        !all(a_.table<Range>(kWarnings), [&](Range text) { return is_text(text); })) {
      return damaged("metadata");
    }
    for (size_t i = 0; i < a_.layers().size(); ++i) {
      if (Status status = validate_layer(i); !status) return status;
    }
    // Names may share their text, but not so often that reading them all would take longer than the asset is large.
    constexpr uint64_t kMostSharing = 16;
    if (text_bytes_ / kMostSharing > a_.table<char>(kText).size()) return damaged("text table");
    return depth_ == 0 ? Status() : damaged("nesting of branches and loops");
  }

 private:
  template <class Record>
  bool fits(Table table, Range range) const {
    return uint64_t{range.first} + range.count <= a_.table<Record>(table).size();
  }
  bool is_text(Range range) {
    text_bytes_ += range.count;
    const auto text = a_.table<char>(kText);
    return uint64_t{range.first} + range.count < text.size() && text[range.first + range.count] == '\0';
  }
  bool is_shape(Range range, int64_t least_size) const {
    if (range.count > kMaxRank || !fits<int64_t>(kNumbers, range)) return false;
    const auto sizes = a_.entries<int64_t>(kNumbers, range);
    return std::all_of(sizes.begin(), sizes.end(), [&](int64_t size) { return in_range(size, least_size, kMaxSize); });
  }
  bool exists(ValueId value) const { return value != kAbsent && value < a_.values().size(); }
  bool is(ValueId value, ValueRecord::Kind kind) const { return exists(value) && a_.values()[value].kind == kind; }

  bool value_is_sound(const ValueRecord& v) const {
    const auto type = static_cast<DataType>(v.type);
    if (v.kind > ValueRecord::variable || type_bits(type) == 0) return false;
    if (v.kind != ValueRecord::constant) return true;
    if (!is_shape(v.shape, 0)) return false;
    const int64_t count = a_.shape(v.shape).count();
    const size_t room = a_.table<std::byte>(kWeights).size();
    return count >= 0 && v.offset % 8 == 0 && v.offset <= room && byte_size(type, count) <= room - v.offset;
  }

  bool port_is_sound(const PortRecord& p) {
    return is_text(p.name) && exists(p.value) && p.layout <= static_cast<int>(Layout::channels_last) &&
           is_shape(p.shape, kDynamic) &&
           std::all_of(p.size_names, p.size_names + kMaxRank, [&](Range name) { return is_text(name); });
  }

  bool defaults_are_sound() const {
    const auto records = a_.table<InputDefaultRecord>(kInputDefaults);
    if (a_.header().version < 2) return records.empty();
    size_t next_input = 0;
    for (const InputDefaultRecord& record : records) {
      if (record.input < next_input || record.input >= a_.inputs().size()) return false;
      if (!is(record.value, ValueRecord::constant)) return false;
      const PortRecord& port = a_.inputs()[record.input];
      const TensorView tensor = a_.constant(record.value);
      if (tensor.type != a_.type(port.value) || !fits_port(a_, port, tensor.shape)) return false;
      next_input = record.input + size_t{1};
    }
    return true;
  }

  bool state_is_sound(const StateRecord& s) const {
    const auto below = [](int32_t index, size_t count) { return index >= 0 && static_cast<size_t>(index) < count; };
    if (!below(s.input, a_.inputs().size()) || !below(s.output, a_.outputs().size())) return false;
    if (std::any_of(a_.states().data(), &s, [&](const StateRecord& other) { return other.input == s.input; }))
      return false;
    const PortRecord& input = a_.inputs()[s.input];
    const DataType type = a_.type(input.value);
    return input.has_shape && type == a_.type(a_.outputs()[s.output].value) && type_bits(type) >= 8 &&
           (s.batch_axis == -1 || below(s.batch_axis, input.shape.count)) &&
           (s.leader == -1 ||
            (s.batch_axis >= 0 && below(s.leader, a_.inputs().size()) && below(s.leader_axis, kMaxRank)));
  }

  /// Computed values get rising ids, which shows without a table that each is written once.
  bool ids_are_sound(const Layer& layer) {
    const auto can_read = [&](ValueId v) {
      return v == kAbsent || (exists(v) && (!is(v, ValueRecord::computed) || v <= last_written_));
    };
    const auto can_write = [&](ValueId v) {
      if (definition(layer.type).has(kAssigns))
        return is(v, ValueRecord::variable) && std::count(layer.inputs.begin(), layer.inputs.end(), v) == 0;
      return v == kAbsent || (is(v, ValueRecord::computed) && std::exchange(last_written_, v) < v);
    };
    return std::all_of(layer.inputs.begin(), layer.inputs.end(), can_read) &&
           std::all_of(layer.outputs.begin(), layer.outputs.end(), can_write);
  }

  bool nests(LayerType type) {
    const auto close = [&](LayerType opener) { return depth_ > 0 && open_[--depth_] == opener; };
    if (type == LayerType::EndIf) return close(LayerType::Else);
    if (type == LayerType::EndLoop) return close(LayerType::Loop);
    if (type == LayerType::Else && !close(LayerType::If)) return false;
    if (!definition(type).has(kControl)) return true;
    if (depth_ == kMaxNesting) return false;
    open_[depth_++] = type;
    return true;
  }

  Status validate_layer(size_t index) {
    const LayerRecord& r = a_.layers()[index];
    if (r.type >= static_cast<int>(LayerType::count)) {
      return error(ErrorCode::unsupported, "the asset has a layer of type {}, which only a newer Sennet knows", r.type);
    }
    // Ranges follow each other, so that the work on an asset is bounded by its size.
    if (!is_text(r.name) || !fits<ValueId>(kIds, r.inputs) || !fits<ValueId>(kIds, r.outputs) ||
        !fits<int64_t>(kNumbers, r.params) || !fits<Instruction>(kInstructions, r.program) ||
        r.inputs.first < std::exchange(next_id_, r.inputs.first + r.inputs.count)) {
      return damaged("layer table");
    }
    const Layer layer = a_.layer(index);
    if (r.outputs.count > kMaxOperands || !ids_are_sound(layer) || !nests(layer.type))
      return a_.blame(index, damaged("order of layers"));
    const TypeLookup types = {[](const void* asset, ValueId v) { return static_cast<const Asset*>(asset)->type(v); },
                              &a_};
    if (const Status status = check_layer(layer, types); !status) return a_.blame(index, status);
    for (size_t i = 0; i < layer.outputs.size(); ++i) {
      if (layer.has_output(i) && output_type(layer, i, types) != a_.type(layer.outputs[i]))
        return a_.blame(index, damaged("output type"));
    }
    const int64_t constants =
        layer.type == LayerType::Custom ? 1 + layer.as<CustomParams>().attribute_count : layer.type == LayerType::Fail;
    for (int64_t i = 0; i < constants; ++i) {
      if (!is(layer.inputs[i], ValueRecord::constant)) return a_.blame(index, damaged("attribute"));
    }
    return {};
  }

  const Asset& a_;
  ValueId last_written_ = kAbsent;
  uint32_t next_id_ = 0;
  uint64_t text_bytes_ = 0;
  LayerType open_[kMaxNesting] = {};
  int depth_ = 0;
};

}  // namespace

Status validate_asset(std::span<const std::byte> bytes) {
  if (Status status = validate_header(bytes); !status) return status;
  const Asset asset(bytes);
  return Validator(asset).run();
}

}  // namespace sennet::runtime

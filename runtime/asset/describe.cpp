#include "asset/asset.h"

// What a Model tells about itself. Each answer is read from the asset when it is asked for, and points into it. An
// index comes from the host, so one that is out of range gives an empty description.
namespace sennet {

using namespace runtime;

namespace {

template <class Record>
int count_of(std::span<const std::byte> bytes, Table table) {
  return static_cast<int>(Asset(bytes).table<Record>(table).size());
}

/// Null if the index is out of range.
template <class Record>
const Record* record_at(const Asset& asset, Table table, int index) {
  const std::span<const Record> records = asset.table<Record>(table);
  if (index < 0 || static_cast<size_t>(index) >= records.size()) return nullptr;
  return &records[index];
}

/// `ports` is kInputs or kOutputs.
TensorInfo describe_port(const Asset& asset, Table ports, int index) {
  const auto* port = record_at<PortRecord>(asset, ports, index);
  if (!port) return {};
  TensorInfo info = {.name = asset.text(port->name),
                     .type = asset.type(port->value),
                     .has_shape = port->has_shape != 0,
                     .shape = asset.shape(port->shape)};
  for (int axis = 0; axis < kMaxRank; ++axis) info.size_names[axis] = asset.text(port->size_names[axis]);
  info.layout = static_cast<Layout>(port->layout);
  info.is_state = ports == kInputs && asset.is_cache(index);
  for (const StateRecord& state : asset.states()) {
    const int state_port = ports == kInputs ? state.input : state.output;
    if (state_port == index) info.is_state = true;
  }
  return info;
}

ValueId port_value(const Asset& asset, Table ports, int index) {
  const auto* port = record_at<PortRecord>(asset, ports, index);
  return port ? port->value : kAbsent;
}

/// Constants that only steer a layer, such as the sizes for a Reshape, are not weights.
size_t weight_bytes_of(const Asset& asset, const Layer& layer) {
  size_t bytes = 0;
  for (size_t i = 0; i < layer.inputs.size(); ++i) {
    const ValueId value = layer.inputs[i];
    const bool is_constant = asset.values()[value].kind == ValueRecord::constant;
    if (is_constant && !definition(layer.type).reads_value(i)) bytes += asset.constant(value).bytes();
  }
  return bytes;
}

}  // namespace

int Model::input_count() const { return count_of<PortRecord>(bytes_, kInputs); }
int Model::output_count() const { return count_of<PortRecord>(bytes_, kOutputs); }
int Model::state_count() const { return count_of<StateRecord>(bytes_, kStates); }
int Model::constant_count() const { return count_of<NamedConstantRecord>(bytes_, kNamedConstants); }
int Model::metadata_count() const { return count_of<MetadataRecord>(bytes_, kMetadata); }
int Model::warning_count() const { return count_of<Range>(bytes_, kWarnings); }
int Model::layer_count() const { return count_of<LayerRecord>(bytes_, kLayers); }
size_t Model::weight_bytes() const { return Asset(bytes_).table<std::byte>(kWeights).size(); }

TensorInfo Model::input(int index) const { return describe_port(Asset(bytes_), kInputs, index); }
TensorInfo Model::output(int index) const { return describe_port(Asset(bytes_), kOutputs, index); }
uint32_t Model::input_value(int index) const { return port_value(Asset(bytes_), kInputs, index); }
uint32_t Model::output_value(int index) const { return port_value(Asset(bytes_), kOutputs, index); }

int Model::find_input(std::string_view name) const {
  const Asset asset(bytes_);
  return asset.find_port(asset.inputs(), name);
}

int Model::find_output(std::string_view name) const {
  const Asset asset(bytes_);
  return asset.find_port(asset.outputs(), name);
}

TensorView Model::input_default(int index) const {
  if (index < 0) return {};
  return Asset(bytes_).input_default(static_cast<size_t>(index));
}

StateInfo Model::state(int index) const {
  const auto* record = record_at<StateRecord>(Asset(bytes_), kStates, index);
  if (!record) return {.input = -1, .output = -1};
  return {.input = record->input, .output = record->output, .batch_axis = record->batch_axis};
}

NamedTensor Model::constant(int index) const {
  const Asset asset(bytes_);
  const auto* record = record_at<NamedConstantRecord>(asset, kNamedConstants, index);
  if (!record) return {};
  return {.name = asset.text(record->name), .tensor = asset.constant(record->value)};
}

TensorView Model::find_constant(std::string_view name) const {
  for (int i = 0; i < constant_count(); ++i) {
    const NamedTensor entry = constant(i);
    if (entry.name == name) return entry.tensor;
  }
  return {};
}

MetadataEntry Model::metadata(int index) const {
  const Asset asset(bytes_);
  const auto* record = record_at<MetadataRecord>(asset, kMetadata, index);
  if (!record) return {};
  return {.key = asset.text(record->key), .value = asset.text(record->value)};
}

std::string_view Model::find_metadata(std::string_view key) const {
  for (int i = 0; i < metadata_count(); ++i) {
    const MetadataEntry entry = metadata(i);
    if (entry.key == key) return entry.value;
  }
  return "";
}

std::string_view Model::warning(int index) const {
  const Asset asset(bytes_);
  const auto* text = record_at<Range>(asset, kWarnings, index);
  return text ? asset.text(*text) : "";
}

LayerInfo Model::layer(int index) const {
  const Asset asset(bytes_);
  const auto* record = record_at<LayerRecord>(asset, kLayers, index);
  if (!record) return {};
  const Layer view = asset.layer(index);
  return {.type = layer_name(view.type),
          .name = asset.text(record->name),
          .weight_bytes = weight_bytes_of(asset, view),
          .shapes_only = (record->flags & LayerRecord::shapes_only) != 0,
          .inputs = view.inputs,
          .outputs = view.outputs};
}

}  // namespace sennet

#include "asset/asset.h"

// What a Model tells about itself.
namespace sennet {

using namespace runtime;

namespace {

template <class Record>
int count_of(std::span<const std::byte> bytes, Table table) {
  return static_cast<int>(Asset(bytes).table<Record>(table).size());
}

/// Null if the index is out of range.
template <class Record>
const Record* record_at(std::span<const std::byte> bytes, Table table, int index) {
  return index >= 0 && index < count_of<Record>(bytes, table) ? &Asset(bytes).table<Record>(table)[index] : nullptr;
}

TensorInfo describe_port(std::span<const std::byte> bytes, Table table, int index) {
  const Asset asset(bytes);
  const auto* port = record_at<PortRecord>(bytes, table, index);
  if (!port) return {};
  TensorInfo info = {asset.text(port->name), asset.type(port->value), port->has_shape != 0, asset.shape(port->shape)};
  for (int axis = 0; axis < kMaxRank; ++axis) info.size_names[axis] = asset.text(port->size_names[axis]);
  info.layout = static_cast<Layout>(port->layout);
  for (const StateRecord& state : asset.states())
    info.is_state |= (table == kInputs ? state.input : state.output) == index;
  return info;
}

ValueId port_value(std::span<const std::byte> bytes, Table table, int index) {
  const auto* port = record_at<PortRecord>(bytes, table, index);
  return port ? port->value : kAbsent;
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

TensorInfo Model::input(int index) const { return describe_port(bytes_, kInputs, index); }
TensorInfo Model::output(int index) const { return describe_port(bytes_, kOutputs, index); }
uint32_t Model::input_value(int index) const { return port_value(bytes_, kInputs, index); }
uint32_t Model::output_value(int index) const { return port_value(bytes_, kOutputs, index); }
int Model::find_input(std::string_view name) const { return Asset(bytes_).find_port(Asset(bytes_).inputs(), name); }
int Model::find_output(std::string_view name) const { return Asset(bytes_).find_port(Asset(bytes_).outputs(), name); }

TensorView Model::input_default(int index) const {
  return index < 0 ? TensorView() : Asset(bytes_).input_default(static_cast<size_t>(index));
}

StateInfo Model::state(int index) const {
  const auto* record = record_at<StateRecord>(bytes_, kStates, index);
  return record ? StateInfo{record->input, record->output, record->batch_axis} : StateInfo{-1, -1};
}

NamedTensor Model::constant(int index) const {
  const auto* record = record_at<NamedConstantRecord>(bytes_, kNamedConstants, index);
  return record ? NamedTensor{Asset(bytes_).text(record->name), Asset(bytes_).constant(record->value)} : NamedTensor{};
}

TensorView Model::find_constant(std::string_view name) const {
  for (int i = 0; i < constant_count(); ++i) {
    if (constant(i).name == name) return constant(i).tensor;
  }
  return {};
}

MetadataEntry Model::metadata(int index) const {
  const auto* record = record_at<MetadataRecord>(bytes_, kMetadata, index);
  return record ? MetadataEntry{Asset(bytes_).text(record->key), Asset(bytes_).text(record->value)} : MetadataEntry{};
}

std::string_view Model::find_metadata(std::string_view key) const {
  for (int i = 0; i < metadata_count(); ++i) {
    if (metadata(i).key == key) return metadata(i).value;
  }
  return "";
}

std::string_view Model::warning(int index) const {
  const auto* text = record_at<Range>(bytes_, kWarnings, index);
  return text ? Asset(bytes_).text(*text) : "";
}

LayerInfo Model::layer(int index) const {
  const auto* record = record_at<LayerRecord>(bytes_, kLayers, index);
  if (!record) return {};
  const Asset asset(bytes_);
  const Layer view = asset.layer(index);
  LayerInfo info = {
      layer_name(view.type), asset.text(record->name), 0, (record->flags & LayerRecord::shapes_only) != 0, view.inputs,
      view.outputs};
  for (size_t i = 0; i < view.inputs.size(); ++i) {
    const bool is_weight =
        asset.values()[view.inputs[i]].kind == ValueRecord::constant && !definition(view.type).reads_value(i);
    if (is_weight) info.weight_bytes += asset.constant(view.inputs[i]).bytes();
  }
  return info;
}

}  // namespace sennet

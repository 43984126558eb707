#include "tool/inspection/sections.h"

#include "tool/tensors.h"
#include "tool/text.h"

namespace sennet::tool {
namespace {

/// Of one value. Some exporters store whole configuration files.
constexpr size_t kShownMetadataBytes = 100;

template <class Row>
Section section(const char* title, int count, Row row) {
  Section result = {title};
  for (int index = 0; index < count; ++index) result.rows.push_back(row(index));
  return result;
}

std::vector<std::string> tensor_row(const TensorInfo& info) {
  return {std::string(info.name), tensor_text(info),
          info.layout == Layout::channels_last ? "channels-last" : "as exported", info.is_state ? "state" : ""};
}

std::vector<std::string> input_row(const Model& model, int index) {
  std::vector<std::string> row = tensor_row(model.input(index));
  if (const TensorView fallback = model.input_default(index)) {
    row.back() += (row.back().empty() ? "default " : ", default ") + values_text(fallback);
  }
  return row;
}

std::vector<std::string> state_row(const Model& model, const StateInfo& state) {
  return {std::string(model.output(state.output).name), "->", std::string(model.input(state.input).name),
          state.batch_axis < 0 ? "no batch axis" : "batch axis " + std::to_string(state.batch_axis)};
}

std::vector<std::string> constant_row(const NamedTensor& constant) {
  const TensorView& tensor = constant.tensor;
  return {std::string(constant.name), tensor_text(tensor.type, tensor.shape), values_text(tensor)};
}

std::vector<std::string> metadata_row(const MetadataEntry& entry) {
  std::string value(entry.value.substr(0, kShownMetadataBytes));
  if (entry.value.size() > kShownMetadataBytes) value += "...";
  return {std::string(entry.key), value};
}

}  // namespace

std::vector<Section> sections_of(const Model& model) {
  return {
      section("Inputs", model.input_count(), [&](int i) { return input_row(model, i); }),
      section("Outputs", model.output_count(), [&](int i) { return tensor_row(model.output(i)); }),
      section("State", model.state_count(), [&](int i) { return state_row(model, model.state(i)); }),
      section("Constants", model.constant_count(), [&](int i) { return constant_row(model.constant(i)); }),
      section("Metadata", model.metadata_count(), [&](int i) { return metadata_row(model.metadata(i)); }),
      section("Warnings", model.warning_count(), [&](int i) { return std::vector{std::string(model.warning(i))}; })};
}

}  // namespace sennet::tool

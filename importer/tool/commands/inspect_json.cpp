// Scripts read these keys, so they are only ever added to. docs/command-line.md lists them.
#include "tool/commands/inspect_json.h"

#include <cinttypes>
#include <cstdio>
#include <map>

#include "tool/commands/json.h"
#include "tool/tensors.h"

namespace sennet::tool {
namespace {

/// A constant output can be any size.
constexpr int64_t kMaxListedValues = 1024;

template <class Describe>
Json list_of(int count, Describe describe) {
  Json list = Json::array();
  for (int index = 0; index < count; ++index) list.push_back(describe(index));
  return list;
}

Json shape_json(const Shape& shape) { return std::vector<int64_t>(shape.begin(), shape.end()); }

Json tensor_json(const TensorInfo& info) {
  const auto size_name = [&](int axis) { return info.size_names[axis].empty() ? Json() : Json(info.size_names[axis]); };
  return {{"name", info.name},
          {"dtype", type_name(info.type)},
          {"shape", info.has_shape ? shape_json(info.shape) : Json()},
          {"size_names", info.has_shape ? list_of(info.shape.rank(), size_name) : Json()},
          {"layout", info.layout == Layout::channels_last ? "channels-last" : "as-exported"},
          {"state", info.is_state}};
}

Json state_json(const Model& model, const StateInfo& state) {
  return {{"output", model.output(state.output).name},
          {"input", model.input(state.input).name},
          {"batch_axis", state.batch_axis < 0 ? Json() : Json(state.batch_axis)}};
}

template <class T>
Json values_json(const TensorView& tensor) {
  const Tensor values = cast(tensor, data_type_of<T>());
  const std::span<const T> elements = values.view().as<T>();
  return std::vector<T>(elements.begin(), elements.end());
}

Json constant_json(const NamedTensor& constant) {
  const TensorView& tensor = constant.tensor;
  Json json = {{"name", constant.name}, {"dtype", type_name(tensor.type)}, {"shape", shape_json(tensor.shape)}};
  if (tensor.shape.count() > kMaxListedValues) return json;
  if (is_float(tensor.type)) {
    json["values"] = values_json<double>(tensor);
  } else if (tensor.type == DataType::uint64) {
    json["values"] = values_json<uint64_t>(tensor);
  } else {
    json["values"] = values_json<int64_t>(tensor);
  }
  return json;
}

Json input_json(const Model& model, int index) {
  const TensorInfo info = model.input(index);
  Json json = tensor_json(info);
  if (const TensorView fallback = model.input_default(index)) json["default"] = constant_json({info.name, fallback});
  return json;
}

Json layer_json(const LayerInfo& layer, const LayerStats& stats) {
  Json json = {{"type", layer.type}, {"name", layer.name}, {"weight_bytes", layer.weight_bytes}};
  if (stats.type != DataType::undefined) {
    json["dtype"] = type_name(stats.type);
    json["shape"] = shape_json(stats.shape);
    json["flops"] = stats.flops;
  }
  return json;
}

Json metadata_json(const Model& model) {
  // Json itself would search all keys for each one that is added.
  std::map<std::string, std::string_view> metadata;
  for (int i = 0; i < model.metadata_count(); ++i) metadata.emplace(model.metadata(i).key, model.metadata(i).value);
  return metadata;
}

/// As text, since many readers of JSON round numbers to 53 bits.
std::string hash_text(uint64_t hash) {
  char text[17];
  std::snprintf(text, sizeof text, "%016" PRIx64, hash);
  return text;
}

}  // namespace

void print_model_json(std::ostream& out, const Model& model, const Inspection& inspection) {
  Json json;
  json["inputs"] = list_of(model.input_count(), [&](int i) { return input_json(model, i); });
  json["outputs"] = list_of(model.output_count(), [&](int i) { return tensor_json(model.output(i)); });
  json["state"] = list_of(model.state_count(), [&](int i) { return state_json(model, model.state(i)); });
  json["constants"] = list_of(model.constant_count(), [&](int i) { return constant_json(model.constant(i)); });
  json["metadata"] = metadata_json(model);
  json["warnings"] = list_of(model.warning_count(), [&](int i) { return Json(model.warning(i)); });
  json["layers"] = Json::array();
  for (const InspectedLayer& layer : inspection.layers) {
    json["layers"].push_back(layer_json(layer.info, layer.stats));
    if (!layer.arithmetic.empty()) json["layers"].back()["arithmetic"] = layer.arithmetic;
    if (layer.blocks) {
      json["layers"].back()["blocks"] = {
          {"bits", layer.blocks->bits}, {"size", layer.blocks->block}, {"int8_rows", layer.blocks->rounds_values != 0}};
    }
    if (inspection.microseconds) json["layers"].back()["time_us"] = layer.microseconds;
  }

  json["content_hash"] = hash_text(model.content_hash());
  json["asset_bytes"] = model.bytes().size();
  json["weight_bytes"] = model.weight_bytes();
  if (inspection.footprint) {
    json["arena_bytes"] = inspection.footprint->arena_bytes;
    json["flops"] = inspection.footprint->flops;
  }
  print_json(out, json);
}

}  // namespace sennet::tool

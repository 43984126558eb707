#include "c_api/handles.h"

// Models in C. Where C++ gives an empty description for an index out of range, these return 0 or null, so they check
// the index themselves. A null handle has no entries, so an index that passes also shows that there is a model.

using namespace sennet;
using namespace sennet::c_api;

namespace {

/// `open` is Model::load, borrow or copy.
template <class Source>
sennet_code open_model(Result<Model> (*open)(Source, const LoadOptions&), Source source,
                       const sennet_load_options* given, sennet_model** model, sennet_error* error) {
  return create_handle(given, model, error, [&](const sennet_load_options& options) {
    const Allocator allocator = from_c(options.allocator);
    return wrap_model(open(source, {.allocator = allocator, .check_hash = options.check_hash != 0}), allocator);
  });
}

/// Every string of an asset is followed by a zero.
const char* terminated(std::string_view text) { return text.empty() ? "" : text.data(); }

int32_t write_tensor_info(const TensorInfo& tensor, sennet_tensor_info* to) {
  sennet_tensor_info info{.name = terminated(tensor.name),
                          .type = static_cast<sennet_type>(tensor.type),
                          .layout = static_cast<sennet_layout>(tensor.layout),
                          .is_state = tensor.is_state,
                          .has_shape = tensor.has_shape,
                          .shape = to_c(tensor.shape)};
  std::transform(tensor.size_names, tensor.size_names + kMaxRank, info.size_names, terminated);
  return write_info(info, to);
}

}  // namespace

sennet_code sennet_model_load(const char* path, const sennet_load_options* options, sennet_model** model,
                              sennet_error* error) {
  return open_model(Model::load, from_c(path).data(), options, model, error);
}

sennet_code sennet_model_borrow(const void* asset, size_t size, const sennet_load_options* options,
                                sennet_model** model, sennet_error* error) {
  return open_model(Model::borrow, bytes_of(asset, size), options, model, error);
}

sennet_code sennet_model_copy(const void* asset, size_t size, const sennet_load_options* options, sennet_model** model,
                              sennet_error* error) {
  return open_model(Model::copy, bytes_of(asset, size), options, model, error);
}

void sennet_model_destroy(sennet_model* model) { destroy_handle(model); }

int32_t sennet_is_asset(const void* start, size_t size) { return Model::is_asset(bytes_of(start, size)); }

sennet_code sennet_model_save(const sennet_model* model, const char* path, sennet_error* error) {
  if (!path) return report(null_argument("the path"), error);
  return report(model_of(model).save(path), error);
}

const void* sennet_model_asset(const sennet_model* model) { return model_of(model).bytes().data(); }
size_t sennet_model_asset_size(const sennet_model* model) { return model_of(model).bytes().size(); }
size_t sennet_model_weight_bytes(const sennet_model* model) { return model_of(model).weight_bytes(); }
uint64_t sennet_model_content_hash(const sennet_model* model) { return model_of(model).content_hash(); }

sennet_code sennet_model_check_hash(const sennet_model* model, sennet_error* error) {
  return report(model_of(model).check_hash(), error);
}

int32_t sennet_model_input_count(const sennet_model* model) { return model_of(model).input_count(); }
int32_t sennet_model_output_count(const sennet_model* model) { return model_of(model).output_count(); }
int32_t sennet_model_state_count(const sennet_model* model) { return model_of(model).state_count(); }
int32_t sennet_model_layer_count(const sennet_model* model) { return model_of(model).layer_count(); }
int32_t sennet_model_constant_count(const sennet_model* model) { return model_of(model).constant_count(); }
int32_t sennet_model_metadata_count(const sennet_model* model) { return model_of(model).metadata_count(); }
int32_t sennet_model_warning_count(const sennet_model* model) { return model_of(model).warning_count(); }

int32_t sennet_model_find_input(const sennet_model* model, const char* name) {
  return model_of(model).find_input(from_c(name));
}

int32_t sennet_model_find_output(const sennet_model* model, const char* name) {
  return model_of(model).find_output(from_c(name));
}

uint32_t sennet_model_input_value(const sennet_model* model, int32_t index) {
  return model_of(model).input_value(index);
}

uint32_t sennet_model_output_value(const sennet_model* model, int32_t index) {
  return model_of(model).output_value(index);
}

int32_t sennet_model_input(const sennet_model* model, int32_t index, sennet_tensor_info* info) {
  if (!is_index_below(index, sennet_model_input_count(model))) return 0;
  return write_tensor_info(model->model.input(index), info);
}

int32_t sennet_model_input_default(const sennet_model* model, int32_t index, sennet_tensor* tensor) {
  return write_tensor(model_of(model).input_default(index), tensor);
}

int32_t sennet_model_output(const sennet_model* model, int32_t index, sennet_tensor_info* info) {
  if (!is_index_below(index, sennet_model_output_count(model))) return 0;
  return write_tensor_info(model->model.output(index), info);
}

int32_t sennet_model_state(const sennet_model* model, int32_t index, sennet_state_info* info) {
  if (!is_index_below(index, sennet_model_state_count(model))) return 0;
  const StateInfo state = model->model.state(index);
  return write_info({.input = state.input, .output = state.output, .batch_axis = state.batch_axis}, info);
}

int32_t sennet_model_layer(const sennet_model* model, int32_t index, sennet_layer_info* info) {
  if (!is_index_below(index, sennet_model_layer_count(model))) return 0;
  const LayerInfo layer = model->model.layer(index);
  const sennet_layer_info converted = {.type = terminated(layer.type),
                                       .name = terminated(layer.name),
                                       .weight_bytes = layer.weight_bytes,
                                       .shapes_only = layer.shapes_only,
                                       .inputs = layer.inputs.data(),
                                       .outputs = layer.outputs.data(),
                                       .input_count = static_cast<int32_t>(layer.inputs.size()),
                                       .output_count = static_cast<int32_t>(layer.outputs.size())};
  return write_info(converted, info);
}

int32_t sennet_model_constant(const sennet_model* model, int32_t index, sennet_tensor* tensor) {
  return write_tensor(model_of(model).constant(index).tensor, tensor);
}

int32_t sennet_model_find_constant(const sennet_model* model, const char* name, sennet_tensor* tensor) {
  return write_tensor(model_of(model).find_constant(from_c(name)), tensor);
}

const char* sennet_model_constant_name(const sennet_model* model, int32_t index) {
  if (!is_index_below(index, sennet_model_constant_count(model))) return nullptr;
  return terminated(model->model.constant(index).name);
}

const char* sennet_model_metadata_key(const sennet_model* model, int32_t index) {
  if (!is_index_below(index, sennet_model_metadata_count(model))) return nullptr;
  return terminated(model->model.metadata(index).key);
}

const char* sennet_model_metadata_value(const sennet_model* model, int32_t index) {
  if (!is_index_below(index, sennet_model_metadata_count(model))) return nullptr;
  return terminated(model->model.metadata(index).value);
}

const char* sennet_model_find_metadata(const sennet_model* model, const char* key) {
  // Model::find_metadata does not tell an empty value from an absent key.
  for (int index = 0; index < sennet_model_metadata_count(model); ++index) {
    const MetadataEntry entry = model->model.metadata(index);
    if (entry.key == from_c(key)) return terminated(entry.value);
  }
  return nullptr;
}

const char* sennet_model_warning(const sennet_model* model, int32_t index) {
  if (!is_index_below(index, sennet_model_warning_count(model))) return nullptr;
  return terminated(model->model.warning(index));
}

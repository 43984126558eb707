#include <vector>

#include "c_api/handles.h"
#include "sennet/import.h"
#include "sennet/sennet_import.h"

using namespace sennet;
using namespace sennet::c_api;

namespace {

static_assert(SENNET_SEVERITY_ERROR == static_cast<int>(Severity::error));
static_assert(SENNET_WEIGHTS_INT8 == static_cast<int>(WeightFormat::int8));

void forward_message(void* user, Severity severity, const char* text) {
  const auto& observer = *static_cast<const sennet_import_observer*>(user);
  observer.message(observer.user, static_cast<sennet_severity>(severity), text);
}

bool forward_progress(void* user, float fraction) {
  const auto& observer = *static_cast<const sennet_import_observer*>(user);
  return observer.progress(observer.user, fraction) != 0;
}

bool forward_read(void* user, const char* location, std::span<const std::byte>* contents) {
  const auto& external = *static_cast<const sennet_external_data*>(user);
  const void* data = nullptr;
  size_t size = 0;
  if (!external.read(external.user, location, &data, &size)) return false;
  *contents = bytes_of(data, size);
  return true;
}

InputShape entry_from_c(const sennet_input_shape& entry) { return {from_c(entry.name), from_c(entry.shape)}; }
NamedTensor entry_from_c(const sennet_named_tensor& entry) { return {from_c(entry.name), from_c(entry.tensor)}; }
std::string_view entry_from_c(const char* name) { return from_c(name); }
Rename entry_from_c(const sennet_rename& entry) { return {from_c(entry.from), from_c(entry.to)}; }
StatePair entry_from_c(const sennet_state_pair& entry) { return {from_c(entry.output), from_c(entry.input)}; }
CustomLayer entry_from_c(const sennet_custom_layer& entry) { return from_c(entry); }

/// Clears `valid` if the pointer and the count are not an array.
template <class Entry>
auto list_from_c(const Entry* entries, int32_t count, bool& valid) {
  valid = valid && is_array(entries, count);
  std::vector<decltype(entry_from_c(*entries))> list(valid ? static_cast<size_t>(count) : 0);
  for (size_t i = 0; i < list.size(); ++i) list[i] = entry_from_c(entries[i]);
  return list;
}

/// All but the lists. The callbacks point into `given`.
ImportOptions options_from_c(sennet_import_options& given) {
  ImportOptions options;
  options.allocator = from_c(given.allocator);
  options.optimize = !given.no_optimize;
  options.channels_last_io = given.channels_last_io != 0;
  options.prefer_size = given.prefer_size != 0;
  options.weights = static_cast<WeightFormat>(given.weights);
  options.any_batch = given.any_batch != 0;
  options.allow_unsupported = given.allow_unsupported != 0;
  options.auto_state = given.auto_state != 0;
  options.follow_links = given.follow_links != 0;
  options.observer = {given.observer.message ? forward_message : nullptr,
                      given.observer.progress ? forward_progress : nullptr, &given.observer};
  options.external_data = {given.external_data.read ? forward_read : nullptr, &given.external_data};
  set_if_given(options.limits.max_file_bytes, given.max_file_bytes);
  set_if_given(options.limits.max_memory, given.max_memory);
  set_if_given(options.limits.max_nodes, given.max_nodes);
  set_if_given(options.limits.max_bake_work, given.max_bake_work);
  set_if_given(options.limits.max_depth, given.max_depth);
  return options;
}

template <class Source>
Result<sennet_model*> import_model(Source source, sennet_import_options given) {
  bool valid = true;
  const auto shapes = list_from_c(given.shapes, given.shape_count, valid);
  const auto constants = list_from_c(given.constants, given.constant_count, valid);
  const auto outputs = list_from_c(given.outputs, given.output_count, valid);
  const auto renames = list_from_c(given.renames, given.rename_count, valid);
  const auto states = list_from_c(given.states, given.state_count, valid);
  const auto custom_layers = list_from_c(given.custom_layers, given.custom_layer_count, valid);
  const auto keep_inputs = list_from_c(given.keep_inputs, given.keep_input_count, valid);
  if (!valid) return Status(ErrorCode::invalid_argument, "a list in the options is null or has a negative count");

  ImportOptions options = options_from_c(given);
  options.shapes = shapes;
  options.constants = constants;
  options.outputs = outputs;
  options.renames = renames;
  options.states = states;
  options.custom_layers = custom_layers;
  options.keep_inputs = keep_inputs;
  return wrap_model(import_onnx(source, options), options.allocator);
}

}  // namespace

sennet_code sennet_import_onnx(const char* path, const sennet_import_options* options, sennet_model** model,
                               sennet_error* error) {
  return create_handle(options, model, error,
                       [&](const sennet_import_options& given) { return import_model(from_c(path).data(), given); });
}

sennet_code sennet_import_onnx_bytes(const void* contents, size_t size, const sennet_import_options* options,
                                     sennet_model** model, sennet_error* error) {
  return create_handle(options, model, error, [&](const sennet_import_options& given) {
    return import_model(bytes_of(contents, size), given);
  });
}

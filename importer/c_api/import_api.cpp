#include <vector>

#include "c_api/handles.h"
#include "import_layout.h"
#include "import_options.h"
#include "sennet/import.h"
#include "sennet/sennet_import.h"

// The importer in C. It converts the options, whose lists and callbacks have other types in C++, and forwards the call.

using namespace sennet;
using namespace sennet::c_api;

namespace {

// The C++ callbacks. Their `user` is the C struct that holds the host's callback and its own `user`.

void forward_message(void* user, Severity severity, const char* text) {
  const auto& observer = *static_cast<const sennet_import_observer*>(user);
  observer.message(observer.user, static_cast<sennet_severity>(severity), text);
}

bool forward_progress(void* user, float fraction) {
  const auto& observer = *static_cast<const sennet_import_observer*>(user);
  return observer.progress(observer.user, fraction) != 0;
}

void forward_report(void* user, const QuantizeReport& report) {
  std::vector<sennet_quantize_output> outputs;
  for (const QuantizeReport::Output& output : report.outputs) {
    outputs.push_back({.largest = output.largest, .rms = output.rms, .name = output.name.data()});
  }
  std::vector<sennet_quantize_layer> layers;
  for (const QuantizeReport::Layer& layer : report.layers) {
    layers.push_back({.loss = layer.loss, .name = layer.name.data(), .is_quantized = layer.is_quantized});
  }
  const sennet_quantize_report converted = {.outputs = outputs.data(),
                                            .layers = layers.data(),
                                            .output_count = static_cast<int32_t>(outputs.size()),
                                            .layer_count = static_cast<int32_t>(layers.size())};
  const auto& given = *static_cast<const sennet_import_options*>(user);
  given.quantize_report(given.quantize_user, &converted);
}

InputShape entry_from_c(const sennet_input_shape& entry) { return {from_c(entry.name), from_c(entry.shape)}; }
NamedTensor entry_from_c(const sennet_named_tensor& entry) { return {from_c(entry.name), from_c(entry.tensor)}; }
std::string_view entry_from_c(const char* name) { return from_c(name); }
Rename entry_from_c(const sennet_rename& entry) { return {from_c(entry.from), from_c(entry.to)}; }
StatePair entry_from_c(const sennet_state_pair& entry) { return {from_c(entry.output), from_c(entry.input)}; }
CustomLayer entry_from_c(const sennet_custom_layer& entry) { return from_c(entry); }

/// Returns false if the pointer and the count are not an array.
template <class Entry, class Converted>
bool read_list(const Entry* entries, int32_t count, std::vector<Converted>& list) {
  if (!is_array(entries, count)) return false;
  list = std::vector<Converted>(static_cast<size_t>(count));
  for (size_t i = 0; i < list.size(); ++i) list[i] = entry_from_c(entries[i]);
  return true;
}

/// What the spans of ImportOptions point at. Names and elements stay in the caller's memory.
struct OptionLists {
  std::vector<InputShape> shapes;
  std::vector<NamedTensor> constants;
  std::vector<std::string_view> outputs;
  std::vector<Rename> renames;
  std::vector<StatePair> states;
  std::vector<CustomLayer> custom_layers;
  std::vector<std::string_view> keep_inputs;
  std::vector<std::string_view> keep_float;
  std::vector<CalibrationSample> samples;
  std::vector<std::vector<NamedTensor>> inputs_of_samples;
};

bool read_samples(const sennet_import_options& given, OptionLists& lists) {
  if (!is_array(given.samples, given.sample_count)) return false;
  lists.inputs_of_samples.resize(static_cast<size_t>(given.sample_count));
  for (size_t i = 0; i < lists.inputs_of_samples.size(); ++i) {
    const sennet_calibration_sample& sample = given.samples[i];
    if (!read_list(sample.inputs, sample.input_count, lists.inputs_of_samples[i])) return false;
    lists.samples.push_back({.inputs = lists.inputs_of_samples[i], .name = from_c(sample.name)});
  }
  return true;
}

bool read_lists(const sennet_import_options& given, OptionLists& lists) {
  return read_list(given.shapes, given.shape_count, lists.shapes) &&
         read_list(given.constants, given.constant_count, lists.constants) &&
         read_list(given.outputs, given.output_count, lists.outputs) &&
         read_list(given.renames, given.rename_count, lists.renames) &&
         read_list(given.states, given.state_count, lists.states) &&
         read_list(given.custom_layers, given.custom_layer_count, lists.custom_layers) &&
         read_list(given.keep_inputs, given.keep_input_count, lists.keep_inputs) &&
         read_list(given.keep_float, given.keep_float_count, lists.keep_float) && read_samples(given, lists);
}

/// The result points into both arguments.
ImportOptions options_from_c(sennet_import_options& given, const OptionLists& lists) {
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
  options.last_logits = given.last_logits != 0;

  options.shapes = lists.shapes;
  options.constants = lists.constants;
  options.outputs = lists.outputs;
  options.renames = lists.renames;
  options.states = lists.states;
  options.custom_layers = lists.custom_layers;
  options.keep_inputs = lists.keep_inputs;

  options.quantize = {.mode = static_cast<QuantizeMode>(given.quantize),
                      .samples = lists.samples,
                      .keep_float = lists.keep_float,
                      .max_error = given.max_error,
                      .report = given.quantize_report ? forward_report : nullptr,
                      .user = &given};

  options.observer.user = &given.observer;
  if (given.observer.message) options.observer.message = forward_message;
  if (given.observer.progress) options.observer.progress = forward_progress;
  options.external_data = external_data_from_c(given.external_data);
  options.limits = limits_from_c(given);
  return options;
}

}  // namespace

ExternalData sennet::c_api::external_data_from_c(sennet_external_data& given) {
  const auto forward = [](void* user, const char* location, std::span<const std::byte>* contents) {
    const auto& external = *static_cast<const sennet_external_data*>(user);
    const void* data = nullptr;
    size_t size = 0;
    if (!external.read(external.user, location, &data, &size)) return false;
    *contents = bytes_of(data, size);
    return true;
  };
  return given.read ? ExternalData{forward, &given} : ExternalData{};
}

sennet_code sennet::c_api::import_to_handle(const sennet_import_options* options, sennet_model** model,
                                            sennet_error* error,
                                            const std::function<Result<Model>(const ImportOptions&)>& import_model) {
  return create_handle(options, model, error, [&](sennet_import_options given) -> Result<sennet_model*> {
    OptionLists lists;
    if (!read_lists(given, lists)) {
      return Status(ErrorCode::invalid_argument, "a list in the options is null or has a negative count");
    }
    const ImportOptions converted = options_from_c(given, lists);
    return wrap_model(import_model(converted), converted.allocator);
  });
}

sennet_code sennet_import_onnx(const char* path, const sennet_import_options* options, sennet_model** model,
                               sennet_error* error) {
  return import_to_handle(options, model, error,
                          [&](const ImportOptions& given) { return import_onnx(from_c(path).data(), given); });
}

sennet_code sennet_import_onnx_bytes(const void* contents, size_t size, const sennet_import_options* options,
                                     sennet_model** model, sennet_error* error) {
  return import_to_handle(options, model, error,
                          [&](const ImportOptions& given) { return import_onnx(bytes_of(contents, size), given); });
}

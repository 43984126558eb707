#include "import.h"

#include "custom_layers.h"

// The options come as a dict with the names of sennet.import_onnx's arguments. Mappings have become lists of pairs.
namespace sennet::python {
namespace {

/// The options of one import, and all that they point at.
class Import {
 public:
  explicit Import(nb::dict given) : given_(std::move(given)) {
    read_graph_options();
    read_quantize_options();
    options_.limits = to_limits(given_);
    read_callbacks();
  }
  Import(const Import&) = delete;
  Import& operator=(const Import&) = delete;

  template <class Source>
  Model run(Source source) {
    return check_without_gil([&] { return import_onnx(source, options_); });
  }
  Model build(const Builder& builder) {
    return check_without_gil([&] { return builder.build(options_); });
  }

 private:
  bool has(const char* name) const { return !given_[name].is_none(); }

  std::span<const std::string_view> names(const char* name) {
    return storage_.list(given_[name], [&](nb::handle item) { return storage_.text(item); });
  }

  template <class Pair>
  std::span<const Pair> name_pairs(const char* name) {
    return storage_.list(given_[name], [&](nb::handle pair) {
      return Pair{storage_.text(pair[0]), storage_.text(pair[1])};
    });
  }

  std::span<const NamedTensor> named_tensors(nb::handle pairs) {
    return storage_.list(pairs, [&](nb::handle pair) {
      return NamedTensor{storage_.text(pair[0]), storage_.tensor(pair[1])};
    });
  }

  void read_graph_options() {
    read_option(given_, "optimize", options_.optimize);
    read_option(given_, "channels_last_io", options_.channels_last_io);
    read_option(given_, "prefer_size", options_.prefer_size);
    read_option(given_, "weights", options_.weights);
    read_option(given_, "any_batch", options_.any_batch);
    read_option(given_, "allow_unsupported", options_.allow_unsupported);
    read_option(given_, "auto_state", options_.auto_state);
    read_option(given_, "last_logits", options_.last_logits);
    read_option(given_, "follow_links", options_.follow_links);
    options_.shapes = storage_.list(given_["shapes"], [&](nb::handle pair) {
      return InputShape{storage_.text(pair[0]), to_shape(pair[1])};
    });
    options_.constants = named_tensors(given_["constants"]);
    options_.outputs = names("outputs");
    options_.keep_inputs = names("keep_inputs");
    options_.renames = name_pairs<Rename>("renames");
    options_.states = name_pairs<StatePair>("states");
    options_.custom_layers = to_custom_layers(given_["custom_layers"], storage_);
  }

  void read_quantize_options() {
    QuantizeOptions& quantize = options_.quantize;
    read_option(given_, "quantize", quantize.mode);
    read_option(given_, "max_error", quantize.max_error);
    quantize.keep_float = names("keep_float");
    quantize.samples = storage_.list(
        given_["samples"], [&](nb::handle sample) { return CalibrationSample{.inputs = named_tensors(sample)}; });
  }

  void read_callbacks() {
    options_.observer.user = this;
    if (has("on_message")) options_.observer.message = on_message;
    if (has("on_progress")) options_.observer.progress = on_progress;
    if (has("read_weights")) options_.external_data = {.read = read_weights, .user = this};
    options_.quantize.user = this;
    if (has("on_quantized")) options_.quantize.report = on_quantized;
  }

  static Import& self(void* user) { return *static_cast<Import*>(user); }

  static void on_message(void* user, Severity severity, const char* text) {
    call_back([&] { self(user).given_["on_message"](static_cast<int32_t>(severity), from_text(text)); });
  }

  static bool on_progress(void* user, float fraction) {
    return call_back([&] { self(user).given_["on_progress"](fraction); });
  }

  static bool read_weights(void* user, const char* location, std::span<const std::byte>* contents) {
    return call_back([&] {
      const nb::object file = self(user).given_["read_weights"](from_text(location));
      *contents = self(user).storage_.keep(Buffer(file)).bytes();
    });
  }

  static void on_quantized(void* user, const QuantizeReport& report) {
    call_back([&] {
      nb::list outputs;
      for (const QuantizeReport::Output& output : report.outputs) {
        outputs.append(nb::make_tuple(from_text(output.name), output.largest, output.rms));
      }
      nb::list layers;
      for (const QuantizeReport::Layer& layer : report.layers) {
        layers.append(nb::make_tuple(from_text(layer.name), layer.loss, layer.is_quantized));
      }
      self(user).given_["on_quantized"](outputs, layers);
    });
  }

  nb::dict given_;
  Storage storage_;
  ImportOptions options_;
};

Model import_file(nb::handle path, nb::dict options) { return Import(std::move(options)).run(to_path(path).c_str()); }

Model import_bytes(nb::handle contents, nb::dict options) {
  return Import(std::move(options)).run(std::span<const std::byte>(Buffer(contents).bytes()));
}

}  // namespace

ImportLimits to_limits(const nb::dict& given) {
  ImportLimits limits;
  read_option(given, "max_file_bytes", limits.max_file_bytes);
  read_option(given, "max_nodes", limits.max_nodes);
  read_option(given, "max_depth", limits.max_depth);
  read_option(given, "max_memory", limits.max_memory);
  read_option(given, "max_bake_work", limits.max_bake_work);
  return limits;
}

Model import_builder(const Builder& builder, nb::dict options) { return Import(std::move(options)).build(builder); }

void define_import(nb::module_& module) {
  module.def("import_file", import_file);
  module.def("import_bytes", import_bytes);
}

}  // namespace sennet::python

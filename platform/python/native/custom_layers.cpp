#include "custom_layers.h"

#include <cstring>

// Python gets copies of a layer's tensors, since it may keep them for longer than Sennet does.
namespace sennet::python {
namespace {

constexpr const char* kLayerRaised = "its Python function raised an exception";

/// Returns the function's results, one for each output.
nb::list call_layer(nb::handle function, const CustomCall& call, nb::object (*convert)(const TensorView&),
                    size_t output_count) {
  nb::dict attributes;
  for (const NamedTensor& attribute : call.attributes)
    attributes[from_text(attribute.name)] = copy_of(attribute.tensor);
  const nb::list inputs = list_of(std::ssize(call.inputs), [&](int index) { return convert(call.inputs[index]); });
  nb::list results(function(inputs, attributes));
  if (results.size() != output_count) throw nb::value_error("a custom layer must give one result for each output");
  return results;
}

const char* infer_layer(void* layer, const CustomCall& call, std::span<CustomOutput> outputs) {
  const bool succeeded = call_back([&] {
    const nb::list results =
        call_layer(nb::getattr(static_cast<PyObject*>(layer), "infer"), call, describe, outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      const nb::object result = results[i];
      outputs[i] = {.type = static_cast<DataType>(nb::cast<int32_t>(result[0])), .shape = to_shape(result[1])};
    }
  });
  return succeeded ? nullptr : kLayerRaised;
}

const char* run_layer(void* layer, const CustomCall& call, std::span<const CustomOutput> outputs) {
  const bool succeeded = call_back([&] {
    const nb::list results =
        call_layer(nb::getattr(static_cast<PyObject*>(layer), "run"), call, copy_of, outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      const HeldTensor result(results[i]);
      if (result.view.type != outputs[i].type || result.view.shape != outputs[i].shape) {
        throw nb::value_error("a custom layer's `run` must give the types and shapes that its `infer` announced");
      }
      if (result.view.bytes() > 0) std::memcpy(outputs[i].data, result.view.data, result.view.bytes());
    }
  });
  return succeeded ? nullptr : kLayerRaised;
}

}  // namespace

std::span<const CustomLayer> to_custom_layers(nb::handle layers, Storage& storage) {
  return storage.list(layers, [&](nb::handle layer) {
    return CustomLayer{.domain = storage.text(layer.attr("domain")).data(),
                       .name = storage.text(layer.attr("name")).data(),
                       .infer = infer_layer,
                       .run = run_layer,
                       .user = layer.ptr()};
  });
}

}  // namespace sennet::python

#include "c_api/bridge.h"

using namespace sennet;
using namespace sennet::c_api;

struct sennet_custom_call {
  const CustomCall& node;
  std::span<const CustomOutput> outputs;
  /// The same outputs in the shape rule, and none in a run.
  std::span<CustomOutput> settable_outputs;
};

namespace {

const char* call_infer(void* user, const CustomCall& node, std::span<CustomOutput> outputs) {
  const auto& layer = *static_cast<const sennet_custom_layer*>(user);
  sennet_custom_call call{node, outputs, outputs};
  return layer.infer(layer.user, &call);
}

const char* call_run(void* user, const CustomCall& node, std::span<const CustomOutput> outputs) {
  const auto& layer = *static_cast<const sennet_custom_layer*>(user);
  sennet_custom_call call{node, outputs, {}};
  return layer.run(layer.user, &call);
}

}  // namespace

CustomLayer c_api::from_c(const sennet_custom_layer& layer) {
  return {layer.domain, layer.name, layer.infer ? call_infer : nullptr, layer.run ? call_run : nullptr,
          const_cast<sennet_custom_layer*>(&layer)};
}

int32_t sennet_custom_input_count(const sennet_custom_call* call) {
  return call ? static_cast<int32_t>(call->node.inputs.size()) : 0;
}

int32_t sennet_custom_output_count(const sennet_custom_call* call) {
  return call ? static_cast<int32_t>(call->outputs.size()) : 0;
}

int32_t sennet_custom_input(const sennet_custom_call* call, int32_t index, sennet_tensor* tensor) {
  return index >= 0 && index < sennet_custom_input_count(call) && write_tensor(call->node.inputs[index], tensor);
}

int32_t sennet_custom_attribute(const sennet_custom_call* call, const char* name, sennet_tensor* tensor) {
  return call && write_tensor(call->node.attribute(from_c(name)), tensor);
}

int32_t sennet_custom_set_output(sennet_custom_call* call, int32_t index, sennet_type type, const sennet_shape* shape) {
  if (!call || !shape || static_cast<size_t>(index) >= call->settable_outputs.size()) return 0;
  call->settable_outputs[index].type = static_cast<DataType>(type);
  call->settable_outputs[index].shape = from_c(*shape);
  return 1;
}

void* sennet_custom_output(const sennet_custom_call* call, int32_t index, sennet_tensor* tensor) {
  if (index < 0 || index >= sennet_custom_output_count(call)) return nullptr;
  const CustomOutput& output = call->outputs[index];
  write_tensor({output.data, output.type, output.shape}, tensor);
  return output.data;
}

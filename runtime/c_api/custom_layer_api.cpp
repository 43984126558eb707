#include "c_api/bridge.h"

// Custom layers in C. The C++ callbacks get spans, which C cannot take, so two adapters wrap them in an opaque call
// that the host's callbacks read through functions. The adapters' `user` is the host's sennet_custom_layer.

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
  sennet_custom_call call = {.node = node, .outputs = outputs, .settable_outputs = outputs};
  return layer.infer(layer.user, &call);
}

const char* call_run(void* user, const CustomCall& node, std::span<const CustomOutput> outputs) {
  const auto& layer = *static_cast<const sennet_custom_layer*>(user);
  sennet_custom_call call = {.node = node, .outputs = outputs};
  return layer.run(layer.user, &call);
}

}  // namespace

CustomLayer c_api::from_c(const sennet_custom_layer& layer) {
  // A callback that is missing stays so, for the C++ API to refuse.
  return {.domain = layer.domain,
          .name = layer.name,
          .infer = layer.infer ? call_infer : nullptr,
          .run = layer.run ? call_run : nullptr,
          .user = const_cast<sennet_custom_layer*>(&layer)};
}

int32_t sennet_custom_input_count(const sennet_custom_call* call) {
  return call ? static_cast<int32_t>(call->node.inputs.size()) : 0;
}

int32_t sennet_custom_output_count(const sennet_custom_call* call) {
  return call ? static_cast<int32_t>(call->outputs.size()) : 0;
}

int32_t sennet_custom_input(const sennet_custom_call* call, int32_t index, sennet_tensor* tensor) {
  if (!is_index_below(index, sennet_custom_input_count(call))) return 0;
  return write_tensor(call->node.inputs[index], tensor);
}

int32_t sennet_custom_attribute(const sennet_custom_call* call, const char* name, sennet_tensor* tensor) {
  if (!call) return 0;
  return write_tensor(call->node.attribute(from_c(name)), tensor);
}

int32_t sennet_custom_set_output(sennet_custom_call* call, int32_t index, sennet_type type, const sennet_shape* shape) {
  if (!call || !shape || static_cast<size_t>(index) >= call->settable_outputs.size()) return 0;
  CustomOutput& output = call->settable_outputs[index];
  output.type = static_cast<DataType>(type);
  output.shape = from_c(*shape);
  return 1;
}

void* sennet_custom_output(const sennet_custom_call* call, int32_t index, sennet_tensor* tensor) {
  if (!is_index_below(index, sennet_custom_output_count(call))) return nullptr;
  const CustomOutput& output = call->outputs[index];
  write_tensor({output.data, output.type, output.shape}, tensor);
  return output.data;
}

#include "layers/custom.h"

#include "legalize/legalizer.h"

namespace sennet::importer {
namespace {

Expr attribute_tensor(Call& call, const OnnxAttribute& a) {
  const auto of = [&](const auto& elements, DataType type) {
    return call.graph.constant(
        {elements.data(), type,
         a.is_list || type == DataType::uint8 ? Shape{static_cast<int64_t>(elements.size())} : Shape{}},
        type);
  };
  if (a.tensor) return call.legalizer.constant(*a.tensor).stored();
  if (a.graph || a.type || a.strings.size() > 1)
    call.refuse("the attribute '{}' is of a kind that a custom layer cannot take", a.name);
  return !a.strings.empty()  ? of(a.strings[0], DataType::uint8)
         : !a.floats.empty() ? of(a.floats, DataType::float32)
                             : of(a.ints, DataType::int64);
}

TensorView with_unit_sizes(const Expr& x) {
  Shape shape = x.shape().to_shape();
  for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = shape[axis] == kDynamic ? 1 : shape[axis];
  return {nullptr, x.type(), shape};
}

}  // namespace

void legalize_custom(Call& call, const CustomLayer& custom) {
  if (!custom.infer || !custom.run)
    return call.graph.fail({ErrorCode::invalid_argument, "its custom layer lacks a callback"});
  std::string names = call.node.domain + '\0' + call.node.op_type + '\0';
  std::vector<Expr> inputs = {call.graph.absent()};
  std::vector<NamedTensor> attributes;
  for (const OnnxAttribute& listed : call.node.attributes) {
    const OnnxAttribute* a = call.attribute(listed.name);
    if (!a) continue;
    names += std::string(listed.name.c_str()) + '\0';
    inputs.push_back(attribute_tensor(call, *a));
    attributes.push_back({listed.name, inputs.back().constant()});
  }
  inputs[0] =
      call.graph.constant({names.data(), DataType::uint8, {static_cast<int64_t>(names.size())}}, DataType::uint8);
  std::vector<TensorView> views;
  for (int i = 0; i < call.input_count(); ++i) {
    inputs.push_back(call.has(i) ? call.binding(i).stored() : call.graph.absent());
    call.rank(inputs.back());
    views.push_back(with_unit_sizes(inputs.back()));
  }
  if (std::max<size_t>({views.size(), attributes.size(), call.node.outputs.size()}) > kMaxCustomTensors) {
    call.refuse("a custom layer has at most {} inputs, outputs and attributes", kMaxCustomTensors);
  }
  if (call.failed()) return;

  std::vector<CustomOutput> outputs(call.node.outputs.size());
  const char* problem = custom.infer(custom.user, {views, attributes}, outputs);
  if (!call.require(!problem, "{}", problem ? problem : "")) return;
  CustomParams params = {.attribute_count = static_cast<int64_t>(attributes.size())};
  for (size_t i = 0; i < outputs.size(); ++i) params.output_types[i] = static_cast<int64_t>(outputs[i].type);
  const std::vector<Expr> results = call.graph.add({LayerType::Custom, inputs, numbers(params)}, call.output_count());
  for (int i = 0; i < call.output_count(); ++i) call.bind(i, Binding::of(results[i]));
}

}  // namespace sennet::importer

#include "layers/custom.h"

#include "layers/inputs.h"
#include "legalize/formulas/guard.h"
#include "legalize/legalizer.h"

// An operator that the host has registered becomes a Custom layer. The asset cannot hold the host's functions, so the
// layer's inputs carry what finds and feeds them when it is loaded: the names, then the attributes, then the node's own
// inputs.
namespace sennet::importer {
namespace {

template <class Element>
Expr numbers_constant(Graph& graph, const std::vector<Element>& elements, DataType type, bool is_list) {
  return graph.constant({elements.data(), type, is_list ? Shape{std::ssize(elements)} : Shape{}}, type);
}

Expr attribute_tensor(Call& call, const OnnxAttribute& attribute) {
  if (attribute.tensor) return call.legalizer.constant(*attribute.tensor).stored();
  if (attribute.graph || attribute.type || attribute.strings.size() > 1) {
    call.refuse("the attribute '{}' is of a kind that a custom layer cannot take", attribute.name);
  }
  if (!attribute.strings.empty()) return text_constant(call.graph, attribute.strings[0]);
  if (!attribute.floats.empty()) {
    return numbers_constant(call.graph, attribute.floats, DataType::float32, attribute.is_list);
  }
  return numbers_constant(call.graph, attribute.ints, DataType::int64, attribute.is_list);
}

/// A view without elements, with 1 for each size that import does not know.
TensorView with_unit_sizes(const Expr& x) {
  Shape shape = x.shape().to_shape();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == kDynamic) shape[axis] = 1;
  }
  return {nullptr, x.type(), shape};
}

}  // namespace

void legalize_custom(Call& call, const CustomLayer& custom) {
  if (!custom.infer || !custom.run) {
    call.graph.fail({ErrorCode::invalid_argument, "its custom layer lacks a callback"});
    return;
  }

  // The domain, the operator and the attributes, each ended by a zero.
  std::string names = call.node.domain + '\0' + call.node.op_type + '\0';
  std::vector<Expr> inputs = {call.graph.absent()};
  std::vector<NamedTensor> attributes;
  for (const OnnxAttribute& listed : call.node.attributes) {
    const OnnxAttribute* attribute = call.attribute(listed.name);
    if (!attribute) continue;
    names += std::string(listed.name.c_str()) + '\0';
    inputs.push_back(attribute_tensor(call, *attribute));
    attributes.push_back({listed.name, inputs.back().constant()});
  }
  inputs[CustomInput::kNames] = text_constant(call.graph, names);

  std::vector<TensorView> views;
  for (int i = 0; i < call.input_count(); ++i) {
    inputs.push_back(call.has(i) ? call.binding(i).stored() : call.graph.absent());
    call.rank(inputs.back());  // Refuses an unknown rank.
    views.push_back(with_unit_sizes(inputs.back()));
  }
  if (std::max<size_t>({views.size(), attributes.size(), call.node.outputs.size()}) > kMaxCustomTensors) {
    call.refuse("a custom layer has at most {} inputs, outputs and attributes", kMaxCustomTensors);
  }
  if (call.failed()) return;

  // Only the host knows the outputs' types.
  std::vector<CustomOutput> outputs(call.node.outputs.size());
  const char* problem = custom.infer(custom.user, {views, attributes}, outputs);
  if (!call.require(!problem, "{}", problem ? problem : "")) return;
  CustomParams params = {.attribute_count = static_cast<int64_t>(attributes.size())};
  for (size_t i = 0; i < outputs.size(); ++i) params.output_types[i] = static_cast<int64_t>(outputs[i].type);
  const std::vector<Expr> results = call.graph.add({LayerType::Custom, inputs, numbers(params)}, call.output_count());
  for (int i = 0; i < call.output_count(); ++i) call.bind(i, Binding::of(results[i]));
}

}  // namespace sennet::importer

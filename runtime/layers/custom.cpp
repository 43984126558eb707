#include "layers/custom.h"

namespace sennet::runtime {
namespace {

/// A Custom layer's inputs, sorted into what its callbacks see.
struct Arguments {
  TensorView inputs[kMaxCustomTensors];
  NamedTensor attributes[kMaxCustomTensors];
  CustomOutput outputs[kMaxCustomTensors];
  CustomCall call;

  template <class ViewOf>
  Arguments(size_t input_count, size_t attribute_count, ViewOf view_of) {
    CustomNames names(view_of(0));
    names.next();
    names.next();
    for (size_t i = 0; i < attribute_count; ++i) attributes[i] = {names.next(), view_of(static_cast<int>(1 + i))};
    const size_t count = input_count - 1 - attribute_count;
    for (size_t i = 0; i < count; ++i) inputs[i] = view_of(static_cast<int>(1 + attribute_count + i));
    call = {{inputs, count}, {attributes, attribute_count}};
  }
};

bool check(const Layer& layer) {
  const auto p = layer.as<CustomParams>();
  const auto is_type = [](int64_t type) {
    return in_range(type, 1, 255) && type_bits(static_cast<DataType>(type)) > 0;
  };
  return in_range(p.attribute_count, 0, kMaxCustomTensors) && layer.outputs.size() <= kMaxCustomTensors &&
         in_range(static_cast<int64_t>(layer.inputs.size()) - 1 - p.attribute_count, 0, kMaxCustomTensors) &&
         layer.params.size_bytes() >= sizeof p &&
         std::all_of(p.output_types, p.output_types + layer.outputs.size(), is_type);
}

void infer(Infer& c) {
  const auto p = c.layer.as<CustomParams>();
  bool all_known = true;
  const auto view_of = [&](int input) {
    if (!c.layer.has_input(input)) return TensorView();
    Dims shape = c.in(input);
    all_known &= shape.known();
    for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = shape[axis].known() ? shape[axis] : 1;
    return TensorView(input <= p.attribute_count ? c.data(input) : nullptr, c.type(input), shape.to_shape());
  };
  const CustomLayer* custom = find_custom_layer(c.custom_layers, view_of(0));
  if (!c.require(custom, "its operator is not registered")) return;
  Arguments arguments(c.layer.inputs.size(), p.attribute_count, view_of);
  const char* problem = custom->infer(custom->user, arguments.call, {arguments.outputs, c.layer.outputs.size()});
  if (!c.require(!problem, "{}", problem ? problem : "")) return;
  for (int i = 0; i < static_cast<int>(c.layer.outputs.size()); ++i) {
    const CustomOutput& output = arguments.outputs[i];
    const auto type = static_cast<DataType>(p.output_types[i]);
    c.require(output.type == type, "its shape rule gives type {}, but gave {} at import", output.type, type);
    c.set(i, all_known ? Dims(output.shape) : c.unknown_sizes(output.shape.rank()));
  }
}

void prepare(Prepare& c) {
  const size_t inputs = c.layer.inputs.size(), outputs = c.layer.outputs.size();
  Operand* tensors = c.table<Operand>(static_cast<int64_t>(inputs + outputs));
  if (!tensors) return;
  for (size_t i = 0; i < inputs + outputs; ++i) {
    tensors[i] = i < inputs ? c.input(static_cast<int>(i)) : c.output(static_cast<int>(i - inputs));
  }
  const CustomLayer* custom = find_custom_layer(c.custom_layers, {c.data(0), c.input(0).type, c.in(0)});
  c.phase(1, tile_work(INT64_MAX),
          [=, attributes = c.layer.as<CustomParams>().attribute_count](const Tile& t, int64_t) {
            Arguments arguments(inputs, attributes,
                                [&](int i) { return TensorView(t.in<void>(i), tensors[i].type, tensors[i].shape); });
            for (size_t i = 0; i < outputs; ++i) {
              arguments.outputs[i] = {t.out<void>(static_cast<int>(i)), tensors[inputs + i].type,
                                      tensors[inputs + i].shape};
            }
            if (const char* problem = custom->run(custom->user, arguments.call, {arguments.outputs, outputs}))
              t.fail(problem);
          });
}

}  // namespace

std::string_view CustomNames::next() {
  const size_t length = rest_.find('\0');
  if (length == std::string_view::npos) return "";
  const std::string_view name(rest_.data(), length);
  rest_.remove_prefix(length + 1);
  return name;
}

const CustomLayer* find_custom_layer(std::span<const CustomLayer> registered, const TensorView& names) {
  CustomNames parts(names);
  const std::string_view domain = parts.next(), name = parts.next();
  for (const CustomLayer& layer : registered) {
    if (layer.domain && layer.name && layer.infer && layer.run && domain == layer.domain && name == layer.name)
      return &layer;
  }
  return nullptr;
}

// Loading makes sure that the names and attributes are constants.
const LayerDef kCustomLayer = {
    .inputs = {kWholeBytes, repeated(if_given(kAnyType))},
    .outputs = {repeated(kTypeInParameter)},
    .traits = kImpure,
    .check = check,
    .infer = infer,
    .prepare = prepare,
};

}  // namespace sennet::runtime

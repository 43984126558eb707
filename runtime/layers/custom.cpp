#include "layers/custom.h"

// Hands a Custom layer's shape rule and its work to the host's callbacks. Sennet cannot cut the host's work, so it is
// a single tile.
namespace sennet::runtime {
namespace {

/// A Custom layer's inputs, sorted into what its callbacks see.
struct CustomArguments {
  TensorView inputs[kMaxCustomTensors];
  NamedTensor attributes[kMaxCustomTensors];
  CustomOutput outputs[kMaxCustomTensors];
  CustomCall call;

  /// `view_of(input)` gives each of the layer's inputs.
  template <class ViewOf>
  CustomArguments(size_t layer_inputs, size_t attribute_count, ViewOf view_of) {
    const size_t first_input = CustomInput::kFirstAttribute + attribute_count;
    const size_t input_count = layer_inputs - first_input;
    SENNET_ASSERT(attribute_count <= kMaxCustomTensors && input_count <= kMaxCustomTensors);

    CustomNames names(view_of(CustomInput::kNames));
    names.next();  // The domain.
    names.next();  // The operator.
    for (size_t i = 0; i < attribute_count; ++i) {
      attributes[i] = {names.next(), view_of(static_cast<int>(CustomInput::kFirstAttribute + i))};
    }
    for (size_t i = 0; i < input_count; ++i) inputs[i] = view_of(static_cast<int>(first_input + i));
    call = {{inputs, input_count}, {attributes, attribute_count}};
  }
};

bool check_custom(const Layer& layer) {
  const auto params = layer.as<CustomParams>();
  if (layer.params.size_bytes() < sizeof params) return false;
  if (!in_range(params.attribute_count, 0, kMaxCustomTensors)) return false;
  const int64_t first_input = CustomInput::kFirstAttribute + params.attribute_count;
  if (!in_range(static_cast<int64_t>(layer.inputs.size()) - first_input, 0, kMaxCustomTensors)) return false;
  return layer.outputs.size() <= kMaxCustomTensors &&
         std::all_of(params.output_types, params.output_types + layer.outputs.size(), names_a_type);
}

/// The host's rule knows no symbols, so it sees a 1 for each.
Shape with_ones_for_symbols(const Dims& sizes) {
  Shape shape;
  for (const Dim size : sizes) shape.push_back(size.known() ? size.factor : 1);
  return shape;
}

void infer_custom(Infer& infer) {
  const auto params = infer.layer.as<CustomParams>();
  bool all_known = true;
  const auto view_of = [&](int input) {
    if (!infer.layer.has_input(input)) return TensorView();
    const Dims sizes = infer.in(input);
    all_known &= sizes.known();
    const bool is_constant = input < CustomInput::kFirstAttribute + params.attribute_count;
    return TensorView(is_constant ? infer.data(input) : nullptr, infer.type(input), with_ones_for_symbols(sizes));
  };
  const CustomLayer* custom = find_custom_layer(infer.custom_layers, view_of(CustomInput::kNames));
  if (!infer.require(custom, "its operator is not registered")) return;

  CustomArguments arguments(infer.layer.inputs.size(), params.attribute_count, view_of);
  const char* problem = custom->infer(custom->user, arguments.call, {arguments.outputs, infer.layer.outputs.size()});
  if (problem) {
    infer.require(false, "{}", problem);
    return;
  }

  // Where the host saw a stand-in for a size, only the ranks that it gives can be trusted.
  for (int i = 0; i < static_cast<int>(infer.layer.outputs.size()); ++i) {
    const CustomOutput& output = arguments.outputs[i];
    const auto type = static_cast<DataType>(params.output_types[i]);
    infer.require(output.type == type, "its shape rule gives type {}, but gave {} at import", output.type, type);
    infer.set(i, all_known ? Dims(output.shape) : infer.unknown_sizes(output.shape.rank()));
  }
}

struct HostCall {
  const CustomLayer* custom;
  /// The layer's inputs, and then its outputs.
  const Operand* tensors;
  size_t input_count;
  size_t output_count;
  size_t attribute_count;

  void operator()(const Tile& tile, int64_t) const {
    const auto view_of = [&](int input) {
      return TensorView(tile.in<void>(input), tensors[input].type, tensors[input].shape);
    };
    CustomArguments arguments(input_count, attribute_count, view_of);
    for (size_t i = 0; i < output_count; ++i) {
      const Operand& output = tensors[input_count + i];
      arguments.outputs[i] = {tile.out<void>(static_cast<int>(i)), output.type, output.shape};
    }
    const char* problem = custom->run(custom->user, arguments.call, {arguments.outputs, output_count});
    if (problem) tile.fail(problem);
  }
};

void prepare_custom(Prepare& prepare) {
  const size_t inputs = prepare.layer.inputs.size();
  const size_t outputs = prepare.layer.outputs.size();
  Operand* tensors = prepare.table<Operand>(static_cast<int64_t>(inputs + outputs));
  if (!tensors) return;
  for (size_t i = 0; i < inputs; ++i) tensors[i] = prepare.input(static_cast<int>(i));
  for (size_t i = 0; i < outputs; ++i) tensors[inputs + i] = prepare.output(static_cast<int>(i));

  const Operand& names = prepare.input(CustomInput::kNames);
  const HostCall call = {
      .custom = find_custom_layer(prepare.custom_layers, {prepare.data(CustomInput::kNames), names.type, names.shape}),
      .tensors = tensors,
      .input_count = inputs,
      .output_count = outputs,
      .attribute_count = static_cast<size_t>(prepare.layer.as<CustomParams>().attribute_count)};
  SENNET_ASSERT(call.custom != nullptr);
  // Its cost is unknown, so it counts as the largest of tiles.
  prepare.phase(1, tile_work(INT64_MAX), call);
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
  const std::string_view domain = parts.next();
  const std::string_view name = parts.next();
  for (const CustomLayer& layer : registered) {
    const bool is_complete = layer.domain && layer.name && layer.infer && layer.run;
    if (is_complete && domain == layer.domain && name == layer.name) return &layer;
  }
  return nullptr;
}

// Loading makes sure that the names and attributes are constants.
const LayerDef kCustomLayer = {
    .inputs = {kWholeBytes, repeated(if_given(kAnyType))},
    .outputs = {repeated(kTypeInParameter)},
    .traits = kImpure,
    .check = check_custom,
    .infer = infer_custom,
    .prepare = prepare_custom,
};

}  // namespace sennet::runtime

#include "tool/inspection.h"

#include <map>
#include <ostream>

#include "tool/failure.h"
#include "tool/text.h"
#include "tool/timing.h"

namespace sennet::tool {
namespace {

template <class Row>
Section section(const char* title, int count, Row row) {
  Section result = {title};
  for (int index = 0; index < count; ++index) result.rows.push_back(row(index));
  return result;
}

std::vector<std::string> tensor_row(const TensorInfo& info) {
  return {std::string(info.name), tensor_text(info),
          info.layout == Layout::channels_last ? "channels-last" : "as exported", info.is_state ? "state" : ""};
}

std::vector<std::string> input_row(const Model& model, int index) {
  std::vector<std::string> row = tensor_row(model.input(index));
  if (const TensorView fallback = model.input_default(index)) {
    row.back() += (row.back().empty() ? "default " : ", default ") + values_text(fallback);
  }
  return row;
}

std::vector<std::string> state_row(const Model& model, const StateInfo& state) {
  return {std::string(model.output(state.output).name), "->", std::string(model.input(state.input).name),
          state.batch_axis < 0 ? "no batch axis" : "batch axis " + std::to_string(state.batch_axis)};
}

std::vector<std::string> constant_row(const NamedTensor& constant) {
  const TensorView& tensor = constant.tensor;
  return {std::string(constant.name), tensor_text(tensor.type, tensor.shape), values_text(tensor)};
}

std::vector<std::string> metadata_row(const MetadataEntry& entry) {
  constexpr size_t kShown = 100;  // Some exporters store whole configuration files.
  return {std::string(entry.key),
          std::string(entry.value.substr(0, kShown)) + (entry.value.size() > kShown ? "..." : "")};
}

std::vector<Section> sections_of(const Model& model) {
  return {
      section("Inputs", model.input_count(), [&](int i) { return input_row(model, i); }),
      section("Outputs", model.output_count(), [&](int i) { return tensor_row(model.output(i)); }),
      section("State", model.state_count(), [&](int i) { return state_row(model, model.state(i)); }),
      section("Constants", model.constant_count(), [&](int i) { return constant_row(model.constant(i)); }),
      section("Metadata", model.metadata_count(), [&](int i) { return metadata_row(model.metadata(i)); }),
      section("Warnings", model.warning_count(), [&](int i) { return std::vector{std::string(model.warning(i))}; })};
}

/// "[1,64]", or "[?]" for a tensor that is not known.
std::string sizes_text(DataType type, const Shape& shape) {
  const std::string text = tensor_text(type, shape);
  return type == DataType::undefined ? "[?]" : text.substr(text.find('['));
}

std::vector<InspectedLayer> layers_of(const Model& model, const Inputs& inputs, const Footprint* footprint) {
  std::map<uint32_t, std::string> shapes;
  for (int index = 0; index < model.input_count(); ++index) {
    const Tensor& given = inputs[index];
    const TensorInfo declared = model.input(index);
    shapes[model.input_value(index)] = given.type == DataType::undefined ? sizes_text(declared.type, declared.shape)
                                                                         : sizes_text(given.type, given.shape);
  }
  std::vector<InspectedLayer> layers;
  int depth = 0;
  for (const int index : executed_layers(model)) {
    InspectedLayer layer = {index, model.layer(index), footprint ? footprint->layers[index] : LayerStats()};
    const std::string_view type = layer.info.type;
    depth -= type == "Else" || type == "EndIf" || type == "EndLoop";
    layer.depth = depth;
    depth += type == "If" || type == "Else" || type == "Loop";

    std::vector<std::string> read;
    for (const uint32_t value : layer.info.inputs) {
      if (const auto found = shapes.find(value); value != 0 && found != shapes.end()) read.push_back(found->second);
    }
    if (footprint) layer.input_shapes = join(read, " ");
    for (const uint32_t value : layer.info.outputs) {
      shapes[value] =
          sizes_text(value == layer.info.outputs[0] ? layer.stats.type : DataType::undefined, layer.stats.shape);
    }
    layers.push_back(std::move(layer));
  }
  return layers;
}

}  // namespace

Inspection inspect(const Model& model, const Arguments& arguments, const Console& console) {
  const WorkerFactory factory(arguments.worker);
  Inputs inputs(model, read_input_files(arguments.inputs.files), arguments.inputs);
  const bool made_up = arguments.inputs.files.empty();
  Inspection result = {sections_of(model)};
  try {
    inputs.make_up_missing();
    Worker worker = factory.create(model);
    inputs.bind(worker);
    check(worker.prepare());
    result.footprint = footprint_of(model, worker);
  } catch (const Failure& failure) {
    const std::string hint = made_up && has_free_sizes(model) ? " (free sizes were set to 1: give --shape or -i)" : "";
    if (!made_up || arguments.profile) throw Failure(failure.what() + hint);
    console.err << "warning: the layers' shapes are left out: " << printable(failure.what()) << hint << '\n';
  }
  result.layers = layers_of(model, inputs, result.footprint ? &*result.footprint : nullptr);
  result.summary = summary_text(model, result.footprint, made_up);

  if (arguments.profile) {
    const std::vector<double> times = Timer(model, inputs, arguments.seconds).time_layers(factory);
    result.microseconds = 0;
    for (InspectedLayer& layer : result.layers) *result.microseconds += layer.microseconds = times[layer.index];
  }
  return result;
}

std::string output_text(const InspectedLayer& layer) {
  return layer.stats.type == DataType::undefined ? "" : tensor_text(layer.stats.type, layer.stats.shape);
}

std::string weights_text(size_t bytes) { return bytes == 0 ? "" : bytes_text(bytes); }

std::string flops_text(int64_t flops) {
  if (flops < 1000) return flops == 0 ? "" : std::to_string(flops);
  const auto amount = static_cast<double>(flops);
  if (amount < 1e6) return fixed_text(amount / 1e3, 1) + " K";
  return amount < 1e9 ? fixed_text(amount / 1e6, 1) + " M" : fixed_text(amount / 1e9, 1) + " G";
}

}  // namespace sennet::tool

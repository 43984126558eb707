#include "tool/inspection/inspection.h"

#include <map>
#include <ostream>

#include "asset/asset.h"
#include "asset/nesting.h"
#include "tool/failure.h"
#include "tool/text.h"
#include "tool/timing.h"

namespace sennet::tool {
namespace {

/// "[1,64]", or "[?]" for a tensor that is not known.
std::string sizes_text(DataType type, const Shape& shape) {
  const std::string text = tensor_text(type, shape);
  return type == DataType::undefined ? "[?]" : text.substr(text.find('['));
}

/// The sizes_text of each value that is computed in a run, by its id. Constants are absent.
using ValueSizes = std::map<uint32_t, std::string>;

ValueSizes sizes_of_inputs(const Model& model, const Inputs& inputs) {
  ValueSizes sizes;
  for (int index = 0; index < model.input_count(); ++index) {
    const Tensor& given = inputs[index];
    const TensorInfo declared = model.input(index);
    const bool is_given = given.type != DataType::undefined;
    sizes[model.input_value(index)] =
        is_given ? sizes_text(given.type, given.shape) : sizes_text(declared.type, declared.shape);
  }
  return sizes;
}

std::string sizes_read_by(const LayerInfo& layer, const ValueSizes& sizes) {
  std::vector<std::string> read;
  for (const uint32_t value : layer.inputs) {
    if (value != kAbsentValue && sizes.contains(value)) read.push_back(sizes.at(value));
  }
  return join(read, " ");
}

void add_sizes_written_by(const InspectedLayer& layer, ValueSizes& sizes) {
  for (const uint32_t value : layer.info.outputs) {
    // A worker tells the shape of a layer's first output only.
    const DataType type = value == layer.info.outputs[0] ? layer.stats.type : DataType::undefined;
    sizes[value] = sizes_text(type, layer.stats.shape);
  }
}

std::string arithmetic_of(const runtime::Asset& asset, const runtime::Layer& layer) {
  using enum runtime::LayerType;
  switch (layer.type) {
    case QuantizedConv:
    case QuantizedDense:
    case QuantizedPool:
    case Requantize: return "int8";
    case BlockDense: return layer.as<runtime::BlockParams>().rounds_values ? "int8" : "float32";
    case Dequantize:
    case GatherBlocks:
    case Random: return "float32";
    case Assign:
    case BitCast:
    case Concat:
    case Custom:
    case DepthToSpace:
    case Expand:
    case Fail:
    case Gather:
    case GatherElements:
    case GatherPacked:
    case Pack:
    case Pad:
    case QuantizedPack:
    case Reshape:
    case Shape:
    case Slice:
    case Stack:
    case Transpose:
    case Where: return "";
    default: break;
  }
  if (runtime::definition(layer.type).has(runtime::kControl)) return "";
  return type_name(asset.type(layer.inputs.front()));
}

std::vector<InspectedLayer> layers_of(const Model& model, const Inputs& inputs,
                                      const std::optional<Footprint>& footprint) {
  ValueSizes sizes = sizes_of_inputs(model, inputs);
  runtime::NestingWalk nesting;
  std::vector<InspectedLayer> layers;
  for (int index = 0; index < model.layer_count(); ++index) {
    InspectedLayer layer = {.index = index, .info = model.layer(index)};
    layer.depth = nesting.visit(static_cast<uint32_t>(index), runtime::layer_type_named(layer.info.type)).depth;
    if (layer.info.shapes_only) continue;
    const runtime::Layer record = runtime::Asset(model.bytes()).layer(index);
    if (record.type == runtime::LayerType::BlockDense || record.type == runtime::LayerType::GatherBlocks) {
      layer.blocks = record.as<runtime::BlockParams>();
    }
    layer.arithmetic = arithmetic_of(runtime::Asset(model.bytes()), record);
    if (footprint) {
      layer.stats = footprint->layers[index];
      layer.input_shapes = sizes_read_by(layer.info, sizes);
    }
    add_sizes_written_by(layer, sizes);
    layers.push_back(std::move(layer));
  }
  return layers;
}

void add_times(const std::vector<double>& microseconds, Inspection& inspection) {
  double total = 0;
  for (InspectedLayer& layer : inspection.layers) {
    layer.microseconds = microseconds[layer.index];
    total += layer.microseconds;
  }
  inspection.microseconds = total;
}

}  // namespace

Inspection inspect(const Model& model, const Arguments& arguments, const Console& console) {
  const WorkerFactory factory(arguments.worker);
  Inputs inputs(model, read_input_files(arguments.inputs.files), arguments.inputs);
  const bool made_up = arguments.inputs.files.empty();
  Inspection result = {.sections = sections_of(model)};
  try {
    inputs.make_up_missing();
    Worker worker = factory.create(model);
    inputs.bind(worker);
    check(worker.prepare());
    result.footprint = footprint_of(model, worker);
  } catch (const Failure& failure) {
    const std::string hint = made_up && has_free_sizes(model) ? kFreeSizesHint : "";
    if (!made_up || arguments.profile) throw Failure(failure.what() + hint);
    console.err << "warning: the layers' shapes are left out: " << printable(failure.what()) << hint << '\n';
  }
  result.layers = layers_of(model, inputs, result.footprint);
  result.summary = summary_text(model, result.footprint, made_up);
  if (arguments.profile) add_times(Timer(model, inputs, arguments.seconds).time_layers(factory), result);
  return result;
}

std::string form_text(const InspectedLayer& layer) {
  if (!layer.blocks) return "";
  return " (" + std::to_string(layer.blocks->bits) + " bits, blocks of " + std::to_string(layer.blocks->block) +
         (layer.blocks->rounds_values ? ", int8 rows)" : ")");
}

std::string output_text(const InspectedLayer& layer) {
  return layer.stats.type == DataType::undefined ? "" : tensor_text(layer.stats.type, layer.stats.shape);
}

std::string weights_text(size_t bytes) { return bytes == 0 ? "" : bytes_text(bytes); }

std::string flops_text(int64_t flops) {
  if (flops == 0) return "";
  if (flops < 1000) return std::to_string(flops);
  const auto amount = static_cast<double>(flops);
  if (amount < 1e6) return fixed_text(amount / 1e3, 1) + " K";
  if (amount < 1e9) return fixed_text(amount / 1e6, 1) + " M";
  return fixed_text(amount / 1e9, 1) + " G";
}

}  // namespace sennet::tool

#include "tool/onnx_outline.h"

#include "barracuda/nn_model.h"
#include "onnx/node_order.h"
#include "tool/failure.h"
#include "tool/files.h"

namespace sennet::tool {
namespace {

OnnxOutline::Producer producer_of(const importer::OnnxNode& node) {
  std::vector<std::string_view> reads;
  importer::collect_reads(node, reads);
  OnnxOutline::Producer producer = {
      .op_type = node.op_type, .node = node.name, .inputs = {reads.begin(), reads.end()}, .outputs = node.outputs};
  for (const importer::OnnxAttribute& attribute : node.attributes) {
    if (attribute.ints.size() == 1) producer.integers[attribute.name] = attribute.ints[0];
  }
  return producer;
}

/// Only says what each layer reads.
OnnxOutline outline_of(const importer::NnModel& model) {
  OnnxOutline outline;
  for (const importer::NnLayer& layer : model.layers) {
    const std::string name(layer.name);
    outline.producers[name] = std::make_shared<OnnxOutline::Producer>(OnnxOutline::Producer{
        .op_type = "Barracuda", .node = name, .inputs = {layer.inputs.begin(), layer.inputs.end()}, .outputs = {name}});
  }
  return outline;
}

}  // namespace

OnnxOutline read_outline(const std::string& path, const ImportLimits& limits) {
  // Each weight file is noted and then called missing, which is an error only once a node needs its tensor.
  std::set<std::string> locations;
  const auto note = [](void* found, const char* location, std::span<const std::byte>*) {
    static_cast<std::set<std::string>*>(found)->insert(location);
    return false;
  };
  const ImportOptions options = {.external_data = {note, &locations}, .limits = limits};
  importer::Session session(options);
  const std::string contents = read_file(path);
  if (importer::is_nn_file(bytes_of(contents))) {
    return outline_of(importer::read_nn(bytes_of(contents), session).value_or(importer::NnModel()));
  }
  const std::optional<importer::OnnxModel> model = importer::read_onnx(bytes_of(contents), nullptr, session);
  if (!model) throw Failure(path + ": " + session.failure().message());

  OnnxOutline outline;
  const std::filesystem::path folder = to_path(path).parent_path();
  for (const std::string& location : locations) outline.weight_files.insert(folder / to_path(location));
  for (const importer::OnnxValue& input : model->graph.inputs) outline.inputs.push_back(input.name);
  for (const importer::OnnxTensor& tensor : model->graph.initializers) outline.initializers[tensor.name] = tensor.shape;
  for (const importer::OnnxNode& node : model->graph.nodes) {
    const auto producer = std::make_shared<OnnxOutline::Producer>(producer_of(node));
    outline.nodes.push_back(producer);
    for (const std::string& output : node.outputs) {
      if (!output.empty()) outline.producers[output] = producer;
    }
  }
  return outline;
}

}  // namespace sennet::tool

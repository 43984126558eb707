#include "tool/onnx_outline.h"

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

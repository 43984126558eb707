#include "tool/onnx_outline.h"

#include "onnx/onnx_model.h"
#include "tool/failure.h"
#include "tool/files.h"

namespace sennet::tool {
namespace {

void collect_reads(const importer::OnnxNode& node, std::vector<std::string>& names) {
  names.insert(names.end(), node.inputs.begin(), node.inputs.end());
  for (const importer::OnnxAttribute& attribute : node.attributes) {
    if (!attribute.graph) continue;
    for (const importer::OnnxNode& inner : attribute.graph->nodes) collect_reads(inner, names);
    for (const importer::OnnxValue& output : attribute.graph->outputs) names.push_back(output.name);
  }
}

}  // namespace

OnnxOutline read_outline(const std::filesystem::path& path, const ImportLimits& limits) {
  // The reader does not mind a missing weight file: that is an error only once a node needs the tensor.
  std::set<std::string> locations;
  const auto note = [](void* found, const char* location, std::span<const std::byte>*) {
    static_cast<std::set<std::string>*>(found)->insert(location);
    return false;
  };
  const ImportOptions options = {.external_data = {note, &locations}, .limits = limits};
  importer::Session session(options);
  const std::string contents = read_file(path);
  const std::optional<importer::OnnxModel> model = importer::read_onnx(bytes_of(contents), nullptr, session);
  if (!model) throw Failure(path.string() + ": " + session.failure().message());

  OnnxOutline outline;
  for (const std::string& location : locations) outline.weight_files.insert(path.parent_path() / location);
  for (const importer::OnnxNode& node : model->graph.nodes) {
    OnnxOutline::Producer producer = {node.op_type, node.name};
    collect_reads(node, producer.inputs);
    for (const std::string& output : node.outputs) {
      if (!output.empty()) outline.producers[output] = producer;
    }
  }
  return outline;
}

}  // namespace sennet::tool

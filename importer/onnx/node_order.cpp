#include "onnx/node_order.h"

#include <unordered_map>

namespace sennet::importer {

void collect_reads(const OnnxNode& node, std::vector<std::string_view>& names) {
  names.insert(names.end(), node.inputs.begin(), node.inputs.end());
  for (const OnnxAttribute& attribute : node.attributes) {
    if (!attribute.graph) continue;
    std::vector<std::string_view> inner;
    NameSet own;
    for (const OnnxValue& input : attribute.graph->inputs) own.insert(input.name);
    for (const OnnxTensor& tensor : attribute.graph->initializers) own.insert(tensor.name);
    for (const OnnxValue& output : attribute.graph->outputs) inner.push_back(output.name);
    for (const OnnxNode& child : attribute.graph->nodes) {
      own.insert(child.outputs.begin(), child.outputs.end());
      collect_reads(child, inner);
    }
    for (const std::string_view name : inner) {
      if (own.insert(name).second) names.push_back(name);
    }
  }
}

std::string label_of(const OnnxNode& node) {
  // Each of the node's layers gets a copy, and a message must have room for more.
  constexpr size_t kLongest = 256;
  return (!node.name.empty() || node.outputs.empty() ? node.name : node.outputs[0]).substr(0, kLongest);
}

Result<std::vector<const OnnxNode*>> needed_nodes(const OnnxGraph& graph, std::span<const std::string_view> wanted) {
  const size_t count = graph.nodes.size();
  std::unordered_map<std::string_view, size_t> producers(count);
  for (size_t i = 0; i < count; ++i) {
    for (const std::string& name : graph.nodes[i].outputs) {
      if (!name.empty() && !producers.emplace(name, i).second)
        return error(ErrorCode::invalid_model, "the value '{}' is produced twice", name);
    }
  }

  enum Mark : uint8_t { unneeded, needed, open, placed };
  std::vector<Mark> marks(count, unneeded);
  std::vector<std::vector<size_t>> sources(count + 1);
  std::vector<std::string_view> names(wanted.begin(), wanted.end());
  for (std::vector<size_t> pending = {count}; !pending.empty(); names.clear()) {
    const size_t reader = pending.back();
    pending.pop_back();
    if (reader < count) collect_reads(graph.nodes[reader], names);
    for (const std::string_view name : names) {
      const auto found = producers.find(name);
      if (found == producers.end()) continue;
      sources[reader].push_back(found->second);
      if (std::exchange(marks[found->second], needed) == unneeded) pending.push_back(found->second);
    }
  }

  std::vector<const OnnxNode*> order;
  std::vector<size_t> path;
  for (size_t first = 0; first < count; ++first) {
    if (marks[first] == needed) path.push_back(first);
    while (!path.empty()) {
      const size_t current = path.back();
      marks[current] = open;
      if (sources[current].empty()) {
        marks[current] = placed;
        order.push_back(&graph.nodes[current]);
        path.pop_back();
        continue;
      }
      const size_t source = sources[current].back();
      sources[current].pop_back();
      if (marks[source] == open)
        return error(ErrorCode::invalid_model, "the graph has a cycle through node '{}'",
                     label_of(graph.nodes[source]));
      if (marks[source] == needed) path.push_back(source);
    }
  }
  return order;
}

}  // namespace sennet::importer

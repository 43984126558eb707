#include "onnx/node_order.h"

#include <unordered_map>

#include "platform/assert.h"

// A search back from the wanted values finds the nodes that matter, and a second, depth first, sorts them. Both keep
// their own stack, since a chain of nodes can be far longer than a thread's stack is deep.
namespace sennet::importer {
namespace {

/// Adds, once each, the names that a subgraph reads and does not define.
void collect_outer_reads(const OnnxGraph& graph, std::vector<std::string_view>& names) {
  NameSet known;
  std::vector<std::string_view> reads;
  for (const OnnxValue& input : graph.inputs) known.insert(input.name);
  for (const OnnxTensor& tensor : graph.initializers) known.insert(tensor.name);
  for (const OnnxValue& output : graph.outputs) reads.push_back(output.name);
  for (const OnnxNode& node : graph.nodes) {
    known.insert(node.outputs.begin(), node.outputs.end());
    collect_reads(node, reads);
  }
  for (const std::string_view name : reads) {
    const bool is_new = known.insert(name).second;
    if (is_new) names.push_back(name);
  }
}

/// Nodes go by their index in the graph. Call the steps in their order here.
class NodeSorter {
 public:
  explicit NodeSorter(const OnnxGraph& graph)
      : nodes_(graph.nodes),
        producers_(nodes_.size()),
        marks_(nodes_.size(), Mark::unneeded),
        sources_(nodes_.size()) {}

  Status find_producers() {
    for (size_t node = 0; node < nodes_.size(); ++node) {
      for (const std::string& name : nodes_[node].outputs) {
        if (name.empty()) continue;
        const bool is_first = producers_.emplace(name, node).second;
        if (!is_first) return error(ErrorCode::invalid_model, "the value '{}' is produced twice", name);
      }
    }
    return {};
  }

  void mark_needed(std::span<const std::string_view> wanted) {
    std::vector<size_t> pending;
    need_producers(wanted, pending);
    std::vector<std::string_view> reads;
    while (!pending.empty()) {
      const size_t node = pending.back();
      pending.pop_back();
      reads.clear();
      collect_reads(nodes_[node], reads);
      sources_[node] = need_producers(reads, pending);
    }
  }

  /// Starting from each node in turn leaves a file that is sorted already as it is.
  Result<std::vector<const OnnxNode*>> sort() {
    for (size_t node = 0; node < nodes_.size(); ++node) {
      if (marks_[node] != Mark::needed) continue;
      if (Status status = place_after_sources(node); !status) return status;
    }
    return std::move(order_);
  }

 private:
  enum class Mark : uint8_t { unneeded, needed, on_path, placed };

  /// Returns the nodes that produce these names, and adds those that were not needed before to `pending`.
  std::vector<size_t> need_producers(std::span<const std::string_view> names, std::vector<size_t>& pending) {
    std::vector<size_t> nodes;
    for (const std::string_view name : names) {
      const auto found = producers_.find(name);
      if (found == producers_.end()) continue;
      const size_t node = found->second;
      nodes.push_back(node);
      if (marks_[node] == Mark::unneeded) pending.push_back(node);
      marks_[node] = Mark::needed;
    }
    return nodes;
  }

  Status place_after_sources(size_t first) {
    SENNET_ASSERT(path_.empty());
    path_.push_back(first);
    while (!path_.empty()) {
      const size_t node = path_.back();
      if (sources_[node].empty()) {
        marks_[node] = Mark::placed;
        order_.push_back(&nodes_[node]);
        path_.pop_back();
        continue;
      }

      marks_[node] = Mark::on_path;
      const size_t source = sources_[node].back();
      sources_[node].pop_back();
      if (marks_[source] == Mark::on_path) {
        return error(ErrorCode::invalid_model, "the graph has a cycle through node '{}'", label_of(nodes_[source]));
      }
      if (marks_[source] == Mark::needed) path_.push_back(source);
    }
    return {};
  }

  const std::vector<OnnxNode>& nodes_;
  std::unordered_map<std::string_view, size_t> producers_;
  std::vector<Mark> marks_;
  /// For each needed node, those that it reads from and that the sort has yet to look at.
  std::vector<std::vector<size_t>> sources_;
  /// Nodes that each wait for the next.
  std::vector<size_t> path_;
  std::vector<const OnnxNode*> order_;
};

}  // namespace

void collect_reads(const OnnxNode& node, std::vector<std::string_view>& names) {
  names.insert(names.end(), node.inputs.begin(), node.inputs.end());
  for (const OnnxAttribute& attribute : node.attributes) {
    if (attribute.graph) collect_outer_reads(*attribute.graph, names);
  }
}

std::string label_of(const OnnxNode& node) {
  // In bytes. Each of the node's layers gets a copy, and a message must have room for more.
  constexpr size_t kLongestLabel = 256;
  const bool goes_by_output = node.name.empty() && !node.outputs.empty();
  const std::string& label = goes_by_output ? node.outputs.front() : node.name;
  return label.substr(0, kLongestLabel);
}

Result<std::vector<const OnnxNode*>> needed_nodes(const OnnxGraph& graph, std::span<const std::string_view> wanted) {
  NodeSorter sorter(graph);
  if (Status status = sorter.find_producers(); !status) return status;
  sorter.mark_needed(wanted);
  return sorter.sort();
}

}  // namespace sennet::importer

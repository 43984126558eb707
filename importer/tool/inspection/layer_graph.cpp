// Two passes down the run: the first gives each node its row, and the second its lane.
#include "tool/inspection/layer_graph.h"

#include <algorithm>
#include <map>
#include <set>

namespace sennet::tool {

using Node = LayerGraph::Node;

namespace {

/// An input stands just above its first reader, and an output just below its last writer, which keeps the lanes few.
class RowOrder {
 public:
  RowOrder(const Model& model, const std::vector<InspectedLayer>& layers) : model_(model) {
    const auto layer_count = static_cast<int>(layers.size());
    for (int index = 0; index < model.input_count(); ++index) unread_inputs_[model.input_value(index)] = index;
    find_last_writers(layers);

    for (int index = 0; index < layer_count; ++index) {
      add_layer(index, layers[index].info);
      add_outputs_after(index);
    }
    for (const auto& [value, index] : unread_inputs_) rows_.push_back({.kind = Node::input, .index = index});
    add_outputs_after(layer_count);
  }

  const std::vector<Node>& rows() const { return rows_; }

 private:
  /// An output that no layer writes goes behind them all.
  void find_last_writers(const std::vector<InspectedLayer>& layers) {
    std::map<uint32_t, int> last_writers;
    for (int index = 0; index < std::ssize(layers); ++index) {
      for (const uint32_t value : layers[index].info.outputs) last_writers[value] = index;
    }
    for (int index = 0; index < model_.output_count(); ++index) {
      const auto writer = last_writers.find(model_.output_value(index));
      const int layer = writer == last_writers.end() ? static_cast<int>(layers.size()) : writer->second;
      outputs_after_[layer].push_back(index);
    }
  }

  void add_layer(int index, const LayerInfo& layer) {
    std::set<size_t> sources;
    for (const uint32_t value : layer.inputs) {
      if (const auto input = unread_inputs_.extract(value)) {
        row_of_[value] = rows_.size();
        rows_.push_back({.kind = Node::input, .index = input.mapped()});
      }
      if (value != kAbsentValue && row_of_.contains(value)) sources.insert(row_of_[value]);
    }
    for (const uint32_t value : layer.outputs) {
      // Each branch writes the same variable, and its readers depend on them all.
      if (value != kAbsentValue && row_of_.contains(value)) sources.insert(row_of_[value]);
      row_of_[value] = rows_.size();
    }
    rows_.push_back({.kind = Node::layer, .index = index, .sources = {sources.begin(), sources.end()}});
  }

  void add_outputs_after(int layer) {
    for (const int output : outputs_after_[layer]) {
      rows_.push_back({.kind = Node::output, .index = output});
      const auto writer = row_of_.find(model_.output_value(output));
      if (writer != row_of_.end()) rows_.back().sources = {writer->second};
    }
  }

  const Model& model_;
  std::vector<Node> rows_;
  /// By value: the row that last wrote it.
  std::map<uint32_t, size_t> row_of_;
  /// By value: the index of an input that has no row yet.
  std::map<uint32_t, int> unread_inputs_;
  /// By layer: the indices of the outputs that follow it.
  std::map<int, std::vector<int>> outputs_after_;
};

/// A node continues a lane that ends in it, or else takes the leftmost free one, or else opens another.
void assign_lanes(LayerGraph& graph) {
  std::vector<size_t> last_reader(graph.rows.size());
  for (size_t row = 0; row < graph.rows.size(); ++row) {
    for (const size_t source : graph.rows[row].sources) last_reader[source] = row;
  }

  std::set<size_t> free_lanes;
  for (size_t row = 0; row < graph.rows.size(); ++row) {
    Node& node = graph.rows[row];
    std::set<size_t> ended;
    for (const size_t source : node.sources) {
      if (last_reader[source] == row) ended.insert(graph.rows[source].lane);
    }
    if (!ended.empty()) {
      node.lane = *ended.begin();
    } else if (!free_lanes.empty()) {
      node.lane = *free_lanes.begin();
    } else {
      node.lane = graph.lanes++;
    }

    // The lane stays taken only if a later row reads this node.
    free_lanes.merge(ended);
    if (last_reader[row] > row) {
      free_lanes.erase(node.lane);
    } else {
      free_lanes.insert(node.lane);
    }
  }
}

}  // namespace

LayerGraph lay_out(const Model& model, const Inspection& inspection) {
  LayerGraph graph = {.rows = RowOrder(model, inspection.layers).rows()};
  assign_lanes(graph);
  return graph;
}

}  // namespace sennet::tool

#include "tool/layer_graph.h"

#include <algorithm>
#include <map>
#include <set>

namespace sennet::tool {
namespace {

using Node = LayerGraph::Node;

/// An input stands just above its first reader, and an output just below its last writer, which keeps the lanes few.
std::vector<Node> order_rows(const Model& model, const std::vector<InspectedLayer>& layers) {
  std::map<uint32_t, int> unread_inputs, last_writers;
  for (int index = 0; index < model.input_count(); ++index) unread_inputs[model.input_value(index)] = index;
  for (int index = 0; index < std::ssize(layers); ++index) {
    for (const uint32_t value : layers[index].info.outputs) last_writers[value] = index;
  }
  std::multimap<int, int> outputs_after;
  for (int index = 0; index < model.output_count(); ++index) {
    const auto writer = last_writers.find(model.output_value(index));
    outputs_after.emplace(writer == last_writers.end() ? static_cast<int>(layers.size()) : writer->second, index);
  }

  std::vector<Node> rows;
  std::map<uint32_t, size_t> row_of;
  const auto add_outputs_after = [&](int layer) {
    for (auto [output, end] = outputs_after.equal_range(layer); output != end; ++output) {
      rows.push_back({Node::output, output->second});
      const auto writer = row_of.find(model.output_value(output->second));
      if (writer != row_of.end()) rows.back().sources = {writer->second};
    }
  };
  for (int index = 0; index < std::ssize(layers); ++index) {
    std::set<size_t> sources;
    for (const uint32_t value : layers[index].info.inputs) {
      if (const auto input = unread_inputs.extract(value)) {
        row_of[value] = rows.size();
        rows.push_back({Node::input, input.mapped()});
      }
      if (value != 0 && row_of.contains(value)) sources.insert(row_of[value]);
    }
    for (const uint32_t value : layers[index].info.outputs) {
      // Each branch writes the same variable, and its readers depend on them all.
      if (value != 0 && row_of.contains(value)) sources.insert(row_of[value]);
      row_of[value] = rows.size();
    }
    rows.push_back({Node::layer, index, {sources.begin(), sources.end()}});
    add_outputs_after(index);
  }
  for (const auto& input : unread_inputs) rows.push_back({Node::input, input.second});
  add_outputs_after(static_cast<int>(layers.size()));
  return rows;
}

}  // namespace

LayerGraph lay_out(const Model& model, const Inspection& inspection) {
  LayerGraph graph = {order_rows(model, inspection.layers)};
  std::vector<size_t> last_reader(graph.rows.size());
  for (size_t row = 0; row < graph.rows.size(); ++row) {
    for (const size_t source : graph.rows[row].sources) last_reader[source] = row;
  }
  std::set<size_t> free_lanes;
  for (size_t row = 0; row < graph.rows.size(); ++row) {
    Node& node = graph.rows[row];
    // A node continues a lane that ends in it, where there is one.
    std::set<size_t> ended;
    for (const size_t source : node.sources) {
      if (last_reader[source] == row) ended.insert(graph.rows[source].lane);
    }
    node.lane = !ended.empty() ? *ended.begin() : !free_lanes.empty() ? *free_lanes.begin() : graph.lanes++;
    free_lanes.merge(ended);
    if (last_reader[row] > row) {
      free_lanes.erase(node.lane);
    } else {
      free_lanes.insert(node.lane);
    }
  }
  return graph;
}

}  // namespace sennet::tool

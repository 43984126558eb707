#include "passes/passes.h"
#include "passes/shared/patterns.h"
#include "passes/shared/reorder.h"
#include "platform/assert.h"

// Games hold images channels-last, as the layers do. This gives the model's image inputs and outputs that layout, by
// adding a transpose at each, which sink_transposes then cancels with the network's own. An input or output is an image
// if the network itself transposes it from or to channels-first. State keeps its layout, since both its ends must
// agree.
namespace sennet::importer {
namespace {

Axes channels_last_order() { return moving_axis(kImageRank, 1, kImageRank - 1); }
Axes channels_first_order() { return moving_axis(kImageRank, kImageRank - 1, 1); }

bool transposes_by(const Node& node, const Axes& order) {
  return node.type == LayerType::Transpose && node.params == order;
}

/// The values that come from a transpose to channels-first, through layers of free layout.
std::vector<bool> find_image_results(Graph& graph) {
  const std::vector<Node*>& nodes = graph.sweep();
  std::vector<bool> images(graph.value_count());
  const Axes order = channels_first_order();
  for (const Node* node : nodes) {
    bool is_image = transposes_by(*node, order);
    for (const Expr& input : std::span(node->inputs).first(free_layout_inputs(*node))) {
      if (images[input.id()]) is_image = true;
    }
    if (is_image && node->out().rank() == kImageRank) images[node->out().id()] = true;
  }
  return images;
}

/// The values that lead to a transpose to channels-last, through layers of free layout.
std::vector<bool> find_image_sources(Graph& graph) {
  const std::vector<Node*>& nodes = graph.sweep();
  std::vector<bool> images(graph.value_count());
  const Axes order = channels_last_order();
  for (size_t place = nodes.size(); place > 0; --place) {
    const Node& node = *nodes[place - 1];
    const bool turns = transposes_by(node, order);
    for (const Expr& input : std::span(node.inputs).first(turns ? 1 : free_layout_inputs(node))) {
      if (input.rank() == kImageRank && (turns || images[node.out().id()])) images[input.id()] = true;
    }
  }
  return images;
}

/// `end` says whether the index counts inputs or outputs.
bool carries_state(const Interface& interface, int32_t StateRecord::*end, size_t index) {
  return std::any_of(interface.states.begin(), interface.states.end(),
                     [&](const StateRecord& state) { return state.*end == static_cast<int32_t>(index); });
}

void mark_channels_last(Port& port) {
  port.layout = Layout::channels_last;
  port.size_names.resize(kImageRank);
  std::rotate(port.size_names.begin() + 1, port.size_names.begin() + 2, port.size_names.end());
}

void move_default_channels_last(Graph& graph, DataType type, Port& port) {
  const Expr moved = to_channels_last(graph.constant(type, port.default_shape, port.default_elements), kImageRank);
  port.default_shape = moved.constant().shape;
  port.default_elements = moved.value().data;
}

void move_output_channels_last(Graph& graph, Interface& interface, size_t index) {
  graph.origin = interface.outputs[index].name;
  graph.roots[index] = to_channels_last(graph.roots[index], kImageRank);
  mark_channels_last(interface.outputs[index]);
}

void move_input_channels_last(Graph& graph, Interface& interface, size_t index) {
  Port& port = interface.inputs[index];
  const Expr old = graph.inputs[index];
  graph.origin = port.name;
  graph.inputs[index] = graph.input(old.type(), Dims{old.size(0), old.size(2), old.size(3), old.size(1)});
  graph.prepend([&] { graph.replace(old, to_channels_first(graph.inputs[index], kImageRank)); });
  mark_channels_last(port);
  if (port.default_elements) move_default_channels_last(graph, old.type(), port);

  // A state whose batch follows an axis of this input must follow it to its new place.
  for (StateRecord& state : interface.states) {
    if (state.leader != static_cast<int32_t>(index)) continue;
    state.leader_axis = static_cast<int32_t>(channels_first_order()[state.leader_axis]);
  }
}

}  // namespace

void move_io_channels_last(Graph& graph, Interface& interface) {
  SENNET_ASSERT(interface.inputs.size() == graph.inputs.size() && interface.outputs.size() <= graph.roots.size());
  // Both searches come first, so that neither finds the transposes that are added below.
  const std::vector<bool> results = find_image_results(graph);
  const std::vector<bool> sources = find_image_sources(graph);
  for (size_t index = 0; index < interface.outputs.size(); ++index) {
    if (contains(results, graph.roots[index]) && !carries_state(interface, &StateRecord::output, index)) {
      move_output_channels_last(graph, interface, index);
    }
  }
  for (size_t index = 0; index < interface.inputs.size(); ++index) {
    if (contains(sources, graph.inputs[index]) && !carries_state(interface, &StateRecord::input, index)) {
      move_input_channels_last(graph, interface, index);
    }
  }
}

}  // namespace sennet::importer

#include "passes/layout.h"
#include "passes/passes.h"
#include "passes/patterns.h"

// An input or output is an image if the network itself transposes it from or to channels-first.
namespace sennet::importer {
namespace {

constexpr int kImageRank = 4;

/// Values that layers of free layout connect with such a transpose: ahead of them, or with `forward`, behind them.
std::vector<bool> find_images(Graph& graph, bool forward) {
  std::vector<Node*> nodes = graph.sweep();
  if (!forward) std::reverse(nodes.begin(), nodes.end());
  std::vector<bool> images(graph.value_count());
  const Axes turn = forward ? moving_axis(kImageRank, kImageRank - 1, 1) : moving_axis(kImageRank, 1, kImageRank - 1);
  for (const Node* node : nodes) {
    const bool turns = node->type == LayerType::Transpose && node->params == turn;
    for (size_t i = 0; i < (turns ? 1 : free_layout_inputs(*node)); ++i) {
      const Expr from = forward ? node->in(i) : node->out(), to = forward ? node->out() : node->in(i);
      if (to.rank() == kImageRank && (turns || images[from.id()])) images[to.id()] = true;
    }
  }
  return images;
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

}  // namespace

void move_io_channels_last(Graph& graph, Interface& interface) {
  const auto is_state = [&](int32_t StateRecord::*side, size_t index) {
    return std::any_of(interface.states.begin(), interface.states.end(),
                       [&](const StateRecord& s) { return s.*side == static_cast<int32_t>(index); });
  };
  const std::vector<bool> results = find_images(graph, true), sources = find_images(graph, false);
  for (size_t i = 0; i < interface.outputs.size(); ++i) {
    if (!contains(results, graph.roots[i]) || is_state(&StateRecord::output, i)) continue;
    graph.origin = interface.outputs[i].name;
    graph.roots[i] = to_channels_last(graph.roots[i], kImageRank);
    mark_channels_last(interface.outputs[i]);
  }
  for (size_t i = 0; i < interface.inputs.size(); ++i) {
    const Expr old = graph.inputs[i];
    if (!contains(sources, old) || is_state(&StateRecord::input, i)) continue;
    graph.origin = interface.inputs[i].name;
    graph.inputs[i] = graph.input(old.type(), Dims{old.size(0), old.size(2), old.size(3), old.size(1)});
    graph.prepend([&] { graph.replace(old, to_channels_first(graph.inputs[i], kImageRank)); });
    mark_channels_last(interface.inputs[i]);
    if (interface.inputs[i].default_elements) move_default_channels_last(graph, old.type(), interface.inputs[i]);
    for (StateRecord& state : interface.states) {
      if (state.leader == static_cast<int32_t>(i))
        state.leader_axis = static_cast<int32_t>(moving_axis(kImageRank, kImageRank - 1, 1)[state.leader_axis]);
    }
  }
}

}  // namespace sennet::importer

#pragma once

#include "asset/format.h"
#include "graph/graph.h"

// What a front end tells the emitter about a model's edge, which the graph of its layers does not hold.
namespace sennet::importer {

/// An input or an output of the model.
struct Port {
  std::string name;
  /// By axis, and empty where the file has none. It may be shorter than the rank.
  std::vector<std::string> size_names;
  Layout layout = Layout::as_exported;
  /// What an input holds while the caller has not set it, in the input's type and axis order. Null without a default.
  SharedBytes default_elements;
  Shape default_shape;
};

/// A tensor of state that grows: an input, and the output that is this input with new entries behind it.
struct Cache {
  int input = 0;
  int output = 0;
  int axis = 0;
};

/// What an asset holds beside its layers.
struct Interface {
  /// One for each of Graph::inputs.
  std::vector<Port> inputs;
  /// One for each of the first Graph::roots. The other roots are the named constants.
  std::vector<Port> outputs;
  std::vector<std::string> constant_names;
  /// The outputs that feed inputs of the next run.
  std::vector<StateRecord> states;
  /// Their outputs are gone once they grow in place.
  std::vector<Cache> caches;
  /// Only with caches.
  GrowthRecord growth = {};
  std::vector<std::pair<std::string, std::string>> metadata;
};

}  // namespace sennet::importer

#pragma once

#include "graph/graph.h"

namespace sennet::importer {

/// An operation as the Layer that the runtime's checks and shape rules take. It must not outlive the operation.
class LayerView {
 public:
  LayerView(Graph& graph, const Operation& operation, size_t output_count) : output_ids_(output_count, kAnyOutput) {
    for (const Expr& input : operation.inputs) input_ids_.push_back(input.id());
    layer_ = {.type = operation.type,
              .inputs = input_ids_,
              .outputs = output_ids_,
              .params = operation.params,
              .program = operation.program};
    types_ = {.type_of = type_in_graph, .context = &graph};
  }
  LayerView(const LayerView&) = delete;
  LayerView& operator=(const LayerView&) = delete;

  const Layer& layer() const { return layer_; }
  Status check() const { return check_layer(layer_, types_); }
  /// Only if check() has passed.
  DataType type_of_output(size_t output) const { return output_type(layer_, output, types_); }

 private:
  /// The outputs may not exist yet, and checks and rules only ask whether one is absent.
  static constexpr ValueId kAnyOutput = kAbsent + 1;

  static DataType type_in_graph(const void* graph, ValueId id) {
    return Expr(*static_cast<Graph*>(const_cast<void*>(graph)), id).type();
  }

  std::vector<ValueId> input_ids_;
  std::vector<ValueId> output_ids_;
  Layer layer_;
  TypeLookup types_;
};

}  // namespace sennet::importer

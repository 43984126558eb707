#pragma once

#include <vector>

#include "sennet_onnx.pb.h"

namespace sennet::fuzz {

using Nodes = google::protobuf::RepeatedPtrField<proto::Node>;

/// All that a model holds, in its subgraphs and functions too, and ways to add to it.
class ModelParts {
 public:
  struct Site {
    proto::Node* node;
    /// The list that holds it, whose order does not matter.
    Nodes* list;
  };

  explicit ModelParts(proto::Model& whole);

  std::string new_name();
  /// Adds a node, and returns it with one output.
  proto::Node& add_node(Nodes& list, const char* type, const std::vector<std::string>& inputs);
  /// Adds a Constant node, and returns its name.
  std::string add_ints(Nodes& list, const std::vector<int64_t>& numbers);
  /// The name of a bool input of the model, which import cannot know.
  std::string gate();
  /// Puts `prefix` in front of every value's name.
  void rename_all(const std::string& prefix);

  proto::Model& model;
  proto::Graph& main;
  std::vector<Site> sites;
  std::vector<proto::Graph*> graphs;
  std::vector<proto::Tensor*> tensors;
  /// Of all values.
  std::vector<std::string> names;

 private:
  void collect(proto::Graph& graph);
  void collect(Nodes& list);

  int new_names_ = 0;
};

proto::Attribute& add_attribute(proto::Node& node, const char* name);

}  // namespace sennet::fuzz

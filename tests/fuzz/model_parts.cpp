#include "fuzz/model_parts.h"

#include <algorithm>

#include "sennet/tensor.h"

namespace sennet::fuzz {

ModelParts::ModelParts(proto::Model& whole) : model(whole), main(*whole.mutable_graph()) {
  collect(main);
  for (proto::Function& function : *model.mutable_functions()) collect(*function.mutable_node());
}

void ModelParts::collect(proto::Graph& graph) {
  graphs.push_back(&graph);
  for (const proto::ValueInfo& input : graph.input()) names.push_back(input.name());
  for (proto::Tensor& tensor : *graph.mutable_initializer()) {
    tensors.push_back(&tensor);
    names.push_back(tensor.name());
  }
  collect(*graph.mutable_node());
}

void ModelParts::collect(Nodes& list) {
  for (proto::Node& node : list) {
    sites.push_back({&node, &list});
    names.insert(names.end(), node.output().begin(), node.output().end());
    for (proto::Attribute& attribute : *node.mutable_attribute()) {
      if (attribute.has_t()) tensors.push_back(attribute.mutable_t());
      if (attribute.has_g()) collect(*attribute.mutable_g());
    }
  }
}

std::string ModelParts::new_name() { return "v" + std::to_string(names.size()) + "_" + std::to_string(new_names_++); }

proto::Node& ModelParts::add_node(Nodes& list, const char* type, const std::vector<std::string>& inputs) {
  proto::Node& node = *list.Add();
  node.set_op_type(type);
  for (const std::string& input : inputs) node.add_input(input);
  node.add_output(new_name());
  return node;
}

std::string ModelParts::add_ints(Nodes& list, const std::vector<int64_t>& numbers) {
  proto::Node& node = add_node(list, "Constant", {});
  proto::Attribute& value = add_attribute(node, "value_ints");
  for (const int64_t number : numbers) value.add_ints(number);
  return node.output(0);
}

std::string ModelParts::gate() {
  if (std::none_of(main.input().begin(), main.input().end(),
                   [](const auto& input) { return input.name() == "gate"; })) {
    proto::ValueInfo& input = *main.add_input();
    input.set_name("gate");
    input.mutable_type()->mutable_tensor_type()->set_elem_type(static_cast<int>(DataType::boolean));
    input.mutable_type()->mutable_tensor_type()->mutable_shape();
  }
  return "gate";
}

void ModelParts::rename_all(const std::string& prefix) {
  const auto rename = [&](std::string& name) { name.insert(0, name.empty() ? "" : prefix); };
  for (const Site& site : sites) {
    for (std::string& name : *site.node->mutable_input()) rename(name);
    for (std::string& name : *site.node->mutable_output()) rename(name);
  }
  for (proto::Tensor* tensor : tensors) rename(*tensor->mutable_name());
  for (proto::Graph* graph : graphs) {
    for (proto::ValueInfo& value : *graph->mutable_input()) rename(*value.mutable_name());
    for (proto::ValueInfo& value : *graph->mutable_output()) rename(*value.mutable_name());
  }
}

proto::Attribute& add_attribute(proto::Node& node, const char* name) {
  proto::Attribute& attribute = *node.add_attribute();
  attribute.set_name(name);
  return attribute;
}

}  // namespace sennet::fuzz

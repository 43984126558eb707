// Changes to a model's nodes.

#include <map>

#include "fuzz/examples.h"
#include "fuzz/mutate.h"
#include "sennet/tensor.h"

namespace sennet::fuzz {
namespace {

using Site = ModelParts::Site;

/// What the examples teach about operators.
struct Vocabulary {
  std::vector<proto::Node> nodes;
  std::map<std::string, std::vector<proto::Attribute>> by_operator;
  std::map<std::string, std::vector<proto::Attribute>> by_name;

  Vocabulary() {
    for (const proto::Model& model : examples()) {
      for (const proto::Node& node : model.graph().node()) {
        nodes.push_back(node);
        for (const proto::Attribute& attribute : node.attribute()) {
          by_operator[node.op_type()].push_back(attribute);
          by_name[attribute.name()].push_back(attribute);
        }
      }
    }
  }
};

const Vocabulary& vocabulary() {
  static const Vocabulary known;
  return known;
}

template <class List, class Make>
void change_list(List& list, Choices& choices, Make make) {
  const int kind = list.empty() ? 0 : choices.below(8);
  if (kind == 0) return list.Add(make(0));
  if (kind == 1) return list.RemoveLast();
  auto& chosen = choices.among(list);
  chosen = make(chosen);
  if (kind == 2) std::fill(list.begin(), list.end(), chosen);
}

void change_attribute(proto::Node& node, Choices& choices) {
  const Vocabulary& known = vocabulary();
  if (const auto own = known.by_operator.find(node.op_type()); own != known.by_operator.end() && choices.one_in(4)) {
    const proto::Attribute& added = choices.among(own->second);
    for (proto::Attribute& attribute : *node.mutable_attribute()) {
      if (attribute.name() == added.name()) return void(attribute = added);
    }
    return void(*node.add_attribute() = added);
  }

  if (node.attribute().empty()) return;
  const int index = choices.below(node.attribute_size());
  proto::Attribute& a = *node.mutable_attribute(index);
  const auto alike = known.by_name.find(a.name());
  if (choices.one_in(12)) {
    node.mutable_attribute()->DeleteSubrange(index, 1);
  } else if (a.has_i()) {
    a.set_i(choices.wild_integer(a.i()));
  } else if (a.has_f()) {
    a.set_f(choices.wild_float());
  } else if (a.name() == "equation" && !a.s().empty()) {
    const char letter = choices.among("ijkl,.->");
    choices.among(*a.mutable_s()) = letter;
  } else if (a.floats_size() > 0) {
    change_list(*a.mutable_floats(), choices, [&](float) { return choices.wild_float(); });
  } else if (!a.has_s() && !a.has_g() && !a.has_t() && a.strings().empty()) {
    change_list(*a.mutable_ints(), choices, [&](int64_t usual) { return choices.wild_integer(usual); });
  } else if (alike != known.by_name.end()) {
    a = choices.among(alike->second);
  }
}

/// Keeps an input's elements, and hides from import its elements, its sizes too, or even its rank.
void hide_input(ModelParts& parts, const Site& site, std::string& name, Choices& choices) {
  const auto add = [&](const char* type, const std::vector<std::string>& inputs) {
    return parts.add_node(*site.list, type, inputs).output(0);
  };
  const auto hidden = [&](const std::string& value) { return add("Where", {parts.gate(), value, value}); };
  const int kind = choices.below(4);
  if (kind < 2) return void(name = hidden(name));
  std::string shape = hidden(add("Shape", {name}));
  if (kind == 3) {
    const std::string start = parts.add_ints(*site.list, {0});
    shape = add("Slice", {shape, start, hidden(parts.add_ints(*site.list, {kMaxRank}))});
  }
  name = add("Reshape", {name, shape});
}

/// A tensor of any shape, at no cost to the file.
void expand_input(ModelParts& parts, const Site& site, std::string& name, Choices& choices) {
  std::vector<int64_t> sizes(choices.below(6));
  for (int64_t& size : sizes) size = choices.one_in(3) ? choices.wild_integer() & INT32_MAX : choices.below(4);
  const std::string shape = parts.add_ints(*site.list, sizes);
  name = (choices.one_in(2) ? parts.add_node(*site.list, "Expand", {name, shape})
                            : parts.add_node(*site.list, "ConstantOfShape", {shape}))
             .output(0);
}

/// Moves a node into a graph of its own, and leaves a node of another type that gives its outputs.
proto::Graph& move_inside(ModelParts& parts, proto::Node& node, const char* type, const char* attribute) {
  proto::Node inner;
  inner.Swap(&node);
  node.set_op_type(type);
  proto::Graph& body = *add_attribute(node, attribute).mutable_g();
  for (std::string& name : *inner.mutable_output()) {
    node.add_output(name);
    body.add_output()->set_name(name = parts.new_name());
  }
  *body.add_node() = std::move(inner);
  return body;
}

void wrap_in_branch(ModelParts& parts, proto::Node& node, Choices& choices) {
  proto::Graph other = move_inside(parts, node, "If", "then_branch");
  change_attribute(*other.mutable_node(0), choices);
  *add_attribute(node, "else_branch").mutable_g() = other;
  node.add_input(parts.gate());
}

/// Its first input is carried around the loop, and its other outputs are stacked.
void wrap_in_loop(ModelParts& parts, const Site& site, Choices& choices) {
  const std::string trips = parts.add_ints(*site.list, {choices.wild_integer(2)});
  const std::string first = site.node->input(0);
  proto::Graph& body = move_inside(parts, *site.node, "Loop", "body");
  for (int i = 0; i < 3; ++i) body.add_input()->set_name(parts.new_name());
  body.mutable_node(0)->set_input(0, body.input(2).name());
  body.add_output()->set_name(choices.one_in(2) ? parts.gate() : body.input(1).name());
  std::rotate(body.mutable_output()->begin(), body.mutable_output()->end() - 1, body.mutable_output()->end());
  for (const std::string& input : {trips, choices.one_in(2) ? parts.gate() : "", first}) site.node->add_input(input);
}

void wrap_in_function(ModelParts& parts, proto::Node& node) {
  proto::Function& function = *parts.model.add_functions();
  function.set_name(parts.new_name());
  *function.mutable_input() = node.input();
  *function.mutable_output() = node.output();
  *function.add_node() = node;
  for (proto::Attribute& attribute : *function.mutable_node(0)->mutable_attribute())
    attribute.set_ref_attr_name(attribute.name());
  node.set_op_type(function.name());
  node.clear_domain();
}

/// Adds an example that reads one of the model's values in place of a constant.
void append_example(ModelParts& parts, Choices& choices) {
  proto::Model other = choices.among(examples());
  ModelParts(other).rename_all(parts.new_name());
  proto::Graph& graph = *other.mutable_graph();
  if (!graph.initializer().empty() && !parts.main.output().empty()) {
    const int replaced = choices.one_in(4) ? choices.below(graph.initializer_size()) : 0;
    parts.add_node(*graph.mutable_node(), "Identity", {parts.main.output().rbegin()->name()})
        .set_output(0, graph.initializer(replaced).name());
    graph.mutable_initializer()->DeleteSubrange(replaced, 1);
    if (!choices.one_in(4)) parts.main.mutable_output()->RemoveLast();
  }
  parts.main.MergeFrom(graph);
}

void change_operands(ModelParts& parts, proto::Node& node, Choices& choices) {
  auto& inputs = *node.mutable_input();
  const int kind = choices.below(6);
  if (kind == 0 && !parts.names.empty()) node.add_input(choices.among(parts.names));
  if (kind == 1) node.add_output(parts.new_name());
  if (kind == 1 || kind == 2) parts.main.add_output()->set_name(node.output().empty() ? "" : *node.output().rbegin());
  if (inputs.empty()) return;
  if (kind == 3) inputs.RemoveLast();
  if (kind == 4) choices.among(inputs).clear();
  if (kind == 5) inputs.SwapElements(0, choices.below(inputs.size()));
}

}  // namespace

void mutate_graph(proto::Model& model, Choices& choices) {
  ModelParts parts(model);
  const int kind = choices.below(32);
  if (kind < 11) return mutate_tensor(parts, choices);
  if (kind < 13 || parts.sites.empty()) return append_example(parts, choices);
  if (kind == 13 && !model.opset_import().empty()) return model.mutable_opset_import(0)->set_version(choices.below(28));

  const Site site = choices.among(parts.sites);
  proto::Node& node = *site.node;
  if (kind < 22) return change_attribute(node, choices);
  if (kind == 22) {
    const proto::Node& other = choices.among(vocabulary().nodes);
    node.set_op_type(other.op_type());
    node.set_domain(other.domain());
    *node.mutable_attribute() = other.attribute();
    return;
  }
  if (kind == 23 || node.input().empty()) return change_operands(parts, node, choices);
  if (kind == 24) return choices.one_in(3) ? wrap_in_function(parts, node) : wrap_in_branch(parts, node, choices);
  if (kind == 25) return wrap_in_loop(parts, site, choices);
  std::string& input = choices.among(*node.mutable_input());
  if (kind < 28) {
    expand_input(parts, site, input, choices);
  } else {
    hide_input(parts, site, input, choices);
  }
}

void corrupt_model(proto::Model& model, Choices& choices) {
  ModelParts parts(model);
  const int kind = choices.below(8);
  if (kind < 3 || parts.sites.empty() || parts.names.empty()) return corrupt_tensor(parts, choices);
  proto::Node& node = *choices.among(parts.sites).node;
  proto::Graph& graph = *choices.among(parts.graphs);
  const std::string name = choices.among(parts.names);
  if (kind == 3 && !node.input().empty()) choices.among(*node.mutable_input()) = name;
  if (kind == 4 && !node.output().empty()) choices.among(*node.mutable_output()) = name;
  if (kind == 5) {
    auto& values = choices.one_in(2) ? *graph.mutable_input() : *graph.mutable_output();
    if (!values.empty() && choices.one_in(2)) return values.RemoveLast();
    (values.empty() || choices.one_in(2) ? *values.Add() : choices.among(values)).set_name(name);
  }
  if (kind == 6 && !model.functions().empty()) node.set_op_type(choices.among(model.functions()).name());
  if (kind == 7 && !node.attribute().empty()) {
    // A value of another kind, under the same name.
    proto::Attribute& attribute = choices.among(*node.mutable_attribute());
    const std::string own_name = attribute.name();
    const proto::Node& other = choices.among(vocabulary().nodes);
    attribute = other.attribute().empty() ? proto::Attribute() : choices.among(other.attribute());
    attribute.set_name(own_name);
  }
}

}  // namespace sennet::fuzz

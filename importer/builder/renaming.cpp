#include "builder/renaming.h"

#include "onnx/node_order.h"

namespace sennet::importer {
namespace {

/// What Renaming::names_ has for that value.
std::string key_of(const Composition& composition, BuilderId id) {
  const Composition::NamedValue& value = *composition.value(id);
  return value.part == kNoId ? Composition::own_name(id) : value.name;
}

/// Undoes Composition::own_name.
BuilderId id_of_own_name(const std::string& name) {
  BuilderId id = 0;
  for (const char digit : name) id = id * 10 + (digit - '0');
  return id;
}

/// Two files may each define a function of one name. Only functions have overloads, so it does an operator no harm.
std::string overload_in(BuilderId part, const std::string& overload) { return std::to_string(part) + ":" + overload; }

}  // namespace

void Renaming::reserve(const std::string& name, BuilderId owner) {
  taken_.insert(name);
  if (owner != kNoId) names_[composition_.value(owner)->part].emplace(key_of(composition_, owner), name);
}

std::string Renaming::take(const std::string& wish) {
  std::string name = wish;
  while (!taken_.insert(name).second) {
    name = wish + "_" + std::to_string(++last_numbers_.emplace(wish, 1).first->second);
  }
  return name;
}

std::string Renaming::name_of(BuilderId value) {
  return name_of(composition_.value(value)->part, key_of(composition_, value));
}

std::string Renaming::name_of(BuilderId part, const std::string& name) {
  if (name.empty()) return name;
  if (const auto known = names_[part].find(name); known != names_[part].end()) return known->second;
  const Composition::NamedValue* own = part == kNoId ? composition_.value(id_of_own_name(name)) : nullptr;
  // The builder's nodes also read the values of parts.
  if (own && own->part != kNoId) return name_of(own->part, own->name);
  return names_[part][name] = take(own ? own->name : name);
}

OnnxGraph Renaming::copied(BuilderId part, const OnnxGraph& graph, const std::shared_ptr<const NodeSource>& source,
                           const std::function<std::string(const std::string&)>& new_name) {
  const auto attribute_bytes = [](const OnnxNode& node) {
    uint64_t bytes = 0;
    for (const OnnxAttribute& attribute : node.attributes) bytes += sizeof attribute + attribute.size;
    return bytes;
  };
  // The names count for the copy, and twice more for the tables here.
  constexpr uint64_t kCopiesOfNames = 3;
  if (!session_.hold(kCopiesOfNames * size_of_graph(graph) + graph.initializers.size() * sizeof(OnnxTensor))) return {};

  OnnxGraph copy = {.initializers = graph.initializers, .inputs = graph.inputs, .outputs = graph.outputs};
  for (OnnxValue& input : copy.inputs) input.name = new_name(input.name);
  for (OnnxTensor& tensor : copy.initializers) tensor.name = new_name(tensor.name);
  for (const OnnxNode& original : graph.nodes) {
    if (!session_.hold(sizeof original + attribute_bytes(original)) || session_.stopped()) return {};
    OnnxNode& node = copy.nodes.emplace_back(original);
    node.name = label_of(original);
    node.overload = overload_in(part, node.overload);
    if (!node.source) node.source = source;
    for (std::string& name : node.inputs) name = new_name(name);
    for (std::string& name : node.outputs) name = new_name(name);
  }
  // Subgraphs come last, since options can name only the values around them.
  for (OnnxNode& node : copy.nodes) {
    for (OnnxAttribute& attribute : node.attributes) {
      if (attribute.graph)
        attribute.graph = std::make_shared<OnnxGraph>(copied(part, *attribute.graph, source, new_name));
    }
  }
  for (OnnxValue& output : copy.outputs) output.name = new_name(output.name);
  copy.size = size_of_graph(copy);
  return copy;
}

OnnxGraph Renaming::renamed(BuilderId part, const OnnxGraph& graph, const std::shared_ptr<const NodeSource>& source) {
  return copied(part, graph, source, [&](const std::string& name) { return name_of(part, name); });
}

OnnxFunction Renaming::renamed(BuilderId part, const OnnxFunction& function) {
  OnnxFunction copy = {.name = function.name,
                       .domain = function.domain,
                       .overload = overload_in(part, function.overload),
                       .opset = function.opset,
                       .body = copied(part, function.body, nullptr, [](const std::string& name) { return name; }),
                       .defaults = function.defaults};
  copy.body.size = std::max(copy.body.size, function.body.size);
  return copy;
}

}  // namespace sennet::importer

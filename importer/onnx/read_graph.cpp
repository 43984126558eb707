#include "onnx/read_graph.h"

#include <algorithm>

// From protobuf's messages to plain structs. On the way, each graph and attribute gets a size. A function's body is
// walked again at every call, so later stages charge that size against the limit on work.
namespace sennet::importer {
namespace {

/// What one name or entry adds to a size, in bytes beside its text, so that empty names are not free.
constexpr int64_t kItemSize = 64;
/// In bytes. Each output gets a copy of its sizes' names, however often it is listed.
constexpr size_t kLongestSizeName = 256;

/// Values of ONNX's AttributeProto.AttributeType.
enum AttributeType : uint8_t { kFloatAttribute = 1, kIntAttribute = 2, kStringAttribute = 3 };

int64_t size_of_names(std::span<const std::string> names) {
  int64_t size = 0;
  for (const std::string& name : names) size += kItemSize + std::ssize(name);
  return size;
}

/// Without their values, but with their subgraphs.
int64_t size_of_attributes(std::span<const OnnxAttribute> attributes) {
  int64_t size = 0;
  for (const OnnxAttribute& attribute : attributes) {
    size += kItemSize + std::ssize(attribute.name) + std::ssize(attribute.reference);
    if (attribute.graph) size += attribute.graph->size;
  }
  return size;
}

OnnxType read_tensor_type(const proto::Type::TensorType& message) {
  OnnxType type = {.kind = OnnxType::tensor, .element = message.elem_type(), .has_shape = message.has_shape()};
  for (const proto::Type::Dimension& size : message.shape().dim()) {
    const bool is_fixed = size.has_dim_value() && size.dim_value() >= 0;
    type.sizes.push_back(is_fixed ? size.dim_value() : kDynamic);
    if (type.size_names.size() < kMaxRank) type.size_names.push_back(size.dim_param().substr(0, kLongestSizeName));
  }
  return type;
}

OnnxType read_type(const proto::Type& message) {
  if (message.has_sequence_type()) {
    OnnxType type = read_type(message.sequence_type().elem_type());
    type.kind = OnnxType::sequence;
    return type;
  }
  if (message.has_optional_type()) {
    OnnxType type = read_type(message.optional_type().elem_type());
    type.kind = type.kind == OnnxType::sequence ? OnnxType::optional_sequence : OnnxType::optional_tensor;
    return type;
  }
  if (message.has_tensor_type()) return read_tensor_type(message.tensor_type());
  return {};
}

void read_values(const ProtoList<proto::ValueInfo>& messages, std::vector<OnnxValue>& values) {
  for (const proto::ValueInfo& message : messages) values.push_back({message.name(), read_type(message.type())});
}

}  // namespace

std::string canonical_domain(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

int64_t size_of_values(const OnnxAttribute& attribute) {
  const int64_t numbers = std::ssize(attribute.ints) + std::ssize(attribute.floats);
  return numbers * int64_t{sizeof(int64_t)} + size_of_names(attribute.strings);
}

int64_t size_of_graph(const OnnxGraph& graph) {
  int64_t size = kItemSize;
  for (const OnnxNode& node : graph.nodes) {
    size += kItemSize + std::ssize(node.op_type) + std::ssize(node.domain) + std::ssize(node.overload);
    size += size_of_names(node.inputs) + size_of_names(node.outputs) + size_of_attributes(node.attributes);
  }
  for (const OnnxTensor& tensor : graph.initializers) size += kItemSize + std::ssize(tensor.name);
  for (const OnnxValue& input : graph.inputs) size += kItemSize + std::ssize(input.name);
  for (const OnnxValue& output : graph.outputs) size += kItemSize + std::ssize(output.name);
  return size;
}

int64_t default_opset(const ProtoList<proto::Opset>& imports) {
  int64_t version = 0;
  for (const proto::Opset& opset : imports) {
    if (canonical_domain(opset.domain()).empty()) version = std::max(version, opset.version());
  }
  return version;
}

OnnxAttribute GraphReader::read_attribute(const proto::Attribute& message) {
  OnnxAttribute attribute = {.name = message.name(),
                             .reference = message.ref_attr_name(),
                             .ints = {message.ints().begin(), message.ints().end()},
                             .floats = {message.floats().begin(), message.floats().end()},
                             .strings = {message.strings().begin(), message.strings().end()}};

  // Writers that follow proto3 leave out a value that is zero or empty, and only the type tells.
  if (message.has_f() || message.type() == kFloatAttribute) {
    attribute.floats = {message.f()};
  } else if (message.has_i() || message.type() == kIntAttribute) {
    attribute.ints = {message.i()};
  } else if (message.has_s() || message.type() == kStringAttribute) {
    attribute.strings = {message.s()};
  } else if (message.has_t()) {
    attribute.tensor = std::make_shared<OnnxTensor>(decode_tensor(message.t(), std::nullopt, files_, session_));
  } else if (message.has_sparse_tensor()) {
    attribute.tensor = std::make_shared<OnnxTensor>(decode_sparse_tensor(message.sparse_tensor(), files_, session_));
  } else if (message.has_g()) {
    const auto graph = std::make_shared<OnnxGraph>();
    read_graph(message.g(), *graph);
    attribute.graph = graph;
  } else if (message.has_tp()) {
    attribute.type = std::make_shared<OnnxType>(read_type(message.tp()));
  } else {
    attribute.is_list = true;
  }

  attribute.size = size_of_values(attribute);
  return attribute;
}

std::vector<OnnxAttribute> GraphReader::read_attributes(const ProtoList<proto::Attribute>& messages,
                                                        const std::string& owner) {
  std::vector<OnnxAttribute> attributes;
  if (messages.size() > kMostAttributes) {
    session_.report(error(ErrorCode::unsupported, "'{}' has {} attributes, and at most {} are supported", owner,
                          messages.size(), kMostAttributes));
    return attributes;
  }
  attributes.reserve(messages.size());
  for (const proto::Attribute& message : messages) attributes.push_back(read_attribute(message));
  return attributes;
}

void GraphReader::read_nodes(const ProtoList<proto::Node>& messages, OnnxGraph& graph) {
  graph.nodes.reserve(messages.size());
  for (const proto::Node& message : messages) {
    graph.nodes.push_back({.op_type = message.op_type(),
                           .domain = canonical_domain(message.domain()),
                           .overload = message.overload(),
                           .name = message.name(),
                           .inputs = {message.input().begin(), message.input().end()},
                           .outputs = {message.output().begin(), message.output().end()},
                           .attributes = read_attributes(message.attribute(), message.op_type())});
  }
}

void GraphReader::read_graph(const proto::Graph& message, OnnxGraph& graph) {
  read_nodes(message.node(), graph);
  for (const proto::Tensor& tensor : message.initializer()) {
    graph.initializers.push_back(decode_tensor(tensor, std::nullopt, files_, session_));
  }
  for (const proto::SparseTensor& tensor : message.sparse_initializer()) {
    graph.initializers.push_back(decode_sparse_tensor(tensor, files_, session_));
  }
  read_values(message.input(), graph.inputs);
  read_values(message.output(), graph.outputs);
  graph.size = size_of_graph(graph);
}

OnnxFunction GraphReader::read_function(const proto::Function& message) {
  OnnxFunction function = {.name = message.name(),
                           .domain = canonical_domain(message.domain()),
                           .overload = message.overload(),
                           .opset = default_opset(message.opset_import())};
  read_nodes(message.node(), function.body);
  for (const std::string& name : message.input()) function.body.inputs.push_back({name});
  for (const std::string& name : message.output()) function.body.outputs.push_back({name});
  function.defaults = read_attributes(message.attribute_defaults(), message.name());
  function.body.size = size_of_graph(function.body) + size_of_attributes(function.defaults);
  return function;
}

}  // namespace sennet::importer

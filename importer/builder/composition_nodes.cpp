#include <cstring>

#include "builder/composition.h"
#include "builder/seams.h"

// The calls that add nodes and constants. Each checks all of its arguments before it changes anything.
namespace sennet::importer {
namespace {

/// Of a node. Only Split, Loop and the like have more than a few, and each takes memory that no limit counts.
constexpr size_t kMostNodeOutputs = 1 << 16;

}  // namespace

std::string Composition::next_name(std::string_view kind) {
  return std::string(kind) + "_" + std::to_string(++name_counts_[std::string(kind)]);
}

Result<OnnxTensor> Composition::copy_tensor(const TensorView& elements) {
  const int64_t count = elements.shape.count();
  if (type_bits(elements.type) == 0 || count < 0 || (count > 0 && !elements.data)) {
    return Status(ErrorCode::invalid_argument, "the tensor needs a type, a valid shape and its elements");
  }
  // In 64 bits, since byte_size() may wrap where addresses have 32. An empty tensor needs an address too.
  const auto bytes = static_cast<uint64_t>(divide_up(count * type_bits(elements.type), 8));
  const uint64_t size = std::max<uint64_t>(bytes, 1);
  std::byte* memory = heap_.take(size);
  if (!memory) return heap_.failure();
  if (bytes > 0) std::memcpy(memory, elements.data, static_cast<size_t>(bytes));
  // The layers rely on 0 and 1.
  for (int64_t i = 0; elements.type == DataType::boolean && i < count; ++i)
    memory[i] = std::byte{memory[i] != std::byte{0}};

  const auto give_back = [this, size](std::byte* held) { heap_.give_back(held, static_cast<size_t>(size)); };
  return OnnxTensor{
      .type = elements.type, .shape = elements.shape, .data = std::shared_ptr<std::byte>(memory, give_back)};
}

Result<BuilderId> Composition::add_constant(const TensorView& elements) {
  Result<OnnxTensor> tensor = copy_tensor(elements);
  if (!tensor) return error(tensor.status().code(), "constant(): {}", tensor.status().message());
  const BuilderId id = new_value({.name = next_name("constant")});
  tensor->name = own_name(id);
  open_.front().graph.initializers.push_back(*std::move(tensor));
  return id;
}

Result<OnnxAttribute> Composition::copy_attribute(const NodeAttribute& given) {
  using Kind = NodeAttribute::Kind;
  OnnxAttribute attribute = {.name = std::string(given.name()),
                             .ints = {given.integers().begin(), given.integers().end()},
                             .floats = {given.reals().begin(), given.reals().end()},
                             .is_list = given.kind() >= Kind::reals};
  for (const std::string_view text : given.texts()) attribute.strings.emplace_back(text);
  attribute.size = size_of_values(attribute);

  if (given.kind() == Kind::tensor) {
    Result<OnnxTensor> tensor = copy_tensor(given.tensor());
    if (!tensor) return tensor.status();
    attribute.tensor = std::make_shared<OnnxTensor>(*std::move(tensor));
  } else if (given.kind() == Kind::subgraph) {
    // Elsewhere it could read values that are not seen, and nest deeper than the limit.
    const BuilderId id = given.subgraph().id;
    if (id < 1 || id > std::ssize(subgraphs_) || subgraphs_[id - 1].parent != open_.back().id) {
      return Status(ErrorCode::invalid_argument, "expected a subgraph that has been begun and ended in this graph");
    }
    attribute.graph = subgraphs_[id - 1].graph;
  }
  return attribute;
}

BuilderId Composition::append_node(OnnxNode node, size_t output_count) {
  const BuilderId first = last_value() + 1;
  for (size_t i = 0; i < output_count; ++i) {
    const std::string name = i == 0 ? node.name : format("{}_output_{}", node.name, i);
    node.outputs.push_back(own_name(new_value({.name = name, .subgraph = open_.back().id})));
  }
  open_.back().graph.nodes.push_back(std::move(node));
  return first;
}

Result<BuilderId> Composition::add_node(std::string_view op, std::span<const BuilderId> inputs,
                                        std::span<const NodeAttribute> attributes, size_t output_count) {
  const auto refuse = [&](std::string_view reason, ErrorCode code = ErrorCode::invalid_argument) {
    return error(code, "node('{}'): {}", op, reason);
  };
  OnnxNode node = {.op_type = std::string(op)};
  if (const size_t dot = node.op_type.rfind('.'); dot != std::string::npos) {
    node.domain = canonical_domain(node.op_type.substr(0, dot));
    node.op_type.erase(0, dot + 1);
  }
  if (node.op_type.empty()) return refuse("expected the name of an operator");
  if (output_count < 1 || output_count > kMostNodeOutputs)
    return refuse(format("expected 1 to {} outputs", kMostNodeOutputs));
  if (attributes.size() > kMostAttributes) return refuse(format("expected at most {} attributes", kMostAttributes));

  for (size_t i = 0; i < inputs.size(); ++i) {
    const char* obstacle = inputs[i] == kNoId ? nullptr : obstacle_to_reading(inputs[i]);
    if (obstacle) return refuse(format("input {} {}", i, obstacle));
    node.inputs.push_back(own_name(inputs[i]));
  }
  for (const NodeAttribute& given : attributes) {
    if (std::ranges::count(node.attributes, given.name(), &OnnxAttribute::name) > 0) {
      return refuse(format("the attribute '{}' is given twice", given.name()));
    }
    Result<OnnxAttribute> attribute = copy_attribute(given);
    const Status& status = attribute.status();
    if (!status) return refuse(format("the attribute '{}': {}", given.name(), status.message()), status.code());
    node.attributes.push_back(*std::move(attribute));
  }

  node.name = next_name(node.op_type);
  node.source = std::make_shared<NodeSource>(
      NodeSource{.call = format("node('{}') that gave '{}'", op, node.name), .opset = Builder::kOpset});
  return append_node(std::move(node), output_count);
}

Result<BuilderId> Composition::add_plain_number(const TensorView& number, BuilderId other) {
  if (const char* obstacle = obstacle_to_reading(other)) {
    return error(ErrorCode::invalid_argument, "arithmetic with a plain number: the value {}", obstacle);
  }
  OnnxNode node = {.op_type = "Number", .name = next_name("number"), .inputs = {own_name(other)}};
  node.source = std::make_shared<NodeSource>(
      NodeSource{.call = format("arithmetic on '{}'", value(other)->name), .legalize = plain_number(number)});
  return append_node(std::move(node), 1);
}

}  // namespace sennet::importer

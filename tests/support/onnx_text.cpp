#include "support/onnx_text.h"

#include <algorithm>
#include <cstdlib>

namespace sennet::test {
namespace {

/// ONNX's AttributeType.
enum AttributeType { kFloat = 1, kInt, kString, kTensor, kGraph, kFloats, kInts, kStrings };

DataType type_named(std::string_view name) {
  if (name == "float") return DataType::float32;
  if (name == "double") return DataType::float64;
  for (int number = 1; number <= static_cast<int>(DataType::int4); ++number) {
    if (name == type_name(DataType{number})) return DataType{number};
  }
  return DataType::undefined;
}

bool is_number(std::string_view token) {
  const std::string text(token);
  char* end = nullptr;
  std::strtod(text.c_str(), &end);
  return !text.empty() && *end == '\0';
}

bool is_whole(const std::string& number) { return number.find_first_not_of("-0123456789") == std::string::npos; }
bool all_whole(const std::vector<std::string>& numbers) { return std::ranges::all_of(numbers, is_whole); }
std::string unquoted(std::string_view token) { return std::string(token.substr(1, token.size() - 2)); }

/// Whole numbers do not pass through double, which would round them.
Tensor tensor_of(const Shape& shape, const std::vector<std::string>& numbers) {
  std::vector<int64_t> whole;
  std::vector<float> real;
  for (const std::string& number : numbers) {
    real.push_back(std::strtof(number.c_str(), nullptr));
    if (is_whole(number)) whole.push_back(std::stoll(number));
  }
  return all_whole(numbers) ? ints(shape, whole) : floats(shape, real);
}

void write_tensor(proto::Tensor& into, const Tensor& value) {
  into.set_data_type(static_cast<int>(value.type));
  for (const int64_t size : value.shape) into.add_dims(size);
  into.set_raw_data(std::string(reinterpret_cast<const char*>(value.bytes.data()), value.bytes.size()));
}

}  // namespace

void add_initializer(proto::Graph& graph, std::string_view name, const Tensor& value) {
  proto::Tensor& initializer = *graph.add_initializer();
  initializer.set_name(std::string(name));
  write_tensor(initializer, value);
}

void OnnxText::read_graph() {
  graph(*model_.mutable_graph());
  tokens_.expect("");
}

void OnnxText::read_statements() {
  while (!tokens_.accept("")) statement(*model_.mutable_graph());
}

void OnnxText::graph(proto::Graph& into) {
  into.set_name("graph");
  tokens_.expect("(");
  declarations(*into.mutable_input(), ")");
  for (const char* mark : {"=", ">", "("}) tokens_.expect(mark);
  declarations(*into.mutable_output(), ")");
  tokens_.expect("{");
  while (!tokens_.accept("}")) statement(into);
}

void OnnxText::declarations(Declarations& into, std::string_view close) {
  tokens_.list_until(close, [&] {
    proto::ValueInfo& value = *into.Add();
    if (const DataType type = type_named(tokens_.peek()); type != DataType::undefined) {
      tokens_.next();
      proto::Type::TensorType& tensor_type = *value.mutable_type()->mutable_tensor_type();
      tensor_type.set_elem_type(static_cast<int>(type));
      if (tokens_.accept("[")) {
        proto::Type::Shape& shape = *tensor_type.mutable_shape();
        tokens_.list_until("]", [&] {
          proto::Type::Dimension& dimension = *shape.add_dim();
          if (tokens_.accept("?")) return;
          const std::string size = tokens_.word();
          is_whole(size) ? dimension.set_dim_value(std::stoll(size)) : dimension.set_dim_param(size);
        });
      }
    }
    value.set_name(name());
  });
}

std::string OnnxText::name() { return tokens_.accept("_") ? "" : tokens_.word(); }

void OnnxText::statement(proto::Graph& into) {
  std::vector<std::string> outputs;
  tokens_.list_until("=", [&] { outputs.push_back(name()); });
  if (outputs.empty()) tokens_.fail("an output's name");
  if (at_tensor()) return add_initializer(into, outputs[0], tensor());
  call(into, outputs);
}

void OnnxText::call(proto::Graph& into, const std::vector<std::string>& outputs) {
  proto::Node node;
  const std::string op = tokens_.word();
  const size_t dot = op.rfind('.');
  node.set_op_type(op.substr(dot + 1));
  if (dot != std::string::npos) {
    node.set_domain(op.substr(0, dot));
    import_domain(node.domain());
  }
  node.set_name(outputs[0]);
  for (const std::string& output : outputs) node.add_output(output);
  if (tokens_.accept("<")) tokens_.list_until(">", [&] { attribute(*node.add_attribute()); });
  tokens_.expect("(");
  tokens_.list_until(")", [&] { node.add_input(argument(into)); });
  *into.add_node() = std::move(node);  // After the calls among its arguments.
}

void OnnxText::import_domain(const std::string& domain) {
  for (const proto::Opset& opset : model_.opset_import()) {
    if (opset.domain() == domain) return;
  }
  proto::Opset& opset = *model_.add_opset_import();
  opset.set_domain(domain);
  opset.set_version(1);
}

std::string OnnxText::argument(proto::Graph& into) {
  if (!at_tensor() && tokens_.peek(1) != "(" && tokens_.peek(1) != "<") return name();
  std::string made_up = "unnamed_" + std::to_string(unnamed_values_++);
  at_tensor() ? add_initializer(into, made_up, tensor()) : call(into, {made_up});
  return made_up;
}

void OnnxText::attribute(proto::Attribute& into) {
  into.set_name(tokens_.word());
  tokens_.expect("=");
  if (tokens_.peek() == "(") {
    into.set_type(kGraph);
    graph(*into.mutable_g());
  } else if (tokens_.peek().starts_with('"')) {
    into.set_type(kString);
    into.set_s(unquoted(tokens_.next()));
  } else if (tokens_.peek() == "[" && tokens_.peek(1).starts_with('"')) {
    into.set_type(kStrings);
    tokens_.next();
    tokens_.list_until("]", [&] { into.add_strings(unquoted(tokens_.next())); });
  } else if (tokens_.accept("[")) {
    const std::vector<std::string> numbers = words_until("]");
    into.set_type(all_whole(numbers) ? kInts : kFloats);
    for (const std::string& number : numbers) {
      into.type() == kInts ? into.add_ints(std::stoll(number)) : into.add_floats(std::stof(number));
    }
  } else if (is_number(tokens_.peek())) {
    const std::string number = tokens_.word();
    into.set_type(is_whole(number) ? kInt : kFloat);
    is_whole(number) ? into.set_i(std::stoll(number)) : into.set_f(std::stof(number));
  } else {
    into.set_type(kTensor);
    write_tensor(*into.mutable_t(), tensor());
  }
}

bool OnnxText::at_tensor() const {
  return tokens_.peek() == "[" || is_number(tokens_.peek()) || tokens_.peek(1) == "[" || tokens_.peek(1) == "{";
}

Tensor OnnxText::tensor() {
  if (is_number(tokens_.peek())) return tensor_of({}, {tokens_.word()});
  if (tokens_.accept("[")) {
    const std::vector<std::string> numbers = words_until("]");
    return tensor_of({std::ssize(numbers)}, numbers);
  }
  const std::string type = tokens_.word();
  Shape shape;
  if (tokens_.accept("[")) {
    for (const std::string& size : words_until("]")) shape.push_back(std::stoll(size));
  }
  const std::vector<std::string> numbers = tokens_.accept("{") ? words_until("}") : std::vector<std::string>{};
  if (type == "random") {
    if (numbers.empty()) return random_tensor(shape, unnamed_values_++);
    return random_tensor(shape, unnamed_values_++, std::stof(numbers.at(0)), std::stof(numbers.at(1)));
  }
  if (type_named(type) == DataType::undefined) tokens_.fail("a tensor");
  return tensor_of(shape, numbers).cast(type_named(type));
}

std::vector<std::string> OnnxText::words_until(std::string_view close) {
  std::vector<std::string> words;
  tokens_.list_until(close, [&] {
    if (!is_number(tokens_.peek())) tokens_.fail("a number");
    words.push_back(tokens_.word());
  });
  return words;
}

}  // namespace sennet::test

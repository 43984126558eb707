#include "source/builder.h"

#include <algorithm>
#include <numeric>

#include "source/tensors.h"

namespace sennet::godot {
namespace {

/// A script may go on to change what it has passed, as when it mutates a genome.
Variant snapshot_of(const Variant& argument) {
  if (argument.is(kArray) || argument.is(kDictionary)) return argument.call("duplicate", {true});
  return argument.type() > GDEXTENSION_VARIANT_TYPE_ARRAY ? argument.call("duplicate") : argument;
}

}  // namespace

void SennetBuilder::register_class() {
  Class<SennetBuilder> builder("RefCounted");
  const Parameter attributes = {"attributes", kDictionary, Variant::make(kDictionary)};
  builder.method("add_file", &SennetBuilder::add_file, kInt, {{"path", kString}});
  builder.method("add_buffer", &SennetBuilder::add_buffer, kInt, {{"bytes", kBytes}});
  builder.method("get_input", &SennetBuilder::part_input, kInt, {{"part", kInt}, {"index", kInt, 0}});
  builder.method("get_output", &SennetBuilder::part_output, kInt, {{"part", kInt}, {"index", kInt, 0}});
  builder.method("find", &SennetBuilder::find, kInt, {{"part", kInt}, {"name", kString}});
  builder.method("connect_input", &SennetBuilder::connect_input, kVoid, {{"value", kInt}, {"input", kInt}});
  builder.method("add_input", &SennetBuilder::add_input, kInt,
                 {{"name", kString}, {"shape", kInts}, {"type", kString, "float32"}});
  builder.method("add_constant", &SennetBuilder::add_constant, kInt,
                 {{"values", kAny}, {"shape", kInts, Variant::make(kInts)}, {"type", kString, ""}});
  builder.method("add_node", &SennetBuilder::add_node, kInt, {{"op", kString}, {"inputs", kInts}, attributes});
  builder.method("add_node_with_outputs", &SennetBuilder::add_node_with_outputs, kInts,
                 {{"count", kInt}, {"op", kString}, {"inputs", kInts}, attributes});
  builder.method("add_output", &SennetBuilder::add_output, kVoid, {{"value", kInt}, {"name", kString, ""}});
  builder.method("begin_subgraph", &SennetBuilder::begin_subgraph, kVoid);
  builder.method("end_subgraph", &SennetBuilder::end_subgraph, kDictionary);
}

int64_t SennetBuilder::record(Action action, std::initializer_list<Variant> arguments, int64_t results) {
  Step& step = steps_.emplace_back(Step{.action = action, .results = results});
  for (const Variant& argument : arguments) step.arguments.push_back(snapshot_of(argument));
  last_number_ += results;
  return last_number_ - results + 1;
}

int64_t SennetBuilder::add_input(const std::string& name, const Variant& shape, const std::string& type) {
  return record(Action::input, {name, shape, type});
}

int64_t SennetBuilder::add_constant(const Variant& values, const Variant& shape, const std::string& type) {
  return record(Action::constant, {values, shape, type});
}

int64_t SennetBuilder::add_node(const std::string& op, const Variant& inputs, const Variant& attributes) {
  return record(Action::node, {op, inputs, attributes});
}

Variant SennetBuilder::add_node_with_outputs(int64_t count, const std::string& op, const Variant& inputs,
                                             const Variant& attributes) {
  // It only keeps a wild count from taking all memory. The import refuses one that is too low or too high.
  constexpr int64_t kMostNumbers = 1 << 20;
  std::vector<int64_t> numbers(std::clamp<int64_t>(count, 0, kMostNumbers));
  std::iota(numbers.begin(), numbers.end(), record(Action::node, {op, inputs, attributes}, std::ssize(numbers)));
  return to_ints(TensorView(numbers.data(), {std::ssize(numbers)}));
}

Variant SennetBuilder::end_subgraph() {
  const Variant subgraph = Variant::make(kDictionary);
  subgraph.call("set", {kSubgraphKey, record(Action::end, {})});
  return subgraph;
}

}  // namespace sennet::godot

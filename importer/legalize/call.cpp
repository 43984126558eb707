#include "legalize/call.h"

#include "legalize/formulas/classic.h"
#include "legalize/formulas/phase.h"
#include "legalize/legalizer.h"
#include "platform/assert.h"

// Each accessor checks what the file says, and notes that it was read. finish() refuses what was not.
namespace sennet::importer {

Call::Call(Legalizer& owner, const OnnxNode& source, std::vector<Binding> inputs,
           std::vector<NamedAttribute> attributes, int64_t version)
    : legalizer(owner),
      graph(owner.graph),
      node(source),
      opset(version),
      inputs_(std::move(inputs)),
      outputs_(node.outputs.size(), {graph.absent()}),
      attributes_(std::move(attributes)),
      consumed_(attributes_.size()),
      missing_{graph.absent()} {
  // Caffe2's hint about working in place, which opsets before 6 carried.
  if (opset < 6) attribute("consumed_inputs");
  SENNET_ASSERT(inputs_.size() == node.inputs.size());
  for (size_t i = 0; i < inputs_.size(); ++i) {
    is_broken_ |= !inputs_[i] && !node.inputs[i].empty() && graph.session.failed();
  }
}

bool Call::has(int input) {
  SENNET_ASSERT(input >= 0);
  asked_inputs_ = std::max(asked_inputs_, input + 1);
  return input < input_count() && inputs_[input];
}

const Binding& Call::binding(int input) {
  return require(has(input), "input {} is missing", input) ? inputs_[input] : missing_;
}

Expr Call::in(int input) {
  const Binding& found = binding(input);
  require(!found.sequence, "input {} is a sequence, expected a tensor", input);
  return found.value;
}

int Call::rank(Expr x) {
  if (x && !x.has_rank()) refuse("import must know its input's rank; declare the model's input shapes, or pin them");
  return std::max(x.rank(), 0);
}

int Call::axis(int64_t axis, int rank) {
  if (in_range<int64_t>(axis, -rank, rank - 1)) return static_cast<int>(axis < 0 ? axis + rank : axis);
  graph.fail(error(ErrorCode::invalid_input, "axis {} does not exist in a tensor of rank {}", axis, rank));
  return 0;
}

void Call::out(int output, Expr value) {
  const auto alike = std::find_if(inputs_.begin(), inputs_.end(), [&](const Binding& input) {
    return input && compute_type(input.declared) == value.type();
  });
  bind(output, {value, alike == inputs_.end() ? value.type() : alike->declared});
}

void Call::out_as(int output, Expr value, DataType type) { bind(output, {cast(value, compute_type(type)), type}); }

void Call::bind(int output, Binding binding) {
  if (wants(output)) outputs_[output] = std::move(binding);
}

bool Call::has_attribute(std::string_view name) const {
  return std::any_of(attributes_.begin(), attributes_.end(),
                     [&](const NamedAttribute& own) { return own.name == name; });
}

const OnnxAttribute* Call::attribute(std::string_view name) {
  for (size_t i = 0; i < attributes_.size(); ++i) {
    if (attributes_[i].name != name) continue;
    consumed_[i] = true;
    graph.session.spend(attributes_[i].value->size * kElementWork);
    return attributes_[i].value;
  }
  return nullptr;
}

const OnnxAttribute* Call::expected(std::string_view name, bool has_fallback) {
  const OnnxAttribute* found = attribute(name);
  require(found || has_fallback, "the attribute '{}' is missing", name);
  return found;
}

int64_t Call::integer(std::string_view name, std::optional<int64_t> fallback) {
  const OnnxAttribute* found = expected(name, fallback.has_value());
  if (found && require(found->ints.size() == 1, "the attribute '{}' is not an integer", name)) return found->ints[0];
  return fallback.value_or(0);
}

bool Call::flag(std::string_view name, bool fallback) {
  const int64_t value = integer(name, fallback);
  require(in_range(value, 0, 1), "the attribute '{}' is {}, expected 0 or 1", name, value);
  return value == 1;
}

double Call::real(std::string_view name, std::optional<double> fallback) {
  if (!expected(name, fallback.has_value())) return fallback.value_or(0);
  const std::vector<float> numbers = reals(name);
  return require(numbers.size() == 1, "the attribute '{}' is not a number", name) ? numbers[0] : 0;
}

std::string Call::text(std::string_view name, std::optional<std::string_view> fallback) {
  const OnnxAttribute* found = expected(name, fallback.has_value());
  if (found && require(found->strings.size() == 1, "the attribute '{}' is not a string", name)) {
    return found->strings[0];
  }
  return std::string(fallback.value_or(""));
}

int Call::choice(std::string_view name, std::initializer_list<std::string_view> choices, int fallback) {
  const std::string given = text(name, "");
  if (given.empty()) return fallback;
  if (const auto* found = std::find(choices.begin(), choices.end(), given); found != choices.end()) {
    return static_cast<int>(found - choices.begin());
  }
  std::string known;
  for (const std::string_view one : choices) known += (known.empty() ? "" : ", ") + std::string(one);
  refuse("found {} '{}', expected one of {}", name, given, known);
  return fallback;
}

DataType Call::type(std::string_view name, DataType fallback) {
  const int64_t number = integer(name, fallback == DataType::undefined ? std::nullopt : std::optional<int64_t>(0));
  if (number == 0 && fallback != DataType::undefined) return fallback;
  const Result<DataType> found = supported_type(number);
  if (!found) graph.fail(found.status());
  return found ? *found : DataType::float32;
}

std::vector<int64_t> Call::ints(std::string_view name, std::vector<int64_t> fallback) {
  const OnnxAttribute* found = attribute(name);
  if (!found) return fallback;
  const bool is_empty_list = found->is_list && found->floats.empty() && found->strings.empty();
  if (!require(!found->ints.empty() || is_empty_list, "the attribute '{}' is not a list of integers", name)) {
    return fallback;
  }
  return found->ints;
}

std::vector<float> Call::reals(std::string_view name) {
  const OnnxAttribute* found = attribute(name);
  if (!found) return {};
  const bool holds_numbers =
      found->strings.empty() && (found->is_list || found->ints.size() + found->floats.size() == 1);
  if (!require(holds_numbers, "the attribute '{}' does not hold numbers", name)) return {};
  if (found->ints.empty()) return found->floats;
  return std::vector<float>(found->ints.begin(), found->ints.end());
}

Expr Call::ints_or_input(std::string_view name, int input) {
  return has(input) || !has_attribute(name) ? to_int64(optional(input)) : graph.ints(ints(name));
}

const OnnxGraph* Call::subgraph(std::string_view name) {
  const OnnxAttribute* found = expected(name, false);
  return found && require(found->graph != nullptr, "the attribute '{}' is not a graph", name) ? found->graph.get()
                                                                                              : nullptr;
}

std::vector<Binding> Call::run_subgraph(const OnnxGraph& body, const std::vector<Binding>& arguments,
                                        bool may_not_run) {
  return legalizer.run_subgraph(body, arguments, may_not_run);
}

std::vector<Binding> Call::finish() {
  // A legalizer that lacks an input may have stopped early, so what it left over says nothing about the file.
  for (size_t i = 0; i < attributes_.size() && !is_broken_; ++i) {
    if (!consumed_[i]) {
      refuse("unknown attribute '{}'; expected only those that the operator has at opset {}", attributes_[i].name,
             opset);
    }
  }
  for (int i = asked_inputs_; i < input_count() && !is_broken_; ++i) {
    if (inputs_[i]) refuse("unknown input {}; expected only those that the operator has at opset {}", i, opset);
  }
  for (int i = 0; i < output_count(); ++i) require(!wants(i) || outputs_[i], "it has no output {}", i);
  if (!failed()) follow_phase(node, inputs_, outputs_);
  keep_labels(node, inputs_, outputs_);
  return std::move(outputs_);
}

}  // namespace sennet::importer

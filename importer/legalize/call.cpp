#include "legalize/call.h"

#include "legalize/float64.h"
#include "legalize/legalizer.h"
#include "legalize/phase.h"
#include "legalize/shared.h"

namespace sennet::importer {

DataType compute_type(DataType declared) {
  if (is_4_bit(declared)) return declared == DataType::int4 ? DataType::int8 : DataType::uint8;
  return is_float(declared) ? DataType::float32 : declared;
}

Binding Binding::of(Expr stored) {
  const DataType type = stored.type();
  if (type == DataType::float64)
    stored.graph().session.warn(
        "float64 values lose precision: all but plain arithmetic, rounding and comparing is computed in float32");
  return {cast(stored, compute_type(type)), type, compute_type(type) == type ? std::nullopt : std::optional(stored)};
}

Expr Binding::stored() const { return twin && twin->type() == declared ? *twin : cast(value, declared); }

Binding converted(const Binding& from, DataType type) {
  if (from.declared == type) return from;
  if (type == DataType::float32 && from.twin && from.twin->type() == type) return {*from.twin, type};
  const Expr source = from.declared == DataType::float64 ? from.stored() : from.value;
  // ONNX rounds on the way to 4 bits, though it truncates on the way to wider integers.
  const bool rounds = is_float(from.declared) && is_4_bit(type);
  return Binding::of(cast(rounds ? rounded_whole(Op::round, source) : source, type));
}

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
  for (size_t i = 0; i < inputs_.size(); ++i)
    is_broken_ |= !inputs_[i] && !node.inputs[i].empty() && graph.session.failed();
}

bool Call::has(int input) {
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
  const auto alike = std::find_if(inputs_.begin(), inputs_.end(),
                                  [&](const Binding& b) { return b && compute_type(b.declared) == value.type(); });
  bind(output, {value, alike == inputs_.end() ? value.type() : alike->declared});
}

void Call::out_as(int output, Expr value, DataType type) { bind(output, {cast(value, compute_type(type)), type}); }

void Call::bind(int output, Binding binding) {
  if (wants(output)) outputs_[output] = std::move(binding);
}

bool Call::has_attribute(std::string_view name) const {
  return std::any_of(attributes_.begin(), attributes_.end(), [&](const NamedAttribute& a) { return a.name == name; });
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
  const OnnxAttribute* a = expected(name, fallback.has_value());
  return a && require(a->ints.size() == 1, "the attribute '{}' is not an integer", name) ? a->ints[0]
                                                                                         : fallback.value_or(0);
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
  const OnnxAttribute* a = expected(name, fallback.has_value());
  return a && require(a->strings.size() == 1, "the attribute '{}' is not a string", name)
             ? a->strings[0]
             : std::string(fallback.value_or(""));
}

int Call::choice(std::string_view name, std::initializer_list<std::string_view> choices, int fallback) {
  const std::string given = text(name, "");
  if (given.empty()) return fallback;
  if (const auto* found = std::find(choices.begin(), choices.end(), given); found != choices.end())
    return static_cast<int>(found - choices.begin());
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
  const OnnxAttribute* a = attribute(name);
  if (!a) return fallback;
  const bool is_empty_list = a->is_list && a->floats.empty() && a->strings.empty();
  if (!require(!a->ints.empty() || is_empty_list, "the attribute '{}' is not a list of integers", name))
    return fallback;
  return a->ints;
}

std::vector<float> Call::reals(std::string_view name) {
  const OnnxAttribute* a = attribute(name);
  if (!a || !require(a->strings.empty() && (a->is_list || a->ints.size() + a->floats.size() == 1),
                     "the attribute '{}' does not hold numbers", name))
    return {};
  return a->ints.empty() ? a->floats : std::vector<float>(a->ints.begin(), a->ints.end());
}

Expr Call::ints_or_input(std::string_view name, int input) {
  return has(input) || !has_attribute(name) ? to_int64(optional(input)) : graph.ints(ints(name));
}

const OnnxGraph* Call::subgraph(std::string_view name) {
  const OnnxAttribute* a = expected(name, false);
  return a && require(a->graph != nullptr, "the attribute '{}' is not a graph", name) ? a->graph.get() : nullptr;
}

std::vector<Binding> Call::run_subgraph(const OnnxGraph& body, const std::vector<Binding>& arguments,
                                        bool may_not_run) {
  return legalizer.run_subgraph(body, arguments, may_not_run);
}

std::vector<Binding> Call::finish() {
  for (size_t i = 0; i < attributes_.size() && !is_broken_; ++i) {
    if (!consumed_[i])
      refuse("unknown attribute '{}'; expected only those that the operator has at opset {}", attributes_[i].name,
             opset);
  }
  for (int i = asked_inputs_; i < input_count() && !is_broken_; ++i) {
    if (inputs_[i]) refuse("unknown input {}; expected only those that the operator has at opset {}", i, opset);
  }
  for (int i = 0; i < output_count(); ++i) require(!wants(i) || outputs_[i], "it has no output {}", i);
  if (!failed()) follow_phase(node, inputs_, outputs_);
  return std::move(outputs_);
}

}  // namespace sennet::importer

#include "import_composition.h"

// The C++ Builder: handles around a Composition's numbers, and the first error.
namespace sennet {

using importer::BuilderId;
using importer::kFailedId;

struct Builder::State {
  importer::Composition composition;
  Status first_error;

  void keep(const Status& status) {
    if (first_error) first_error = status;
  }
  BuilderId keep(const Result<BuilderId>& id) {
    keep(id.status());
    return id ? *id : kFailedId;
  }
  Value value(const Result<BuilderId>& id) { return {this, keep(id)}; }
  /// Another builder's value counts as one that failed.
  BuilderId id_of(const Value& given) const { return !given.state_ || given.state_ == this ? given.id_ : kFailedId; }

  Value node(std::string_view op, std::initializer_list<BuilderId> inputs,
             std::span<const NodeAttribute> attributes = {}) {
    return value(composition.add_node(op, {inputs.begin(), inputs.size()}, attributes, 1));
  }
  BuilderId ints(std::initializer_list<int64_t> list) {
    return keep(composition.add_constant({list.begin(), {std::ssize(list)}}));
  }
};

Builder::Builder(const BuilderOptions& options) : state_(new State{importer::Composition(options), {}}) {}
Builder::~Builder() { delete state_; }

Builder::Part Builder::add_model(const char* path) {
  return {state_, state_->keep(state_->composition.add_model(path))};
}

Builder::Part Builder::add_model(std::span<const std::byte> contents) {
  return {state_, state_->keep(state_->composition.add_model(contents))};
}

void Builder::connect(Value value, Value input) {
  state_->keep(state_->composition.connect(state_->id_of(value), state_->id_of(input)));
}

Builder::Value Builder::input(std::string_view name, DataType type, const Shape& shape) {
  return state_->value(state_->composition.add_input(name, type, shape));
}

Builder::Value Builder::constant(const TensorView& elements) {
  return state_->value(state_->composition.add_constant(elements));
}

void Builder::node(std::string_view op, std::span<const Value> inputs, std::span<const NodeAttribute> attributes,
                   std::span<Value> outputs) {
  std::vector<BuilderId> ids;
  for (const Value& given : inputs) ids.push_back(state_->id_of(given));
  BuilderId id = state_->keep(state_->composition.add_node(op, ids, attributes, outputs.size()));
  for (Value& result : outputs) result = {state_, id == kFailedId ? id : id++};
}

void Builder::output(Value value, std::string_view name) {
  state_->keep(state_->composition.add_output(state_->id_of(value), name));
}

void Builder::begin_subgraph() { state_->keep(state_->composition.begin_subgraph()); }
Subgraph Builder::end_subgraph() { return {state_->keep(state_->composition.end_subgraph())}; }

Result<Model> Builder::build(const ImportOptions& options) const {
  if (!state_->first_error) return state_->first_error;
  return importer::import_composition(state_->composition, options);
}

const Status& Builder::status() const { return state_->first_error; }
Status Builder::take_error() { return std::exchange(state_->first_error, {}); }

std::string_view Builder::Value::name() const {
  return *this ? std::string_view(state_->composition.value(id_)->name) : "";
}

// An empty value has no builder to tell. What is made of it counts as failed, so the call that uses that will.

Builder::Value Builder::Value::then(std::string_view op, std::initializer_list<NodeAttribute> attributes) const {
  return state_ ? state_->node(op, {id_}, {attributes.begin(), attributes.size()}) : Value(nullptr, kFailedId);
}

Builder::Value Builder::Value::reshape(std::initializer_list<int64_t> sizes) const {
  return state_ ? state_->node("Reshape", {id_, state_->ints(sizes)}) : Value(nullptr, kFailedId);
}

Builder::Value Builder::Value::slice(int64_t axis, int64_t start, int64_t end) const {
  if (!state_) return {nullptr, kFailedId};
  return state_->node("Slice", {id_, state_->ints({start}), state_->ints({end}), state_->ints({axis})});
}

Builder::Value Builder::Value::combine(std::string_view op, const Operand& a, const Operand& b) {
  State* state = a.value_.state_ ? a.value_.state_ : b.value_.state_;
  if (!state) return {nullptr, kFailedId};
  const auto side = [&](const Operand& own, const Operand& other) {
    if (own.type_ == DataType::undefined) return state->id_of(own.value_);
    const TensorView number = own.type_ == DataType::int64 ? TensorView(&own.whole_, {}) : TensorView(&own.real_, {});
    return state->keep(state->composition.add_plain_number(number, state->id_of(other.value_)));
  };
  return state->node(op, {side(a, b), side(b, a)});
}

int Builder::Part::input_count() const {
  return *this ? static_cast<int>(state_->composition.part(id_)->inputs.size()) : 0;
}
int Builder::Part::output_count() const {
  return *this ? static_cast<int>(state_->composition.part(id_)->outputs.size()) : 0;
}

Builder::Value Builder::Part::input(int index) const {
  return state_ ? state_->value(state_->composition.part_input(id_, index)) : Value(nullptr, kFailedId);
}

Builder::Value Builder::Part::output(int index) const {
  return state_ ? state_->value(state_->composition.part_output(id_, index)) : Value(nullptr, kFailedId);
}

Builder::Value Builder::Part::find(std::string_view name) const {
  return state_ ? state_->value(state_->composition.find_in_part(id_, name)) : Value(nullptr, kFailedId);
}

}  // namespace sennet

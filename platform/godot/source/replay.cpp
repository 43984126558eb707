#include "source/replay.h"

#include <algorithm>
#include <list>

#include "source/tensors.h"

namespace sennet::godot {
namespace {

Status bad_argument(const std::string& message) { return {ErrorCode::invalid_argument, message}; }

Result<DataType> type_named(const std::string& name) {
  for (int number = 1; number <= static_cast<int>(DataType::int4); ++number) {
    if (type_bits(DataType{number}) > 0 && name == type_name(DataType{number})) return DataType{number};
  }
  return bad_argument("there is no type '" + name + "'");
}

bool is_one_number(const Variant& value) { return value.is(kBool) || value.is(kInt) || value.is(kFloat); }
bool is_text(const Variant& value) { return value.is(kString) || value.type() == GDEXTENSION_VARIANT_TYPE_STRING_NAME; }

/// A script's values as Sennet takes them. What it returns points into it.
class Converter {
 public:
  /// Without a type, floats become float32. Without a shape, a number becomes a scalar and an array a list.
  Result<TensorView> tensor(const Variant& values, const Variant& sizes, const std::string& type_text) {
    const Result<Numbers> numbers = read_numbers(values);
    if (!numbers) return numbers.status();
    const TensorView& given = numbers->view;
    Result<DataType> type = is_float(given.type) ? DataType::float32 : given.type;
    if (values.is(kBool)) type = DataType::boolean;
    if (!type_text.empty()) type = type_named(type_text);
    if (!type) return type.status();

    Result<Shape> shape = read_shape(sizes);
    if (shape && shape->rank() == 0 && !is_one_number(values)) shape = given.shape;
    if (shape) shape = shape_for(*shape, given.shape.count());
    if (!shape) return shape.status();
    if (Status status = convert_checked(given, *type, bytes_.emplace_back()); !status) return status;
    return TensorView(bytes_.back().data(), *type, *shape);
  }

  /// For all but a subgraph.
  Status add_attribute(const std::string& key, const Variant& value, std::vector<NodeAttribute>& attributes) {
    const std::string_view name = keep(key);
    if (value.is(kDictionary)) {
      const Result<TensorView> elements = tensor(value["values"], value.call("get", {"shape", Variant::make(kInts)}),
                                                 value.call("get", {"type", ""}).as<std::string>());
      attributes.emplace_back(name, *elements);
      return elements.status();
    }
    if (is_text(value) && (key == "to" || key == "dtype")) {
      const Result<DataType> type = type_named(value.as<std::string>());
      attributes.emplace_back(name, *type);
      return type.status();
    }
    if (is_text(value)) {
      attributes.emplace_back(name, keep(value.as<std::string>()));
      return {};
    }
    if (value.is(kStrings) || (value.is(kArray) && value.size() > 0 && is_text(value[0]))) {
      std::vector<std::string_view>& texts = text_lists_.emplace_back();
      for (int64_t i = 0; i < value.size(); ++i) texts.push_back(keep(value[i].as<std::string>()));
      attributes.emplace_back(name, std::span<const std::string_view>(texts));
      return {};
    }
    return add_numbers(name, value, attributes);
  }

  std::string_view keep(std::string text) { return texts_.emplace_back(std::move(text)); }

 private:
  Status add_numbers(std::string_view name, const Variant& value, std::vector<NodeAttribute>& attributes) {
    const Result<Numbers> numbers = read_numbers(value);
    if (!numbers) return numbers.status();
    const bool are_reals = is_float(numbers->view.type);
    const Result<TensorView> list = tensor(value, Variant::make(kInts), are_reals ? "float32" : "int64");
    if (!list) return list.status();
    const auto add = [&](auto elements) {
      attributes.push_back(is_one_number(value) ? NodeAttribute(name, elements.front())
                                                : NodeAttribute(name, elements));
    };
    if (are_reals) {
      add(list->as<float>());
    } else {
      add(list->as<int64_t>());
    }
    return {};
  }

  std::list<std::string> texts_;
  std::list<std::vector<std::string_view>> text_lists_;
  std::list<std::vector<std::byte>> bytes_;
};

class Replay {
 public:
  Replay(Builder& builder, const AddModel& add_model) : builder_(builder), add_model_(add_model) {}

  /// The builder's own errors stay with it.
  Status take(const SennetBuilder::Step& step) {
    using Action = SennetBuilder::Action;
    const std::vector<Variant>& given = step.arguments;
    switch (step.action) {
      case Action::model: return add_part(given[0]);
      case Action::part_input: return give({.value = part(given[0]).input(index(given[1]))});
      case Action::part_output: return give({.value = part(given[0]).output(index(given[1]))});
      case Action::find: return give({.value = part(given[0]).find(given[1].as<std::string>())});
      case Action::connect: builder_.connect(value(given[0]), value(given[1])); return {};
      case Action::input: return add_input(given[0].as<std::string>(), given[1], given[2].as<std::string>());
      case Action::constant: return add_constant(given[0], given[1], given[2].as<std::string>());
      case Action::node: return add_node(given[0].as<std::string>(), given[1], given[2], step.results);
      case Action::output: builder_.output(value(given[0]), given[1].as<std::string>()); return {};
      case Action::begin: builder_.begin_subgraph(); return {};
      case Action::end: return give({.subgraph = builder_.end_subgraph()});
    }
    return {};
  }

 private:
  /// What one of the script's numbers stands for.
  struct Handle {
    Builder::Value value;
    Builder::Part part;
    Subgraph subgraph;
  };

  Status give(const Handle& handle) {
    handles_.push_back(handle);
    return {};
  }

  Handle handle(const Variant& number) const {
    const auto at = number.as<int64_t>();
    return at > 0 && at < std::ssize(handles_) ? handles_[at] : Handle();
  }
  Builder::Part part(const Variant& number) const { return handle(number).part; }
  /// A number that is neither 0 nor a value's gives one that the builder refuses, and not one that is left out.
  Builder::Value value(const Variant& number) const {
    const Builder::Value found = handle(number).value;
    return found || number.as<int64_t>() == 0 ? found : Builder::Part().input(0);
  }
  static int index(const Variant& number) {
    return static_cast<int>(std::clamp<int64_t>(number.as<int64_t>(), -1, INT32_MAX));
  }

  Status add_part(const Variant& source) {
    const Result<Builder::Part> added = add_model_(source);
    return added ? give({.part = *added}) : added.status();
  }

  Status add_input(const std::string& name, const Variant& sizes, const std::string& type_text) {
    const Result<Shape> shape = read_shape(sizes);
    const Result<DataType> type = shape ? type_named(type_text) : shape.status();
    return type ? give({.value = builder_.input(name, *type, *shape)})
                : about("add_input('" + name + "')", type.status());
  }

  Status add_constant(const Variant& values, const Variant& sizes, const std::string& type_text) {
    Converter converter;
    const Result<TensorView> elements = converter.tensor(values, sizes, type_text);
    return elements ? give({.value = builder_.constant(*elements)}) : about("add_constant()", elements.status());
  }

  Status add_node(const std::string& op, const Variant& numbers, const Variant& dictionary, int64_t output_count) {
    std::vector<Builder::Value> inputs;
    for (int64_t i = 0; i < numbers.size(); ++i) inputs.push_back(value(numbers[i]));

    Converter converter;
    std::vector<NodeAttribute> attributes;
    const Variant keys = dictionary.call("keys");
    for (int64_t i = 0; i < keys.size(); ++i) {
      const auto name = keys[i].as<std::string>();
      const Variant entry = dictionary[keys[i]];
      if (entry.is(kDictionary) && entry[SennetBuilder::kSubgraphKey].is(kInt)) {
        attributes.emplace_back(converter.keep(name), handle(entry[SennetBuilder::kSubgraphKey]).subgraph);
      } else if (const Status status = converter.add_attribute(name, entry, attributes); !status) {
        return about(std::string("add_node('").append(op).append("'): ").append(name), status);
      }
    }

    std::vector<Builder::Value> outputs(output_count);
    builder_.node(op, inputs, attributes, outputs);
    for (const Builder::Value& output : outputs) handles_.push_back({.value = output});
    return {};
  }

  Builder& builder_;
  const AddModel& add_model_;
  /// By the script's numbers.
  std::vector<Handle> handles_ = {Handle()};
};

}  // namespace

Status replay(const SennetBuilder& script, Builder& builder, const AddModel& add_model) {
  Replay replay(builder, add_model);
  for (const SennetBuilder::Step& step : script.steps()) {
    if (Status status = replay.take(step); !status) return status;
    if (!builder.status()) return builder.status();
  }
  return {};
}

}  // namespace sennet::godot

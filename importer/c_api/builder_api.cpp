#include <deque>

#include "../import_composition.h"
#include "c_api/handles.h"
#include "import_layout.h"
#include "import_options.h"

// The builder in C, whose numbers are those of the Composition.

using namespace sennet;
using namespace sennet::c_api;
using importer::BuilderId;
using importer::Composition;

struct sennet_builder {
  explicit sennet_builder(const sennet_builder_options& given)
      : allocator(from_c(given.allocator)),
        external_data(given.external_data),
        composition({.allocator = allocator,
                     .external_data = external_data_from_c(external_data),
                     .limits = limits_from_c(given),
                     .follow_links = given.follow_links != 0}) {}

  Allocator allocator;
  sennet_external_data external_data;
  Composition composition;
};

namespace {

/// The frame of a call that gives a number.
template <class Handle, class Call>
sennet_code give_id(Handle* builder, BuilderId* id, sennet_error* error, Call call) {
  if (!id) return report(null_argument("the place for the result"), error);
  const Result<BuilderId> result = builder ? call(builder->composition) : null_argument("the builder");
  *id = result ? *result : importer::kFailedId;
  return report(result.status(), error);
}

template <class Call>
sennet_code give_status(sennet_builder* builder, sennet_error* error, Call call) {
  return report(builder ? call(builder->composition) : null_argument("the builder"), error);
}

/// Empty if the kind and the count do not suit each other. A list of texts goes to `texts`.
std::optional<NodeAttribute> attribute_from_c(const sennet_node_attribute& given,
                                              std::vector<std::string_view>& texts) {
  const bool is_list = given.kind >= SENNET_ATTRIBUTE_REALS;
  if (!is_array(given.values, given.count) || (!is_list && given.count != 1)) return std::nullopt;
  const std::string_view name = from_c(given.name);
  const auto count = static_cast<size_t>(given.count);
  const auto* reals = static_cast<const float*>(given.values);
  const auto* integers = static_cast<const int64_t*>(given.values);
  const auto* strings = static_cast<const char* const*>(given.values);
  switch (given.kind) {
    case SENNET_ATTRIBUTE_REAL: return NodeAttribute(name, *reals);
    case SENNET_ATTRIBUTE_INTEGER: return NodeAttribute(name, *integers);
    case SENNET_ATTRIBUTE_TEXT: return NodeAttribute(name, *strings);
    case SENNET_ATTRIBUTE_TENSOR: return NodeAttribute(name, from_c(*static_cast<const sennet_tensor*>(given.values)));
    case SENNET_ATTRIBUTE_SUBGRAPH:
      return NodeAttribute(name, Subgraph{*static_cast<const sennet_subgraph*>(given.values)});
    case SENNET_ATTRIBUTE_REALS: return NodeAttribute(name, std::span(reals, count));
    case SENNET_ATTRIBUTE_INTEGERS: return NodeAttribute(name, std::span(integers, count));
    case SENNET_ATTRIBUTE_TEXTS:
      for (const char* text : std::span(strings, count)) texts.push_back(from_c(text));
      return NodeAttribute(name, std::span<const std::string_view>(texts));
    default: return std::nullopt;
  }
}

Result<BuilderId> add_node(Composition& composition, std::string_view op, std::span<const sennet_value> inputs,
                           std::span<const sennet_node_attribute> given, size_t output_count) {
  std::vector<NodeAttribute> attributes;
  std::deque<std::vector<std::string_view>> texts;
  for (const sennet_node_attribute& attribute : given) {
    const std::optional<NodeAttribute> converted = attribute_from_c(attribute, texts.emplace_back());
    if (!converted) {
      return runtime::error(ErrorCode::invalid_argument,
                            "node('{}'): the attribute '{}' needs a kind, and values and a count that suit it", op,
                            from_c(attribute.name));
    }
    attributes.push_back(*converted);
  }
  return composition.add_node(op, inputs, attributes, output_count);
}

const Composition::Part* part_of(const sennet_builder* builder, sennet_part part) {
  return builder ? builder->composition.part(part) : nullptr;
}

}  // namespace

sennet_code sennet_builder_create(const sennet_builder_options* options, sennet_builder** builder,
                                  sennet_error* error) {
  return create_handle(options, builder, error, [](const sennet_builder_options& given) -> Result<sennet_builder*> {
    const Result<void*> memory =
        allocate_handle(from_c(given.allocator), sizeof(sennet_builder), alignof(sennet_builder));
    if (!memory) return memory.status();
    return new (*memory) sennet_builder(given);
  });
}

void sennet_builder_destroy(sennet_builder* builder) { destroy_handle(builder); }

sennet_code sennet_builder_add_model(sennet_builder* builder, const char* path, sennet_part* part,
                                     sennet_error* error) {
  return give_id(builder, part, error, [&](Composition& own) { return own.add_model(path); });
}

sennet_code sennet_builder_add_model_bytes(sennet_builder* builder, const void* contents, size_t size,
                                           sennet_part* part, sennet_error* error) {
  return give_id(builder, part, error, [&](Composition& own) { return own.add_model(bytes_of(contents, size)); });
}

int32_t sennet_builder_part_input_count(const sennet_builder* builder, sennet_part part) {
  const Composition::Part* found = part_of(builder, part);
  return found ? static_cast<int32_t>(found->inputs.size()) : 0;
}

int32_t sennet_builder_part_output_count(const sennet_builder* builder, sennet_part part) {
  const Composition::Part* found = part_of(builder, part);
  return found ? static_cast<int32_t>(found->outputs.size()) : 0;
}

sennet_code sennet_builder_part_input(const sennet_builder* builder, sennet_part part, int32_t index,
                                      sennet_value* value, sennet_error* error) {
  return give_id(builder, value, error, [&](const Composition& own) { return own.part_input(part, index); });
}

sennet_code sennet_builder_part_output(const sennet_builder* builder, sennet_part part, int32_t index,
                                       sennet_value* value, sennet_error* error) {
  return give_id(builder, value, error, [&](const Composition& own) { return own.part_output(part, index); });
}

sennet_code sennet_builder_part_find(sennet_builder* builder, sennet_part part, const char* name, sennet_value* value,
                                     sennet_error* error) {
  return give_id(builder, value, error, [&](Composition& own) { return own.find_in_part(part, from_c(name)); });
}

const char* sennet_builder_value_name(const sennet_builder* builder, sennet_value value) {
  const Composition::NamedValue* found = builder ? builder->composition.value(value) : nullptr;
  return found ? found->name.c_str() : "";
}

sennet_code sennet_builder_connect(sennet_builder* builder, sennet_value value, sennet_value input,
                                   sennet_error* error) {
  return give_status(builder, error, [&](Composition& own) { return own.connect(value, input); });
}

sennet_code sennet_builder_input(sennet_builder* builder, const char* name, sennet_type type, const sennet_shape* shape,
                                 sennet_value* value, sennet_error* error) {
  return give_id(builder, value, error, [&](Composition& own) -> Result<BuilderId> {
    if (!shape) return null_argument("input(): the shape");
    return own.add_input(from_c(name), static_cast<DataType>(type), from_c(*shape));
  });
}

sennet_code sennet_builder_constant(sennet_builder* builder, const sennet_tensor* elements, sennet_value* value,
                                    sennet_error* error) {
  return give_id(builder, value, error,
                 [&](Composition& own) { return own.add_constant(elements ? from_c(*elements) : TensorView()); });
}

sennet_code sennet_builder_node(sennet_builder* builder, const char* op, const sennet_value* inputs,
                                int32_t input_count, const sennet_node_attribute* attributes, int32_t attribute_count,
                                sennet_value* outputs, int32_t output_count, sennet_error* error) {
  if (!is_array(inputs, input_count) || !is_array(attributes, attribute_count) || !is_array(outputs, output_count)) {
    return report(
        runtime::error(ErrorCode::invalid_argument, "node('{}'): a list is null or has a negative count", from_c(op)),
        error);
  }
  BuilderId id = importer::kFailedId;
  const sennet_code code = give_id(builder, &id, error, [&](Composition& own) {
    return add_node(own, from_c(op), span_of(inputs, input_count), span_of(attributes, attribute_count), output_count);
  });
  for (sennet_value& output : span_of(outputs, output_count)) output = code == SENNET_OK ? id++ : id;
  return code;
}

sennet_code sennet_builder_output(sennet_builder* builder, sennet_value value, const char* name, sennet_error* error) {
  return give_status(builder, error, [&](Composition& own) { return own.add_output(value, from_c(name)); });
}

sennet_code sennet_builder_begin_subgraph(sennet_builder* builder, sennet_error* error) {
  return give_status(builder, error, [](Composition& own) { return own.begin_subgraph(); });
}

sennet_code sennet_builder_end_subgraph(sennet_builder* builder, sennet_subgraph* subgraph, sennet_error* error) {
  return give_id(builder, subgraph, error, [](Composition& own) { return own.end_subgraph(); });
}

sennet_code sennet_builder_build(const sennet_builder* builder, const sennet_import_options* options,
                                 sennet_model** model, sennet_error* error) {
  return import_to_handle(options, model, error, [&](const ImportOptions& given) -> Result<Model> {
    if (!builder) return null_argument("the builder");
    return importer::import_composition(builder->composition, given);
  });
}

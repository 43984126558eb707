#include "layers/layer.h"

#include "core/data_type.h"
#include "core/message.h"
#include "layers/needs.h"

// Checks a layer record against its LayerDef. Every layer passes here first, whether it comes from an asset or from the
// importer, so shape rules and prepare functions may rely on counts, types, parameters and the program.
namespace sennet::runtime {
namespace {

/// Undefined for a rule that allows several.
DataType only_type_of(TypeRule rule) {
  switch (rule) {
    case TypeRule::float32: return DataType::float32;
    case TypeRule::float64: return DataType::float64;
    case TypeRule::int64: return DataType::int64;
    case TypeRule::int32: return DataType::int32;
    case TypeRule::int8: return DataType::int8;
    case TypeRule::uint8: return DataType::uint8;
    case TypeRule::boolean: return DataType::boolean;
    default: return DataType::undefined;
  }
}

/// Null if `type` suits the rule, or else what would.
const char* expected_instead(TypeRule rule, DataType type, DataType first_input) {
  const auto unless = [](bool suits, const char* expected) { return suits ? nullptr : expected; };
  const bool is_float32 = type == DataType::float32;
  const bool has_whole_bytes = type_bits(type) >= 8;
  switch (rule) {
    case TypeRule::float32: return unless(is_float32, "a float type");
    case TypeRule::float32_or_int64: return unless(is_float32 || type == DataType::int64, "a float type or int64");
    case TypeRule::packed_weights:
      return unless(is_float32 || type == DataType::float16 || type == DataType::int8, "float32, float16 or int8");
    case TypeRule::integer_or_bool: return unless(has_whole_bytes && !is_float(type), "an integer type");
    case TypeRule::whole_bytes: return unless(has_whole_bytes, "a type of whole bytes");
    case TypeRule::like_first_input: return unless(type == first_input, type_name(first_input));
    default: break;
  }
  const DataType only = only_type_of(rule);
  return unless(only == DataType::undefined || type == only, type_name(only));
}

/// Null if there is no such entry. A program's operands follow the listed ones.
const TensorRule* rule_at(const TensorRules& rules, size_t index, bool takes_operands) {
  if (const TensorRule* listed = rules.find(index)) return listed;
  return takes_operands ? &kFloat : nullptr;
}

bool counts_fit(const TensorRules& rules, std::span<const ValueId> values, bool takes_operands) {
  for (size_t index = 0; index < std::max(rules.size(), values.size()); ++index) {
    const TensorRule* rule = rule_at(rules, index, takes_operands);
    const bool is_given = index < values.size() && values[index] != kAbsent;
    if (!rule || (!is_given && !rule->is_optional)) return false;
  }
  return true;
}

Status check_input_types(const Layer& layer, const LayerDef& def, TypeLookup types) {
  for (size_t input = 0; input < layer.inputs.size(); ++input) {
    if (!layer.has_input(input)) continue;
    const TypeRule rule = rule_at(def.inputs, input, def.takes_program())->type;
    const DataType type = types.of(layer.inputs[input]);
    if (const char* expected = expected_instead(rule, type, types.of(layer.inputs.front()))) {
      return error(ErrorCode::invalid_model, "found an input of type {}, expected {}", type, expected);
    }
  }
  return {};
}

/// Where the first output takes its type from a parameter, that must name one.
bool output_type_exists(const Layer& layer, const LayerDef& def) {
  if (def.outputs.size() == 0 || def.outputs.find(0)->type != TypeRule::in_parameter) return true;
  return !layer.params.empty() && names_a_type(layer.params[0]);
}

/// Each instruction must be known, and read only operands that exist and results that came before it.
bool program_fits(const Layer& layer, const LayerDef& def) {
  if (!def.takes_program()) return layer.program.empty();
  const auto operands = static_cast<int64_t>(layer.inputs.size()) - def.first_operand() + 1;
  if (!in_range(operands, 1, kMaxOperands) || layer.program.size() > kMaxInstructions) return false;
  int results = 0;
  for (const Instruction& step : layer.program) {
    if (arity(step.op) == 0) return false;
    for (const uint8_t source : step.sources) {
      const bool exists = source < kMaxOperands ? source < operands : source - kMaxOperands < results;
      if (!exists) return false;
    }
    ++results;
  }
  return true;
}

}  // namespace

#define SENNET_DEFINE(name) constinit const LayerDef* const sennet_part_layer_##name = &k##name##Layer;
SENNET_LAYER_TYPES(SENNET_DEFINE)
#undef SENNET_DEFINE

const LayerDef& definition(LayerType type) {
  SENNET_ASSERT(type < LayerType::count);
  const void* part = kernels::sennet_linked_parts[slot_of(type)];
  SENNET_ASSERT(part != nullptr);
  return **static_cast<const LayerDef* const*>(part);
}

const char* layer_name(LayerType type) {
  SENNET_ASSERT(type < LayerType::count);
#define SENNET_NAME(name) #name "\0"
  return name_at(SENNET_LAYER_TYPES(SENNET_NAME), static_cast<int>(type));
#undef SENNET_NAME
}

bool names_a_type(int64_t number) {
  return in_range(number, 1, UINT8_MAX) && type_bits(static_cast<DataType>(number)) > 0;
}

Status check_layer(const Layer& layer, TypeLookup types) {
  const LayerDef& def = definition(layer.type);
  if (!counts_fit(def.inputs, layer.inputs, def.takes_program())) {
    return error(ErrorCode::invalid_model, "an input is missing or extra");
  }
  if (!counts_fit(def.outputs, layer.outputs, false)) {
    return error(ErrorCode::invalid_model, "an output is missing or extra");
  }
  if (Status status = check_input_types(layer, def, types); !status) return status;
  if (!output_type_exists(layer, def) || !program_fits(layer, def) || (def.check && !def.check(layer))) {
    return error(ErrorCode::invalid_model, "a parameter is out of range");
  }
  return {};
}

DataType output_type(const Layer& layer, size_t output, TypeLookup types) {
  const TensorRule* rule = definition(layer.type).outputs.find(output);
  SENNET_ASSERT(rule != nullptr);
  if (const DataType only = only_type_of(rule->type); only != DataType::undefined) return only;
  if (rule->type == TypeRule::like_first_input) return types.of(layer.inputs[0]);
  if (rule->type == TypeRule::like_second_input) return types.of(layer.inputs[1]);
  SENNET_ASSERT(rule->type == TypeRule::in_parameter && output < layer.params.size());
  return static_cast<DataType>(layer.params[output]);
}

}  // namespace sennet::runtime

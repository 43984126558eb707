#include "layers/layer.h"

#include "core/data_type.h"
#include "core/message.h"

namespace sennet::runtime {
namespace {

/// Null if `type` suits the rule, or else what would.
const char* expectation(TypeRule rule, DataType type, DataType first) {
  const auto unless = [](bool suits, const char* expected) { return suits ? nullptr : expected; };
  const bool is_float32 = type == DataType::float32;
  const bool has_whole_bytes = type_bits(type) >= 8;
  switch (rule) {
    case TypeRule::float32: return unless(is_float32, "a float type");
    case TypeRule::float64: return unless(type == DataType::float64, "float64");
    case TypeRule::int64: return unless(type == DataType::int64, "int64");
    case TypeRule::boolean: return unless(type == DataType::boolean, "bool");
    case TypeRule::float32_or_int64: return unless(is_float32 || type == DataType::int64, "a float type or int64");
    case TypeRule::packed_weights:
      return unless(is_float32 || type == DataType::float16 || type == DataType::int8, "float32, float16 or int8");
    case TypeRule::integer_or_bool: return unless(has_whole_bytes && !is_float(type), "an integer type");
    case TypeRule::whole_bytes: return unless(has_whole_bytes, "a type of whole bytes");
    case TypeRule::like_first_input: return unless(type == first, type_name(first));
    default: return nullptr;
  }
}

/// Null if there is no such entry.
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

bool program_fits(const Layer& layer, const LayerDef& def) {
  if (!def.takes_program()) return layer.program.empty();
  const auto operands = static_cast<int64_t>(layer.inputs.size()) - def.first_operand() + 1;
  if (!in_range(operands, 1, kMaxOperands) || layer.program.size() > kMaxInstructions) return false;
  int results = 0;
  for (const Instruction& step : layer.program) {
    if (arity(step.op) == 0) return false;
    for (const uint8_t source : step.sources) {
      if (source < kMaxOperands ? source >= operands : source - kMaxOperands >= results) return false;
    }
    ++results;
  }
  return true;
}

}  // namespace

const LayerDef& definition(LayerType type) {
#define SENNET_ADDRESS(name) &k##name##Layer,
  static constexpr const LayerDef* kDefinitions[] = {SENNET_LAYER_TYPES(SENNET_ADDRESS)};
  return *kDefinitions[static_cast<int>(type)];
}

const char* layer_name(LayerType type) {
#define SENNET_NAME(name) #name,
  static constexpr const char* kNames[] = {SENNET_LAYER_TYPES(SENNET_NAME)};
  return kNames[static_cast<int>(type)];
}

Status check_layer(const Layer& layer, TypeLookup types) {
  const LayerDef& def = definition(layer.type);
  if (!counts_fit(def.inputs, layer.inputs, def.takes_program()))
    return error(ErrorCode::invalid_model, "an input is missing or extra");
  if (!counts_fit(def.outputs, layer.outputs, false))
    return error(ErrorCode::invalid_model, "an output is missing or extra");
  for (size_t i = 0; i < layer.inputs.size(); ++i) {
    if (layer.inputs[i] == kAbsent) continue;
    const DataType type = types.type_of(types.context, layer.inputs[i]);
    const DataType first = types.type_of(types.context, layer.inputs[0]);
    if (const char* expected = expectation(rule_at(def.inputs, i, def.takes_program())->type, type, first)) {
      return error(ErrorCode::invalid_model, "found an input of type {}, expected {}", type, expected);
    }
  }
  const bool names_type = def.outputs.size() > 0 && def.outputs.find(0)->type == TypeRule::in_parameter;
  const bool type_exists = !layer.params.empty() && in_range(layer.params[0], 1, 255) &&
                           type_bits(static_cast<DataType>(layer.params[0])) > 0;
  if ((names_type && !type_exists) || !program_fits(layer, def) || (def.check && !def.check(layer))) {
    return error(ErrorCode::invalid_model, "a parameter is out of range");
  }
  return {};
}

DataType output_type(const Layer& layer, size_t output, TypeLookup types) {
  switch (definition(layer.type).outputs.find(output)->type) {
    case TypeRule::float32: return DataType::float32;
    case TypeRule::int64: return DataType::int64;
    case TypeRule::boolean: return DataType::boolean;
    case TypeRule::like_first_input: return types.type_of(types.context, layer.inputs[0]);
    case TypeRule::like_second_input: return types.type_of(types.context, layer.inputs[1]);
    default: return static_cast<DataType>(layer.params[output]);
  }
}

}  // namespace sennet::runtime

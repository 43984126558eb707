#include "layers/layer.h"

#include "core/data_type.h"
#include "core/message.h"

namespace sennet::runtime {
namespace {

bool is_optional(char letter) { return letter >= 'A' && letter <= 'Z'; }
char lower(char letter) { return is_optional(letter) ? static_cast<char>(letter - 'A' + 'a') : letter; }

/// The letter for entry `i` of a signature, or 0 if there is no such entry.
char letter_at(std::string_view signature, size_t i) {
  const bool open = signature.ends_with('*') || signature.ends_with('|');
  if (i < signature.size() - open) return signature[i];
  return !open ? '\0' : signature.back() == '|' ? 'f' : signature[signature.size() - 2];
}

/// Null if `type` suits the letter, or else what would.
const char* expectation(char letter, DataType type, DataType first) {
  const bool whole_bytes = type_bits(type) >= 8;
  switch (letter) {
    case 'f': return type == DataType::float32 ? nullptr : "a float type";
    case 'i': return type == DataType::int64 ? nullptr : "int64";
    case 'd': return type == DataType::float64 ? nullptr : "float64";
    case 'b': return type == DataType::boolean ? nullptr : "bool";
    case 'n': return type == DataType::float32 || type == DataType::int64 ? nullptr : "a float type or int64";
    case 'w':
      return type == DataType::float32 || type == DataType::float16 || type == DataType::int8
                 ? nullptr
                 : "float32, float16 or int8";
    case 'z': return whole_bytes && !is_float(type) ? nullptr : "an integer type";
    case 'a': return whole_bytes ? nullptr : "a type of whole bytes";
    case 's': return type == first ? nullptr : type_name(first);
    default: return nullptr;
  }
}

bool counts_fit(std::string_view signature, std::span<const ValueId> values) {
  if (!values.empty() && !letter_at(signature, values.size() - 1)) return false;
  const size_t listed = signature.size() - (signature.ends_with('*') || signature.ends_with('|'));
  for (size_t i = 0; i < std::max(listed, values.size()); ++i) {
    if ((i >= values.size() || values[i] == kAbsent) && !is_optional(letter_at(signature, i))) return false;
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
  if (!counts_fit(def.inputs, layer.inputs)) return error(ErrorCode::invalid_model, "an input is missing or extra");
  if (!counts_fit(def.outputs, layer.outputs)) return error(ErrorCode::invalid_model, "an output is missing or extra");
  for (size_t i = 0; i < layer.inputs.size(); ++i) {
    if (layer.inputs[i] == kAbsent) continue;
    const DataType type = types.type_of(types.context, layer.inputs[i]);
    const DataType first = types.type_of(types.context, layer.inputs[0]);
    if (const char* expected = expectation(lower(letter_at(def.inputs, i)), type, first)) {
      return error(ErrorCode::invalid_model, "found an input of type {}, expected {}", type, expected);
    }
  }
  const bool names_type = def.outputs.starts_with('t');
  const bool type_exists = !layer.params.empty() && in_range(layer.params[0], 1, 255) &&
                           type_bits(static_cast<DataType>(layer.params[0])) > 0;
  if ((names_type && !type_exists) || !program_fits(layer, def) || (def.check && !def.check(layer))) {
    return error(ErrorCode::invalid_model, "a parameter is out of range");
  }
  return {};
}

DataType output_type(const Layer& layer, size_t output, TypeLookup types) {
  switch (lower(letter_at(definition(layer.type).outputs, output))) {
    case 'f': return DataType::float32;
    case 'i': return DataType::int64;
    case 'b': return DataType::boolean;
    case 's': return types.type_of(types.context, layer.inputs[0]);
    case '1': return types.type_of(types.context, layer.inputs[1]);
    default: return static_cast<DataType>(layer.params[output]);
  }
}

}  // namespace sennet::runtime

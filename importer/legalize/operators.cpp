#include "legalize/operators.h"

namespace sennet::importer {

const OperatorDef* find_operator(std::string_view domain, std::string_view name) {
#define SENNET_LIST_FAMILY(family) family##_operators(),
  for (const std::span<const OperatorDef> family : {SENNET_OPERATOR_FAMILIES(SENNET_LIST_FAMILY)}) {
    for (const OperatorDef& def : family) {
      if (def.name == name && def.domain == domain) return &def;
    }
  }
#undef SENNET_LIST_FAMILY
  return nullptr;
}

std::string_view refusal_of(std::string_view domain, std::string_view name) {
  if (domain == kClassic && (name == "CastMap" || name == "CategoryMapper" || name == "DictVectorizer")) {
    return "operators on maps and strings";
  }
  if (domain == "ai.onnx.preview.training" || domain == "ai.onnx.training") return "training operators";
  if (!domain.empty()) return {};
  if (name == "ImageDecoder") return "operators that decode images";
  if (name.starts_with("String") || name == "RegexFullMatch" || name == "TfIdfVectorizer") {
    return "operators on strings and tokens";
  }
  return {};
}

}  // namespace sennet::importer

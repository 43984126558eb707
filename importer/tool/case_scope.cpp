#include "tool/case_scope.h"

#include <string_view>

#include "sennet_onnx.pb.h"
#include "tool/files.h"
#include "tool/text.h"

namespace sennet::tool {
namespace {

struct SkippedName {
  std::string_view prefix;
  const char* reason;
};

constexpr SkippedName kSkippedNames[] = {
    {"test_training_dropout", "its stored result is a random draw"},
    {"test_bernoulli", "its stored result is a random draw"},
    {"test_image_decoder", "it decodes images"},
    {"test_tfidfvectorizer", "it processes text"},
};

/// By ONNX's numbers for element types. Null for a type that is in scope.
const char* excluded_kind(int type) {
  if (type == 8) return "strings";
  if (type == 14 || type == 15) return "complex numbers";
  if (type == 25 || type == 26) return "2-bit integers";
  if ((type >= 17 && type <= 20) || (type >= 23 && type <= 28)) return "floats of 8 bits or fewer";
  return nullptr;
}

}  // namespace

std::string reason_to_skip(const std::filesystem::path& folder, const std::filesystem::path& model_file) {
  for (const SkippedName& entry : kSkippedNames) {
    if (folder.filename().string().starts_with(entry.prefix)) return entry.reason;
  }
  proto::Model model;
  if (!model.ParseFromString(read_file(model_file))) return "";  // The importer says what is wrong with it.
  for (const auto* ends : {&model.graph().input(), &model.graph().output()}) {
    for (const proto::ValueInfo& value : *ends) {
      // Maps are not in our schema, so only their bytes show. A value with no type at all is read as a tensor.
      if (!value.type().has_tensor_type() && value.type().ByteSizeLong() > 0)
        return in_quotes(value.name()) + " is not a tensor";
      if (const char* kind = excluded_kind(value.type().tensor_type().elem_type())) {
        return in_quotes(value.name()) + " holds " + kind;
      }
    }
  }
  for (const proto::Node& node : model.graph().node()) {
    if (node.domain().starts_with("ai.onnx.ml") || node.domain().starts_with("ai.onnx.preview")) {
      return "it uses the domain " + in_quotes(node.domain());
    }
  }
  return "";
}

}  // namespace sennet::tool

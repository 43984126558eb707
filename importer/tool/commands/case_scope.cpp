// ONNX's test suite also has cases that Sennet does not set out to run. They are named here, and no others are skipped.
#include "tool/commands/case_scope.h"

#include <set>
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

/// By the numbers of ONNX's TensorProto.DataType, from `first` to `last`.
struct ExcludedTypes {
  int first;
  int last;
  const char* kind;
};

constexpr ExcludedTypes kExcludedTypes[] = {
    {.first = 8, .last = 8, .kind = "strings"},
    {.first = 14, .last = 15, .kind = "complex numbers"},
    {.first = 17, .last = 20, .kind = "floats of 8 bits or fewer"},
    {.first = 23, .last = 24, .kind = "floats of 8 bits or fewer"},
    {.first = 25, .last = 26, .kind = "2-bit integers"},
    {.first = 27, .last = 28, .kind = "floats of 8 bits or fewer"},
};

/// Why an input or an output lies outside the scope, or nothing.
std::string reason_to_exclude(const proto::ValueInfo& value) {
  // Maps are not in our schema, so only their bytes show. A value with no type at all is read as a tensor.
  if (!value.type().has_tensor_type() && value.type().ByteSizeLong() > 0) {
    return in_quotes(value.name()) + " is not a tensor";
  }
  const int type = value.type().tensor_type().elem_type();
  for (const ExcludedTypes& excluded : kExcludedTypes) {
    if (type >= excluded.first && type <= excluded.last) return in_quotes(value.name()) + " holds " + excluded.kind;
  }
  return "";
}

}  // namespace

std::string reason_to_skip(const std::filesystem::path& folder, const std::string& model_file) {
  for (const SkippedName& entry : kSkippedNames) {
    if (to_utf8(folder.filename()).starts_with(entry.prefix)) return entry.reason;
  }
  proto::Model model;
  if (!model.ParseFromString(read_file(model_file))) return "";  // The importer says what is wrong with it.
  // The maps of a ZipMap become a tensor.
  std::set<std::string> zipped;
  for (const proto::Node& node : model.graph().node()) {
    if (node.op_type() == "ZipMap") zipped.insert(node.output().begin(), node.output().end());
  }
  for (const auto* ends : {&model.graph().input(), &model.graph().output()}) {
    for (const proto::ValueInfo& value : *ends) {
      std::string reason = reason_to_exclude(value);
      if (!reason.empty() && !zipped.contains(value.name())) return reason;
    }
  }
  for (const proto::Node& node : model.graph().node()) {
    if (node.domain().starts_with("ai.onnx.preview")) {
      return "it uses the domain " + in_quotes(node.domain());
    }
  }
  return "";
}

}  // namespace sennet::tool

#include "onnx/diagnose.h"

#include <cstring>

#include "asset/foreign_file.h"
#include "core/message.h"
#include "platform/assert.h"
#include "sennet/model.h"

// ONNX has no signature, so a file is known not to be a model only once it fails to parse. This guesses what it is.
namespace sennet::importer {
namespace {

using namespace std::string_view_literals;

/// 0 outside the file.
template <class T>
int64_t number_in(std::string_view file, int64_t at) {
  T number = 0;
  if (at >= 0 && at + int64_t{sizeof number} <= std::ssize(file)) std::memcpy(&number, file.data() + at, sizeof number);
  return number;
}

bool is_sentis_file(std::string_view file) {
  // Early releases wrote a version, a count, and the header of .NET's BinaryFormatter.
  constexpr size_t kTwoNumbers = 8;
  if (file.size() > kTwoNumbers && file.substr(kTwoNumbers).starts_with("\0\1\0\0\0\xff\xff\xff\xff"sv)) return true;

  // Later ones write a FlatBuffer behind its size, without its identifier. The root has three fields, and the first is
  // a small version.
  constexpr int64_t kBytesOfThreeFields = 10;
  constexpr int64_t kHighestVersion = 255;
  const int64_t root = 4 + number_in<int32_t>(file, 4);
  const int64_t fields = root - number_in<int32_t>(file, root);
  const int64_t version = number_in<int32_t>(file, root + number_in<uint16_t>(file, fields + 4));
  return root < number_in<int32_t>(file, 0) && number_in<uint16_t>(file, fields) == kBytesOfThreeFields &&
         version > 0 && version <= kHighestVersion;
}

/// torch.save and torch.jit.save write a zip archive with a pickle, which the directory at its end names.
bool is_torch_archive(std::string_view file) {
  constexpr size_t kFirstName = 30;
  constexpr size_t kLongestDirectory = 1 << 20;
  const size_t from = std::max(file.size(), kLongestDirectory + kFirstName) - kLongestDirectory;
  return file.starts_with("PK\3\4") && file.find("/data.pkl", from) != std::string_view::npos;
}

}  // namespace

Status diagnose_unreadable(std::span<const std::byte> contents, std::string_view path) {
  const auto found = [](const char* what, const char* advice) {
    return runtime::error(ErrorCode::invalid_model, "found {}, expected an ONNX model; {}", what, advice);
  };
  const std::string_view file(reinterpret_cast<const char*>(contents.data()), contents.size());
  if (is_torch_archive(file)) {
    return found("a PyTorch checkpoint", "load it into its network in Python, and call torch.onnx.export");
  }
  if (Status status = runtime::diagnose_foreign_file(contents, "an ONNX model"); !status) return status;
  if (Model::is_asset(contents)) return found("a Sennet asset", "it is imported already, so load it instead");
  // The format is Unity's own and has changed before, so the name counts too.
  if (is_sentis_file(file) || path.ends_with(".sentis")) {
    return found("a Unity Sentis model", "nothing converts that back, so use the .onnx file that it was made from");
  }

  // Exporters write the IR version first, which is field 1 and a varint. An empty file was diagnosed above.
  constexpr std::byte kTagOfIrVersion{1 << 3};
  SENNET_ASSERT(!contents.empty());
  if (contents[0] == kTagOfIrVersion) return found("a truncated or damaged file", "export or download it again");
  return found("a file of another kind", "check that it is the .onnx file that the exporter wrote");
}

}  // namespace sennet::importer

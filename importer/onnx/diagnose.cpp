#include "onnx/diagnose.h"

#include "asset/foreign_file.h"
#include "core/message.h"
#include "platform/assert.h"
#include "sennet/model.h"

// ONNX has no signature, so a file is known not to be a model only once it fails to parse. This guesses what it is.
namespace sennet::importer {

Status diagnose_unreadable(std::span<const std::byte> contents) {
  const auto found = [](const char* what, const char* advice) {
    return runtime::error(ErrorCode::invalid_model, "found {}, expected an ONNX model; {}", what, advice);
  };
  if (Status status = runtime::diagnose_foreign_file(contents, "an ONNX model"); !status) return status;
  if (Model::is_asset(contents)) return found("a Sennet asset", "it is imported already, so load it instead");

  // Exporters write the IR version first, which is field 1 and a varint. An empty file was diagnosed above.
  constexpr std::byte kTagOfIrVersion{1 << 3};
  SENNET_ASSERT(!contents.empty());
  if (contents[0] == kTagOfIrVersion) return found("a truncated or damaged file", "export or download it again");
  return found("a file of another kind", "check that it is the .onnx file that the exporter wrote");
}

}  // namespace sennet::importer

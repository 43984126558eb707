#include "onnx/diagnose.h"

#include <algorithm>

#include "core/message.h"
#include "sennet/model.h"

namespace sennet::importer {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view bytes;
  const char* found;
  const char* advice;
};

constexpr const char* kDownloadRaw = "download the raw file, not the page that shows it";
constexpr const char* kExportFromTorch = "export the model with torch.onnx.export";

constexpr Signature kSignatures[] = {
    {0, "version https://git-lfs", "a Git LFS pointer", "run 'git lfs pull' to fetch the model"},
    {0, "PK\x03\x04", "a zip archive", "unpack it, or if it is a PyTorch or Keras checkpoint, export it to ONNX"},
    {0, "\x1f\x8b", "a gzip archive", "unpack it"},
    {0, "\x80\x02\x8a\x0a", "a PyTorch checkpoint", kExportFromTorch},
    {8, "{\"", "a safetensors checkpoint", kExportFromTorch},
    {0, "\x89HDF", "a Keras HDF5 file", "convert it with tf2onnx"},
    {4, "TFL3", "a TFLite model", "convert it with tf2onnx --tflite"},
    {4, "ORTM", "a model in ONNX Runtime's ORT format", "use the .onnx file that it was made from"},
    {0, "\x10\0\0\0\0\0\0\0"sv, "a Barracuda .nn model", "use the .onnx file that it was made from"},
    {0, "\x14\0\0\0\0\0\0\0"sv, "a Barracuda .nn model", "use the .onnx file that it was made from"},
};

}  // namespace

Status diagnose_unreadable(std::span<const std::byte> contents) {
  const auto found = [](const char* what, const char* advice) {
    return runtime::error(ErrorCode::invalid_model, "found {}, expected an ONNX model; {}", what, advice);
  };
  if (contents.empty()) return found("an empty file", "export or download it again");
  if (Model::is_asset(contents)) return found("a Sennet asset", "it is imported already, so load it instead");
  const std::string_view text(reinterpret_cast<const char*>(contents.data()), contents.size());
  for (const Signature& s : kSignatures) {
    if (text.size() >= s.offset && text.substr(s.offset).starts_with(s.bytes)) return found(s.found, s.advice);
  }
  const size_t first_visible = text.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  if (first_visible != std::string_view::npos && text[first_visible] == '<')
    return found("an HTML or XML page", kDownloadRaw);
  // Exporters write the IR version first.
  if (text[0] == '\x08') return found("a truncated or damaged file", "export or download it again");
  return found("a file of another kind", "check that it is the .onnx file that the exporter wrote");
}

}  // namespace sennet::importer

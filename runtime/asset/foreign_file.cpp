#include "asset/foreign_file.h"

#include "core/message.h"

// The kinds of file that people give Sennet by mistake, with the advice for each.
namespace sennet::runtime {
namespace {

using namespace std::string_view_literals;

/// A kind of file, known by the bytes at one place near its start.
struct Signature {
  size_t offset;
  std::string_view bytes;
  const char* found;
  const char* advice;
};

constexpr std::string_view kLfsPointer = "version https://git-lfs";
constexpr const char* kExportFromTorch = "load it into its network in Python, and call torch.onnx.export";

/// The first that matches counts.
constexpr Signature kSignatures[] = {
    {0, kLfsPointer, "a Git LFS pointer", "run 'git lfs pull' to fetch the file"},
    {0, "\0\0\0\0\0\0\0\0"sv, "zeros", "its download or copy has not finished"},
    {0, "\x89SENNET\r", "an asset whose line endings were converted", "copy it again, as a binary file"},
    {0, "PK\x03\x04", "a zip archive", "unpack it, or if it is a PyTorch or Keras checkpoint, export it to ONNX"},
    {0, "\x1f\x8b", "a gzip archive", "unpack it"},
    {0, "\x80\x02\x8a\x0a", "a PyTorch checkpoint", kExportFromTorch},
    {8, "{\"", "a safetensors checkpoint", kExportFromTorch},
    {0, "\x89HDF", "a Keras HDF5 file", "convert it with tf2onnx"},
    {4, "TFL3", "a TFLite model", "run: python -m tf2onnx.convert --tflite FILE --output model.onnx"},
    {4, "ORTM", "a model in ONNX Runtime's ORT format", "use the .onnx file that it was made from"},
    {0, "\x10\0\0\0\0\0\0\0"sv, "a Barracuda .nn model", "import it first"},
    {0, "\x12\0\0\0\0\0\0\0"sv, "a Barracuda .nn model", "import it first"},
    {0, "\x14\0\0\0\0\0\0\0"sv, "a Barracuda .nn model", "import it first"},
};

std::string_view text_of(std::span<const std::byte> contents) {
  return {reinterpret_cast<const char*>(contents.data()), contents.size()};
}

bool matches(std::string_view text, const Signature& signature) {
  if (text.size() < signature.offset + signature.bytes.size()) return false;
  return std::string_view(&text[signature.offset], signature.bytes.size()) == signature.bytes;
}

bool is_markup(std::string_view text) {
  constexpr const char* kSpacesAndByteOrderMark = " \t\r\n\xef\xbb\xbf";
  const size_t first_visible = text.find_first_not_of(kSpacesAndByteOrderMark);
  return first_visible != std::string_view::npos && text[first_visible] == '<';
}

}  // namespace

bool is_lfs_pointer(std::span<const std::byte> contents) { return text_of(contents).starts_with(kLfsPointer); }

Status diagnose_foreign_file(std::span<const std::byte> contents, const char* expected) {
  const auto found = [&](const char* what, const char* advice) {
    return error(ErrorCode::invalid_model, "found {}, expected {}; {}", what, expected, advice);
  };
  if (contents.empty()) return found("an empty file", "export or download it again");
  const std::string_view text = text_of(contents);
  for (const Signature& signature : kSignatures) {
    if (matches(text, signature)) return found(signature.found, signature.advice);
  }
  if (is_markup(text)) return found("an HTML or XML page", "download the raw file, not the page that shows it");
  return {};
}

}  // namespace sennet::runtime

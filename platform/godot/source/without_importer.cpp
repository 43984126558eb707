// Takes the place of onnx.cpp and editor.cpp in the small library, which an exported game gets by default.
#include "source/editor.h"
#include "source/importer.h"

namespace sennet::godot {
namespace {

Status importer_is_missing(const std::string& subject) {
  return {ErrorCode::unsupported, subject +
                                      ", and the game was exported without the ONNX importer: to include it, add "
                                      "sennet_importer to the custom features of the export preset"};
}

}  // namespace

Result<Model> import_onnx_bytes(std::span<const std::byte>, const std::string&, const ImportSettings&,
                                ImportProgress&) {
  return importer_is_missing("this is no .sennet file");
}

Result<Model> import_steps(const SennetBuilder&, const ImportSettings&, ImportProgress&) {
  return importer_is_missing("a SennetBuilder needs an import");
}

void add_to_editor() {}
void remove_from_editor() {}

}  // namespace sennet::godot

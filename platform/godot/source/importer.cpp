#include "source/importer.h"

#include <sennet/import.h>

#include "source/files.h"
#include "source/model.h"

namespace sennet::godot {
namespace {

Property dictionary_of(const char* name, const char* key_and_value) {
  return {name, kDictionary, Usage::stored_and_shown, Hint::dictionary_type, key_and_value};
}

/// The Import dock offers only the properties that are shown.
Property limit(const char* name) { return {name, kInt, Usage::stored}; }

}  // namespace

void SennetImporter::register_class() {
  Class<SennetImporter> importer("RefCounted");
  constexpr Type kModel = object_of(SennetModel::kName);
  importer.method("import_file", &SennetImporter::import_file, kModel, {{"path", kString}});
  importer.method("import_buffer", &SennetImporter::import_buffer, kModel, {{"bytes", kBytes}});
  importer.method("import_builder", &SennetImporter::import_builder, kModel,
                  {{"builder", object_of(SennetBuilder::kName)}});
  importer.method("lift_limits", &SennetImporter::lift_limits, kVoid);
  importer.method("get_progress", &SennetImporter::progress, kFloat);
  importer.method("cancel", &SennetImporter::cancel, kVoid);
  importer.method("get_error", &SennetImporter::error, kError);
  importer.method("get_error_message", &SennetImporter::error_message, kString);

  add_enum(importer.record(), "Weights", {"WEIGHTS_FLOAT32", "WEIGHTS_FLOAT16", "WEIGHTS_INT8", "WEIGHTS_INT4"});
  importer.field({"optimize", kBool}, &ImportSettings::optimize);
  importer.field({"channels_last_io", kBool}, &ImportSettings::channels_last_io);
  importer.field({"prefer_size", kBool}, &ImportSettings::prefer_size);
  importer.field({"weights", enum_of("SennetImporter.Weights"), Usage::stored_and_shown, Hint::enumeration,
                  "Float32,Float16,Int8,Int4"},
                 &ImportSettings::weights);
  importer.field({"any_batch", kBool}, &ImportSettings::any_batch);
  importer.field({"auto_state", kBool}, &ImportSettings::auto_state);
  importer.field({"last_logits", kBool}, &ImportSettings::last_logits);
  importer.field(dictionary_of("states", "String;String"), &ImportSettings::states);
  importer.field(dictionary_of("shapes", "String;PackedInt64Array"), &ImportSettings::shapes);
  importer.field(dictionary_of("constants", "String;PackedFloat64Array"), &ImportSettings::constants);
  importer.field({"keep_inputs", kStrings}, &ImportSettings::keep_inputs);
  importer.field({"outputs", kStrings}, &ImportSettings::outputs);
  importer.field(dictionary_of("renames", "String;String"), &ImportSettings::renames);

  importer.field(limit("max_file_bytes"), &ImportSettings::max_file_bytes);
  importer.field(limit("max_nodes"), &ImportSettings::max_nodes);
  importer.field(limit("max_memory"), &ImportSettings::max_memory);
  importer.field(limit("max_bake_work"), &ImportSettings::max_bake_work);
  importer.field(limit("max_worker_memory"), &ImportSettings::max_worker_memory);
  importer.field(limit("max_work"), &ImportSettings::max_work);
}

void SennetImporter::lift_limits() {
  constexpr ImportLimits kImport;
  max_file_bytes = kImport.max_file_bytes;
  max_nodes = kImport.max_nodes;
  max_memory = kImport.max_memory;
  max_bake_work = kImport.max_bake_work;
  max_worker_memory = static_cast<int64_t>(WorkerOptions().max_memory);
  max_work = WorkerOptions().max_work;
}

void SennetImporter::begin() {
  progress_.fraction = 0;
  progress_.is_cancelled = false;
}

Variant SennetImporter::import_file(const std::string& path) {
  begin();
  const Result<Variant> bytes = read_file(path, max_file_bytes, "max_file_bytes");
  if (bytes) return import_bytes(*bytes, path);
  report(about(path, bytes.status()));
  return {};
}

Variant SennetImporter::import_buffer(const Variant& bytes) {
  begin();
  if (bytes.size() <= max_file_bytes) return import_bytes(bytes, "");
  report({ErrorCode::limit_exceeded, std::to_string(bytes.size()) + " bytes are more than max_file_bytes allows"});
  return {};
}

Variant SennetImporter::import_builder(const Variant& builder) {
  begin();
  const SennetBuilder* script = instance_of<SennetBuilder>(builder);
  return finish(script ? import_steps(*script, *this, progress_)
                       : Status(ErrorCode::invalid_argument, "expected a SennetBuilder"),
                "");
}

Variant SennetImporter::import_bytes(const Variant& bytes, const std::string& path) {
  if (Model::is_asset(bytes.bytes())) return finish(Model::copy(bytes.bytes(), {.check_hash = true}), path);
  return finish(import_onnx_bytes(bytes.bytes(), folder_of(path), *this, progress_), path);
}

Variant SennetImporter::finish(Result<Model> model, const std::string& path) {
  report(model || path.empty() ? model.status() : about(path, model.status()));
  if (!model) return {};
  for (int i = 0; i < model->warning_count(); ++i) {
    // A Status removes the control characters that names from a model may hold.
    const Status warning(ErrorCode::ok, model->warning(i));
    log_warning((path.empty() ? warning : about(path, warning)).message());
  }
  progress_.fraction = 1;

  Variant object = create_object(SennetModel::kName);
  SennetModel& resource = *instance_of<SennetModel>(object);
  resource.adopt(*std::move(model));
  resource.max_worker_memory = max_worker_memory;
  resource.max_work = max_work;
  return object;
}

}  // namespace sennet::godot

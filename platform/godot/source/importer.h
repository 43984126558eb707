// Imports in the editor and in a game. help/SennetImporter.xml holds the contracts of its members.
#pragma once

#include <sennet/model.h>

#include <atomic>

#include "source/builder.h"
#include "source/errors.h"

namespace sennet::godot {

struct ImportSettings {
  bool optimize = true;
  bool channels_last_io = false;
  bool prefer_size = false;
  int64_t weights = 0;
  bool any_batch = false;
  bool auto_state = false;
  bool last_logits = false;
  Variant states = Variant::make(kDictionary);
  Variant shapes = Variant::make(kDictionary);
  Variant constants = Variant::make(kDictionary);
  Variant keep_inputs = Variant::make(kStrings);
  Variant outputs = Variant::make(kStrings);
  Variant renames = Variant::make(kDictionary);

  // What a game can afford to lose to a mod: a few seconds for the import, and some tens of milliseconds for a run.
  int64_t max_file_bytes = 64 << 20;
  int64_t max_nodes = 20'000;
  int64_t max_memory = 256 << 20;
  int64_t max_bake_work = 10'000'000'000;
  int64_t max_worker_memory = 64 << 20;
  int64_t max_work = 500'000'000;
};

/// What another thread may see and do during an import.
struct ImportProgress {
  std::atomic<float> fraction = 0;
  std::atomic<bool> is_cancelled = false;
};

// These two are in onnx.cpp, or in without_importer.cpp for the small library.
/// `folder` holds the weight files, or is empty.
Result<Model> import_onnx_bytes(std::span<const std::byte> contents, const std::string& folder,
                                const ImportSettings& settings, ImportProgress& progress);
Result<Model> import_steps(const SennetBuilder& script, const ImportSettings& settings, ImportProgress& progress);

class SennetImporter : public Fallible, public ImportSettings {
 public:
  static constexpr const char* kName = "SennetImporter";
  static void register_class();

  Variant import_file(const std::string& path);
  void lift_limits();

 private:
  Variant import_buffer(const Variant& bytes);
  Variant import_builder(const Variant& builder);
  double progress() const { return progress_.fraction; }
  void cancel() { progress_.is_cancelled = true; }

  void begin();
  /// `path` is empty for a buffer.
  Variant import_bytes(const Variant& bytes, const std::string& path);
  /// Reports it, and returns a SennetModel or null.
  Variant finish(Result<Model> model, const std::string& path);

  ImportProgress progress_;
};

}  // namespace sennet::godot

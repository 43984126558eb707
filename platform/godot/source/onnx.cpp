// Hands a SennetImporter's settings and weight files to Sennet's importer.
#include <sennet/import.h>

#include <algorithm>
#include <list>

#include "source/files.h"
#include "source/importer.h"
#include "source/replay.h"
#include "source/tensors.h"

namespace sennet::godot {
namespace {

/// The lists that ImportOptions points to.
class OptionLists {
 public:
  Status fill(const ImportSettings& settings, ImportOptions& options) {
    for (const auto& [name, sizes] : entries(settings.shapes)) {
      const Result<Shape> shape = read_shape(sizes);
      if (!shape) return about("the shape of '" + std::string(name) + "'", shape.status());
      shapes_.push_back({name, *shape});
    }
    for (const auto& [name, values] : entries(settings.constants)) {
      const Result<Numbers> numbers = read_numbers(values);
      if (!numbers) return about("the constant '" + std::string(name) + "'", numbers.status());
      constants_.push_back({name, numbers_.emplace_back(*numbers).view});
    }
    for (const auto& [from, to] : entries(settings.renames)) renames_.push_back({from, keep(to)});
    for (const auto& [output, input] : entries(settings.states)) states_.push_back({output, keep(input)});
    for (int64_t i = 0; i < settings.outputs.size(); ++i) outputs_.push_back(keep(settings.outputs[i]));
    for (int64_t i = 0; i < settings.keep_inputs.size(); ++i) keep_inputs_.push_back(keep(settings.keep_inputs[i]));
    options.shapes = shapes_;
    options.constants = constants_;
    options.renames = renames_;
    options.states = states_;
    options.outputs = outputs_;
    options.keep_inputs = keep_inputs_;
    return {};
  }

 private:
  std::string_view keep(const Variant& name) { return names_.emplace_back(name.as<std::string>()); }

  std::vector<std::pair<std::string_view, Variant>> entries(const Variant& dictionary) {
    std::vector<std::pair<std::string_view, Variant>> result;
    const Variant keys = dictionary.call("keys");
    for (int64_t i = 0; i < keys.size(); ++i) result.emplace_back(keep(keys[i]), dictionary[keys[i]]);
    return result;
  }

  std::list<std::string> names_;
  std::list<Numbers> numbers_;
  std::vector<InputShape> shapes_;
  std::vector<NamedTensor> constants_;
  std::vector<Rename> renames_;
  std::vector<StatePair> states_;
  std::vector<std::string_view> outputs_;
  std::vector<std::string_view> keep_inputs_;
};

/// Holds the weight files of one import. Sennet has checked that their names stay in the folder.
class WeightFiles {
 public:
  WeightFiles(std::string folder, const ImportSettings& settings)
      : folder_(std::move(folder)), max_file_bytes_(settings.max_file_bytes), bytes_left_(settings.max_memory) {}

  static bool read(void* user, const char* location, std::span<const std::byte>* contents) {
    WeightFiles& self = *static_cast<WeightFiles*>(user);
    const Result<Variant> bytes = self.open(location);
    if (!bytes) {
      if (self.failure_) self.failure_ = about("its weight file '" + std::string(location) + "'", bytes.status());
      return false;
    }
    *contents = self.files_.emplace_back(*bytes).bytes();
    self.bytes_left_ -= std::ssize(*contents);
    return true;
  }

  /// For the next model of a builder, which has copied the files so far.
  void move_to(std::string folder) {
    folder_ = std::move(folder);
    files_.clear();
  }

  /// The first, whose reason Sennet cannot know.
  const Status& failure() const { return failure_; }

 private:
  Result<Variant> open(const std::string& location) const {
    if (folder_.empty()) return Status(ErrorCode::io, "a buffer has no folder, so use import_file()");
    if (passes_link(folder_, location)) {
      return Status(ErrorCode::invalid_model, "it lies behind a symbolic link, which could lead to any file");
    }
    const auto path = Variant(folder_).call("path_join", {location}).as<std::string>();
    if (bytes_left_ < max_file_bytes_) return read_file(path, bytes_left_, "max_memory");
    return read_file(path, max_file_bytes_, "max_file_bytes");
  }

  std::string folder_;
  int64_t max_file_bytes_;
  int64_t bytes_left_;
  std::list<Variant> files_;
  Status failure_;
};

bool note_progress(void* user, float fraction) {
  ImportProgress& progress = *static_cast<ImportProgress*>(user);
  progress.fraction = fraction;
  return !progress.is_cancelled;
}

uint64_t not_negative(int64_t limit) { return std::max<int64_t>(limit, 0); }

/// Calls `import_model` with the options that the settings stand for.
Result<Model> import_with(const ImportSettings& settings, ImportProgress& progress, WeightFiles& weight_files,
                          const std::function<Result<Model>(const ImportOptions&)>& import_model) {
  if (settings.weights < 0 || settings.weights > static_cast<int64_t>(WeightFormat::int4)) {
    return Status(ErrorCode::invalid_argument, "weights must be one of SennetImporter.Weights");
  }
  ImportOptions options = {
      .optimize = settings.optimize,
      .channels_last_io = settings.channels_last_io,
      .prefer_size = settings.prefer_size,
      .weights = static_cast<WeightFormat>(settings.weights),
      .any_batch = settings.any_batch,
      .auto_state = settings.auto_state,
      .external_data = {.read = WeightFiles::read, .user = &weight_files},
      .observer = {.progress = note_progress, .user = &progress},
      .limits = {.max_file_bytes = not_negative(settings.max_file_bytes),
                 .max_nodes = settings.max_nodes,
                 .max_memory = not_negative(settings.max_memory),
                 .max_bake_work = settings.max_bake_work},
      .last_logits = settings.last_logits,
  };
  OptionLists lists;
  if (Status status = lists.fill(settings, options); !status) return status;
  Result<Model> model = import_model(options);
  if (!model && !weight_files.failure()) return weight_files.failure();
  return model;
}

/// `source` is as for AddModel.
Result<Builder::Part> add_model(Builder& builder, const Variant& source, const ImportSettings& settings,
                                WeightFiles& weight_files) {
  const std::string path = source.is(kString) ? source.as<std::string>() : "";
  const Result<Variant> bytes =
      source.is(kString) ? read_file(path, settings.max_file_bytes, "max_file_bytes") : source;
  weight_files.move_to(folder_of(path));
  const Builder::Part part = bytes ? builder.add_model(bytes->bytes()) : Builder::Part();
  if (part) return part;
  return about(source.is(kString) ? "add_file('" + path + "')" : "add_buffer()",
               bytes ? builder.take_error() : bytes.status());
}

}  // namespace

Result<Model> import_onnx_bytes(std::span<const std::byte> contents, const std::string& folder,
                                const ImportSettings& settings, ImportProgress& progress) {
  WeightFiles weight_files(folder, settings);
  return import_with(settings, progress, weight_files,
                     [&](const ImportOptions& options) { return import_onnx(contents, options); });
}

Result<Model> import_steps(const SennetBuilder& script, const ImportSettings& settings, ImportProgress& progress) {
  WeightFiles weight_files("", settings);
  return import_with(settings, progress, weight_files, [&](const ImportOptions& options) -> Result<Model> {
    Builder builder({.external_data = options.external_data, .limits = options.limits});
    const Status status = replay(
        script, builder, [&](const Variant& source) { return add_model(builder, source, settings, weight_files); });
    return status ? builder.build(options) : status;
  });
}

}  // namespace sennet::godot

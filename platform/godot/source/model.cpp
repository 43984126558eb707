#include "source/model.h"

#include <algorithm>

#include "source/jobs.h"
#include "source/worker.h"

namespace sennet::godot {
namespace {

std::string summary_line(const char* role, const TensorInfo& tensor) {
  return std::string(tensor.is_state ? "state " : "") + role + " " + std::string(tensor.name) + ": " +
         type_name(tensor.type) + (tensor.has_shape ? " " + shape_text(tensor.shape) : "") + "\n";
}

}  // namespace

void SennetModel::register_class() {
  Class<SennetModel> model("Resource");
  const Parameter name = {"name", kString};
  model.method("create_worker", &SennetModel::create_worker, object_of(SennetWorker::kName),
               {{"threads", kInt, 0}, {"state_capacity", kInt, 0}});
  model.method("get_input_names", &SennetModel::input_names, kStrings);
  model.method("get_output_names", &SennetModel::output_names, kStrings);
  model.method("get_input_shape", &SennetModel::input_shape, kInts, {name});
  model.method("get_output_shape", &SennetModel::output_shape, kInts, {name});
  model.method("get_input_type", &SennetModel::input_type, kString, {name});
  model.method("get_output_type", &SennetModel::output_type, kString, {name});
  model.method("is_state", &SennetModel::is_state, kBool, {{"input", kString}});
  model.method("get_constant", &SennetModel::constant, kFloats, {name});
  model.method("get_metadata", &SennetModel::metadata, kDictionary);
  model.method("get_warnings", &SennetModel::warnings, kStrings);

  model.method("get_summary", &SennetModel::summary, kString);
  add_property(model.record(), {"summary", kString, Usage::only_shown, Hint::multiline_text});
  model.method("get_asset", &SennetModel::asset, kBytes);
  model.method("set_asset", &SennetModel::set_asset, kVoid, {{"value", kBytes}});
  add_property(model.record(), {"asset", kBytes, Usage::stored});
  model.field({"max_worker_memory", kInt, Usage::stored}, &SennetModel::max_worker_memory);
  model.field({"max_work", kInt, Usage::stored}, &SennetModel::max_work);
}

void SennetModel::set_asset(const Variant& bytes) {
  // A copy, since a packed array is not aligned for full speed.
  Result<Model> model = bytes.size() == 0 ? Model() : Model::copy(bytes.bytes(), {.check_hash = true});
  if (!model) {
    const auto path = self().call("get_path").as<std::string>();
    log_failure(about(path.empty() ? kName : path, model.status()));
    return;
  }
  adopt(*std::move(model));
  self().call("emit_changed");
}

Variant SennetModel::create_worker(int64_t threads, int64_t state_capacity) const {
  const WorkerOptions options = {.jobs = scheduler_for(threads),
                                 .max_memory = static_cast<uint64_t>(std::max<int64_t>(max_worker_memory, 0)),
                                 .max_work = max_work,
                                 .state_capacity = state_capacity};
  Result<Worker> worker = Worker::create(*model_, options);
  if (log_failure(worker.status())) return {};
  Variant object = create_object(SennetWorker::kName);
  instance_of<SennetWorker>(object)->adopt(model_, *std::move(worker));
  return object;
}

Variant SennetModel::input_names() const {
  Variant names = Variant::make(kStrings);
  for (int i = 0; i < model_->input_count(); ++i) names.call("append", {model_->input(i).name});
  return names;
}

Variant SennetModel::output_names() const {
  Variant names = Variant::make(kStrings);
  for (int i = 0; i < model_->output_count(); ++i) names.call("append", {model_->output(i).name});
  return names;
}

Variant SennetModel::constant(const std::string& name) const { return to_floats(model_->find_constant(name)); }

Variant SennetModel::metadata() const {
  Variant entries = Variant::make(kDictionary);
  for (int i = 0; i < model_->metadata_count(); ++i) {
    entries.call("set", {model_->metadata(i).key, model_->metadata(i).value});
  }
  return entries;
}

Variant SennetModel::warnings() const {
  Variant lines = Variant::make(kStrings);
  for (int i = 0; i < model_->warning_count(); ++i) lines.call("append", {model_->warning(i)});
  return lines;
}

std::string SennetModel::summary() const {
  std::string text;
  for (int i = 0; i < model_->input_count(); ++i) text += summary_line("input", model_->input(i));
  for (int i = 0; i < model_->output_count(); ++i) text += summary_line("output", model_->output(i));
  return text;
}

TensorInfo SennetModel::input(const std::string& name) const {
  const Result<int> index = find_input(*model_, name);
  return log_failure(index.status()) ? TensorInfo() : model_->input(*index);
}

TensorInfo SennetModel::output(const std::string& name) const {
  const Result<int> index = find_output(*model_, name);
  return log_failure(index.status()) ? TensorInfo() : model_->output(*index);
}

}  // namespace sennet::godot

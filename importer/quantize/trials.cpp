#include "quantize/trials.h"

#include <cmath>
#include <numeric>

namespace sennet::importer {
namespace {

Status set_sample(Worker& worker, const Model& model, const CalibrationSample& sample) {
  std::vector<TensorView> tensors(static_cast<size_t>(model.input_count()));
  for (const auto& [name, tensor] : sample.inputs) {
    const int index = model.find_input(name);
    if (index < 0) return error(ErrorCode::invalid_argument, "the model has no input '{}'", name);
    if (tensors[index].type != DataType::undefined) {
      return error(ErrorCode::invalid_argument, "input '{}' is given twice", name);
    }
    tensors[index] = tensor;
  }

  // State comes last, since the other inputs decide the batch.
  for (const bool is_state : {false, true}) {
    for (int index = 0; index < model.input_count(); ++index) {
      const bool is_given = tensors[index].type != DataType::undefined;
      if (model.input(index).is_state != is_state || (is_state && !is_given)) continue;
      // Left alone, the input would keep the tensor of the sample before.
      if (!is_given && !model.input_default(index)) {
        return error(ErrorCode::invalid_argument, "input '{}' is missing", model.input(index).name);
      }
      const Status status = worker.set_input(index, is_given ? tensors[index] : model.input_default(index));
      if (!status) return status;
    }
  }
  return {};
}

/// A sample that does not fit is a fault of the options, and not of the model.
Status blame_sample(const Status& status, const CalibrationSample& sample, size_t index) {
  const ErrorCode code = status.code() == ErrorCode::invalid_input ? ErrorCode::invalid_argument : status.code();
  if (sample.name.empty()) return error(code, "sample {}: {}", index, status.message());
  return error(code, "sample '{}': {}", sample.name, status.message());
}

}  // namespace

Trials::Trials(Session& owner, const Importer& importer)
    : session(owner),
      all_samples(owner.options.quantize.samples.size()),
      importer_(importer),
      options_(silent_options(owner)) {
  std::iota(all_samples.begin(), all_samples.end(), size_t{0});
}

Model Trials::import(ImportOptions options, const GraphChange& change) const {
  if (session.failed()) return {};
  options.limits.max_memory = memory_left();
  Session trial(options);
  Model model = importer_(trial, change);
  if (trial.failed()) session.report(trial.failure());
  return session.failed() ? Model() : std::move(model);
}

void Trials::run(const Model& model, std::span<const CustomLayer> custom_layers, std::span<const size_t> chosen,
                 float progress, const Visit& visit) {
  if (session.failed()) return;
  Result<Worker> worker = Worker::create(
      model, {.allocator = options_.allocator, .custom_layers = custom_layers, .max_memory = memory_left()});
  if (!worker) session.report(worker.status());

  const float first_progress = std::exchange(progress_, progress);
  for (size_t i = 0; i < chosen.size() && !session.failed(); ++i) {
    const CalibrationSample& sample = options_.quantize.samples[chosen[i]];
    Status status = set_sample(*worker, model, sample);
    if (status) status = worker->run();
    if (!status) {
      session.report(blame_sample(status, sample, chosen[i]));
      return;
    }
    visit(*worker, chosen[i]);
    const float share = static_cast<float>(i + 1) / static_cast<float>(chosen.size());
    session.progress(std::lerp(first_progress, progress, share));
  }
}

}  // namespace sennet::importer

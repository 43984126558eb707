#include "tool/accuracy/samples.h"

#include "tool/accuracy/random_inputs.h"
#include "tool/accuracy/sample_files.h"
#include "tool/failure.h"
#include "tool/text.h"

namespace sennet::tool {
namespace {

constexpr int kMadeUpSamples = 4;
/// The first that runs is taken. The last is a quarter of a second of speech at 16 kHz.
constexpr int64_t kMadeUpFreeSizes[] = {8, 1, 4096};
/// Of one sample: enough for a picture of 1024 by 1024.
constexpr int64_t kMostMadeUpElements = 1 << 22;

}  // namespace

Samples::Samples(const ModelSource& source, const Console& console) : source_(source) {
  ImportOptions options = source.options();
  options.quantize = {};
  options.weights = WeightFormat::float32;
  options.prefer_size = true;
  model_ = source.import_with(options, console, /*verbose=*/false);
}

void Samples::read_folder() {
  const FoundSamples found = find_samples(to_path(source_.calibration_path()), model_);
  paths_ = found.folders;
  for (const SampleFiles& sample : found.samples) {
    std::vector<InputFile> files;
    for (const NamedFile& file : sample.files) {
      files.push_back(read_input_file(file));
      paths_.push_back(to_path(file.path));
    }
    const Inputs inputs(model_, std::move(files), source_.picture_flags());
    if (sample.is_loose) {
      const int input = model_.find_input(sample.files[0].name);
      add_rows(to_utf8(sample.place), input, inputs[input]);
    } else {
      add(to_utf8(sample.place), tensors_of(inputs));
    }
  }
}

/// A file may lack the batch axis, or hold a longer batch than the model's fixed one.
void Samples::add_rows(const std::string& name, int input, const Tensor& tensor) {
  const Shape wanted = model_.input(input).shape;
  Shape shape = tensor.shape;
  if (shape.rank() + 1 == wanted.rank()) {
    shape = {1};
    for (const int64_t size : tensor.shape) shape.push_back(size);
  }
  const bool has_fixed_batch = wanted.rank() > 0 && shape.rank() == wanted.rank() && wanted[0] > 0;
  const bool splits = has_fixed_batch && shape.count() > 0 && shape[0] % wanted[0] == 0;
  const int64_t parts = splits ? shape[0] / wanted[0] : 1;
  if (splits) shape[0] = wanted[0];

  for (int64_t part = 0; part < parts; ++part) {
    const std::byte* elements = tensor.bytes.data() + byte_size(tensor.type, part * shape.count());
    std::vector<Tensor> tensors(static_cast<size_t>(model_.input_count()));
    tensors[static_cast<size_t>(input)] = cast(TensorView(elements, tensor.type, shape), tensor.type);
    add(name, std::move(tensors));
  }
}

void Samples::add_given(const InputFlags& flags) {
  Inputs inputs(model_, read_input_files(flags.files), flags, &source_);
  inputs.make_up_missing();
  add(join(flags.files), tensors_of(inputs));
}

void Samples::make_up(const WorkerFlags& flags) {
  const WorkerFactory factory(flags);
  StatisticsByInput statistics = infer_input_statistics(source_, factory);
  for (const int64_t free_size : kMadeUpFreeSizes) {
    try {
      Inputs inputs(model_);
      inputs.make_up_missing({.free_size = free_size, .most_elements = kMostMadeUpElements});
      std::mt19937 random;
      for (int sample = 0; sample < kMadeUpSamples; ++sample) {
        for (int index = 0; index < model_.input_count(); ++index) {
          if (!is_drawn(model_, index)) continue;
          const TensorInfo input = model_.input(index);
          const InputStatistics& known = statistics[std::string(input.name)];
          inputs.replace(index, draw_tensor(inputs[index], input.layout, Spread::normalizer, known, random));
        }
        run_with(model_, inputs, factory.create(model_));
        add("made up", tensors_of(inputs));
      }
      return;
    } catch (const Failure&) {
      list_.clear();
    }
  }
}

void Samples::check_limits(const WorkerFlags& flags) const {
  const WorkerFactory factory(flags);
  Worker worker = factory.create(model_);
  for (const CalibrationSample& sample : list_) {
    Status status;
    for (const NamedTensor& input : sample.inputs) {
      if (status) status = worker.set_input(input.name, input.tensor);
    }
    if (status) status = worker.run();
    // The importer says what else is wrong with it.
    if (status.code() == ErrorCode::limit_exceeded) throw Failure(std::string(sample.name) + ": " + status.message());
  }
}

std::vector<Tensor> Samples::tensors_of(const Inputs& inputs) const {
  std::vector<Tensor> tensors;
  for (int index = 0; index < model_.input_count(); ++index) tensors.push_back(inputs[index]);
  return tensors;
}

void Samples::add(std::string name, std::vector<Tensor> tensors) {
  Stored& sample = stored_.emplace_back(Stored{.name = std::move(name), .tensors = std::move(tensors)});
  for (int index = 0; index < model_.input_count(); ++index) {
    const Tensor& tensor = sample.tensors[static_cast<size_t>(index)];
    if (tensor.type != DataType::undefined) sample.inputs.push_back({model_.input(index).name, tensor.view()});
  }
  list_.push_back({.inputs = sample.inputs, .name = sample.name});
}

}  // namespace sennet::tool

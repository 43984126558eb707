#include "quantizing.h"

#include <cmath>

namespace sennet::test {

Quantizing::Quantizing(const Onnx& file, std::vector<Tensors> inputs, const ImportOptions& settings)
    : onnx(file), samples(std::move(inputs)), options(settings) {
  options.quantize = {};
  options.weights = WeightFormat::float32;
  exact = imported(onnx, options);
  options = settings;
  if (options.quantize.mode == QuantizeMode::none) options.quantize.mode = QuantizeMode::int8;
}

Result<Model> Quantizing::try_quantize() {
  std::vector<std::vector<NamedTensor>> named(samples.size());
  std::vector<CalibrationSample> list;
  for (size_t i = 0; i < samples.size(); ++i) {
    for (int input = 0; input < std::ssize(samples[i]); ++input) {
      if (samples[i][input].view()) named[i].push_back({exact.input(input).name, samples[i][input].view()});
    }
    list.push_back({.inputs = named[i]});
  }
  reported_errors.clear();
  layers.clear();
  ImportOptions all = options;
  all.quantize.samples = list;
  all.quantize.user = this;
  all.quantize.report = [](void* user, const QuantizeReport& report) {
    auto& self = *static_cast<Quantizing*>(user);
    for (const auto& output : report.outputs) self.reported_errors[std::string(output.name)] = output.largest;
    for (const auto& layer : report.layers) {
      self.layers.push_back({std::string(layer.name), layer.loss, layer.is_quantized});
    }
  };
  return try_import(onnx, all);
}

double Quantizing::largest_error(const Model& model, size_t output) const {
  Worker worker = must(Worker::create(model, {.custom_layers = options.custom_layers}));
  Worker exact_worker = must(Worker::create(exact, {.custom_layers = options.custom_layers}));
  double error = 0;
  double size = 0;
  for (const Tensors& sample : samples) {
    const std::vector<double> got = run(worker, model, sample)[output].values<double>();
    const std::vector<double> expected = run(exact_worker, exact, sample)[output].values<double>();
    for (size_t i = 0; i < expected.size(); ++i) {
      error = std::isnan(got[i]) ? HUGE_VAL : std::max(error, std::fabs(got[i] - expected[i]));
      size = std::max(size, std::fabs(expected[i]));
    }
  }
  return error / size;
}

std::string Quantizing::float_layers() const {
  std::string names;
  for (const Layer& layer : layers) {
    if (!layer.is_quantized) names += layer.name + " ";
  }
  return names;
}

std::vector<Tensors> random_samples(int count, const Shape& shape, float low, float high) {
  std::vector<Tensors> samples;
  for (int i = 0; i < count; ++i) samples.push_back({random_tensor(shape, 100 + i, low, high)});
  return samples;
}

}  // namespace sennet::test

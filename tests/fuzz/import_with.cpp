#include "fuzz/exercise.h"
#include "fuzz/host.h"
#include "fuzz/inputs.h"
#include "sennet/builder.h"

namespace sennet::fuzz {
namespace {

/// The settings' last byte chooses one of these with a chance of one in kWays each, and else a plain import.
enum class Way : uint8_t { plain, blocks, dynamic, calibrated, last_logits, wrapped, doubled };
constexpr int kWays = 32;

ImportOptions options_from(Choices& choices, const Allocator& allocator) {
  static const std::vector<std::byte> weights(1024, std::byte{1});
  ImportOptions options = {.allocator = allocator, .custom_layers = kCustomLayers};
  const int flags = choices.below(256);
  options.optimize = (flags & 3) != 3;
  options.channels_last_io = flags & 4;
  options.prefer_size = (flags & 24) == 24;
  options.weights = static_cast<WeightFormat>((flags >> 3 & 3) % 3);
  options.any_batch = flags & 32;
  options.auto_state = flags & 64;
  options.allow_unsupported = flags & 128;
  // No file is ever opened.
  options.external_data.read = [](void*, const char*, std::span<const std::byte>* contents) {
    *contents = weights;
    return true;
  };

  // An import may reach a limit at any point, and must end well from there.
  options.limits = {.max_nodes = 1000, .max_memory = kMostBytes, .max_bake_work = kMostWork};
  const int limit = choices.below(32);
  const int amount = choices.below(256);
  if (limit == 31) options.limits.max_memory = uint64_t{256} * amount;
  if (limit == 30) options.limits.max_bake_work = int64_t{2048} * amount;
  if (limit >= 24 && limit < 30) options.limits.max_memory = UINT64_MAX;
  return options;
}

/// With one sample, which is made up for the float model.
Result<Model> import_calibrated(std::string_view file, ImportOptions options, Choices& choices) {
  const Result<Model> exact = import_onnx(span_of(file), options);
  if (!exact) return exact.status();
  const Inputs inputs(*exact, choices);
  std::vector<NamedTensor> named;
  for (int i = 0; i < std::ssize(inputs.tensors); ++i)
    named.push_back({exact->input(i).name, inputs.tensors[i].view()});
  const CalibrationSample sample = {named};
  options.quantize = {.mode = QuantizeMode::int8, .samples = {&sample, 1}, .max_error = choices.one_in(4) ? 0.01 : 0};
  options.limits.max_memory = std::min<uint64_t>(options.limits.max_memory, kMostBytes);

  // The quantizer runs its samples with the default limits, so it gets only one that passes these.
  Result<Worker> worker = Worker::create(*exact, limited_worker());
  Status status = worker.status();
  for (const auto& [name, tensor] : named) status = status && tensor ? worker->set_input(name, tensor) : status;
  if (status) status = worker->run();
  if (!status) return status;
  return import_onnx(span_of(file), options);
}

/// The file with a node behind each output, or in front of a copy of itself.
Result<Model> import_built(std::string_view file, const ImportOptions& options, bool is_doubled) {
  Builder builder({.allocator = options.allocator, .external_data = options.external_data, .limits = options.limits});
  const Builder::Part first = builder.add_model(span_of(file));
  if (!is_doubled) {
    for (int i = 0; i < first.output_count(); ++i) builder.output(first.output(i) + 1);
  } else if (const Builder::Part second = builder.add_model(span_of(file)); second.input_count() > 0) {
    builder.connect(first.output(0), second.input(0));
  }
  return builder.build(options);
}

Result<Model> import_in_way(Way way, std::string_view file, ImportOptions options, Choices& choices) {
  if (way == Way::calibrated) return import_calibrated(file, options, choices);
  if (way == Way::wrapped || way == Way::doubled) return import_built(file, options, way == Way::doubled);
  if (way == Way::blocks) options.weights = WeightFormat::int4;
  if (way == Way::dynamic) options.quantize.mode = QuantizeMode::dynamic;
  options.last_logits = way == Way::last_logits;
  return import_onnx(span_of(file), options);
}

}  // namespace

Result<Model> import_with(std::string_view settings, std::string_view file) {
  Choices choices(settings);
  static SmallHeap heap = {0xcd};
  const auto way = static_cast<Way>(settings.empty() ? 0 : static_cast<uint8_t>(settings.back()) % kWays);
  Result<Model> model = import_in_way(way, file, options_from(choices, heap.hooks()), choices);
  expect(model || *model.status().message(), "an error has a message");
  expect(model || heap.held == 0, "a failed import frees its memory");
  return model;
}

}  // namespace sennet::fuzz

#include "fuzz/exercise.h"

#include <cstring>
#include <stdexcept>

#include "asset/format.h"
#include "core/memory.h"
#include "sennet/worker.h"
#include "support/tensor.h"

namespace sennet::fuzz {
namespace {

using test::Tensor;
using test::Tensors;

constexpr size_t kMostBytes = 4 << 20;
constexpr int64_t kMostInputElements = 1 << 15;

void expect(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(promise);
}

/// Hands out dirty memory, and no more than a fuzzer can afford, whatever the limits in the options are.
struct SmallHeap {
  int dirt = 0;
  size_t held = 0;

  Allocator hooks() {
    const auto take = [](void* user, size_t size, size_t alignment) -> void* {
      SmallHeap& self = *static_cast<SmallHeap*>(user);
      if (size > kMostBytes - self.held) return nullptr;
      self.held += size;
      return std::memset(runtime::allocate({}, size, alignment), self.dirt, size);
    };
    const auto give_back = [](void* user, void* memory, size_t size) {
      static_cast<SmallHeap*>(user)->held -= size;
      runtime::release({}, memory, size);
    };
    return {take, give_back, this};
  }
};

/// Each output is a copy of the input in its place.
constexpr CustomLayer kCustomLayers[] = {{
    .domain = "test",
    .name = "Copy",
    .infer = [](void*, const CustomCall& call, std::span<CustomOutput> outputs) -> const char* {
      if (outputs.size() > call.inputs.size()) return "it has too few inputs";
      for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = {nullptr, call.inputs[i].type, call.inputs[i].shape};
      return nullptr;
    },
    .run = [](void*, const CustomCall& call, std::span<const CustomOutput> outputs) -> const char* {
      for (size_t i = 0; i < outputs.size(); ++i) {
        if (outputs[i].data && call.inputs[i].bytes())
          std::memcpy(outputs[i].data, call.inputs[i].data, call.inputs[i].bytes());
      }
      return nullptr;
    },
}};

/// Reads all that it points to, for the sanitizers to judge.
void describe(const Model& model) {
  const auto read = [](std::string_view text) {
    runtime::hash_bytes(span_of(text));
    expect(text.data()[text.size()] == '\0', "a model's strings end in a zero");
  };
  for (int i = 0; i < model.input_count() + model.output_count(); ++i) {
    const TensorInfo info = i < model.input_count() ? model.input(i) : model.output(i - model.input_count());
    read(info.name);
    for (const std::string_view name : info.size_names) read(name);
  }
  for (int i = 0; i < model.constant_count(); ++i) {
    read(model.constant(i).name);
    const Tensor copy(model.constant(i).tensor);
  }
  for (int i = 0; i < model.metadata_count(); ++i) read(model.find_metadata(model.metadata(i).key));
  for (int i = 0; i < model.warning_count(); ++i) read(model.warning(i));
  for (int i = 0; i < model.layer_count(); ++i) read(model.layer(i).name);
}

Tensor made_up(DataType type, const Shape& shape, bool is_wild, Choices& choices) {
  const bool is_real = test::holds_floats(type);
  Tensor tensor = test::random_tensor(shape, choices.below(256), is_real ? -2 : 0, 2);
  if (!is_real) tensor = tensor.cast(DataType::int64);
  for (int i = 0; is_wild && shape.count() > 0 && i < 4; ++i) {
    const int at = choices.below(shape.count());
    const float real = choices.wild_float();
    const int64_t whole = choices.wild_integer();
    if (is_real) {
      std::memcpy(&tensor.bytes[at * sizeof real], &real, sizeof real);
    } else {
      std::memcpy(&tensor.bytes[at * sizeof whole], &whole, sizeof whole);
    }
  }
  return tensor.cast(type);
}

int64_t choose_free_size(Choices& choices) {
  const int kind = choices.below(8);
  if (kind < 4) return kind ^ 2;
  if (kind < 7) return choices.small_size();
  return choices.wild_integer();
}

struct Inputs {
  std::vector<Shape> shapes;
  /// Empty if they would be too large, and without a type for state.
  Tensors tensors;

  Inputs(const Model& model, Choices& choices) {
    const int64_t free_size = choose_free_size(choices);
    const int free_rank = choices.below(5) ^ 2;
    const bool is_wild = choices.one_in(3);
    int64_t elements = 0;
    for (int i = 0; i < model.input_count(); ++i) {
      Shape& shape = shapes.emplace_back();
      const TensorInfo info = model.input(i);
      for (const int64_t size : info.shape) shape.push_back(size == kDynamic ? free_size : size);
      while (!info.has_shape && shape.rank() < free_rank) shape.push_back(free_size);
      elements += shape.count() < 0 ? kMostInputElements + 1 : std::min(shape.count(), kMostInputElements + 1);
    }
    Choices values(uint64_t{1} * choices.below(256));
    for (int i = 0; i < model.input_count() && elements <= kMostInputElements; ++i)
      tensors.push_back(model.input(i).is_state ? Tensor() : made_up(model.input(i).type, shapes[i], is_wild, values));
  }
};

/// Bound outputs and inputs are blocks of their exact sizes, whose ends the sanitizers see.
Result<Tensors> run_once(Worker& worker, const Model& model, const Inputs& inputs, bool binds, bool in_steps) {
  Status status;
  if (inputs.tensors.size() < inputs.shapes.size()) {
    status = worker.reserve(inputs.shapes);
    return status ? Status(ErrorCode::limit_exceeded, "the inputs are too large to make up") : status;
  }
  for (int i = 0; status && i < model.input_count(); ++i) {
    if (inputs.tensors[i].view()) status = worker.set_input(i, inputs.tensors[i].view());
  }
  if (status) status = worker.prepare();
  Tensors bound(model.output_count());
  for (int i = 0; status && i < model.output_count(); ++i) {
    if (binds && worker.output(i).bytes() <= kMostBytes / bound.size()) bound[i].bytes.resize(worker.output(i).bytes());
    status = worker.bind_output(i, bound[i].bytes.empty() ? nullptr : bound[i].bytes.data(), bound[i].bytes.size());
  }

  if (status) status = in_steps ? worker.start() : worker.run();
  while (worker.running()) status = worker.step(Budget::of_work(200'000)).status();
  if (!status) return status;
  for (int i = 0; i < model.layer_count(); ++i) worker.layer_stats(i);
  Tensors outputs;
  for (int i = 0; i < std::min(model.output_count(), 16); ++i) {
    // 4-bit elements may leave half a byte over.
    const TensorView output = worker.output(i);
    outputs.push_back(type_bits(output.type) == 4 ? Tensor(output).cast(DataType::int8) : Tensor(output));
  }
  return outputs;
}

}  // namespace

Result<Model> import_with(std::string_view settings, std::string_view onnx) {
  Choices choices(settings);
  static SmallHeap heap = {0xcd};
  static const std::vector<std::byte> weights(1024, std::byte{1});
  ImportOptions options = {.allocator = heap.hooks(), .custom_layers = kCustomLayers};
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
  options.limits = {.max_nodes = 1000, .max_memory = kMostBytes, .max_bake_work = 50'000'000};
  const int limit = choices.below(32);
  const int amount = choices.below(256);
  if (limit == 31) options.limits.max_memory = uint64_t{256} * amount;
  if (limit == 30) options.limits.max_bake_work = int64_t{2048} * amount;
  if (limit >= 24 && limit < 30) options.limits.max_memory = UINT64_MAX;

  Result<Model> model = import_onnx(span_of(onnx), options);
  expect(model || *model.status().message(), "an error has a message");
  expect(model || heap.held == 0, "a failed import frees its memory");
  return model;
}

Status exercise(std::string_view settings, const Model& model, bool is_imported) {
  describe(model);
  expect(!is_imported || model.check_hash(), "an imported model has its hash");

  Choices choices(settings.substr(std::min<size_t>(settings.size(), 3)));
  SmallHeap heaps[] = {{0x01}, {0xff}};
  const int flags = choices.below(256);
  WorkerOptions options = {.custom_layers = kCustomLayers,
                           .max_memory = flags & 1 ? UINT64_MAX : kMostBytes,
                           .max_loop_iterations = 100,
                           .max_work = 50'000'000,
                           .state_capacity = 12};
  Worker workers[2];
  for (int i = 0; i < (is_imported ? 2 : 1); ++i) {
    options.allocator = heaps[i].hooks();
    // A run that passes this bound fails, and any other gives the same outputs.
    if (i == 1 && (flags & 2)) options.data_sized_memory = 32 << 10;
    Result<Worker> worker = Worker::create(model, options);
    if (!worker) return worker.status();
    workers[i] = *std::move(worker);
  }

  // A second run has other shapes and values, and may follow an error.
  Status first_error;
  for (int round = 0; round < (flags & 2 ? 2 : 1); ++round) {
    const Inputs inputs(model, choices);
    const Result<Tensors> outputs = run_once(workers[0], model, inputs, true, false);
    if (first_error) first_error = outputs.status();
    expect(outputs || *outputs.status().message(), "an error has a message");
    if (is_imported && first_error) {
      const Result<Tensors> again = run_once(workers[1], model, inputs, false, true);
      expect(!again || *again == *outputs, "outputs depend neither on stale memory, nor on bindings or steps");
    }
    if (model.state_count() == 0) continue;
    std::vector<std::byte> saved(workers[0].state_size());
    expect(workers[0].save_state(saved) && workers[0].reset_state(0), "a worker stays usable");
    expect(workers[0].restore_state(saved) || !is_imported, "a worker takes back the state that it saved");
  }
  return first_error;
}

}  // namespace sennet::fuzz

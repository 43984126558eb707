#include "fuzz/exercise.h"

#include "asset/format.h"
#include "fuzz/host.h"
#include "fuzz/inputs.h"
#include "sennet/worker.h"

namespace sennet::fuzz {
namespace {

using test::Tensor;
using test::Tensors;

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

Status exercise(std::string_view settings, const Model& model, bool is_imported) {
  describe(model);
  expect(!is_imported || model.check_hash(), "an imported model has its hash");

  Choices choices(settings.substr(std::min<size_t>(settings.size(), 3)));
  SmallHeap heaps[] = {{0x01}, {0xff}};
  const int flags = choices.below(256);
  WorkerOptions options = limited_worker();
  if (flags & 1) options.max_memory = UINT64_MAX;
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

#include "sennet/worker.h"

#include "bridge.h"
#include "custom_layers.h"

namespace sennet::python {
namespace {

/// A worker with the Python objects whose memory its runs read and write. The package sees to it that one thread at a
/// time calls it.
class HeldWorker {
 public:
  /// `given` has the names of sennet.Worker's arguments.
  HeldWorker(const Model& model, const nb::dict& given) : inputs_(model.input_count()), outputs_(model.output_count()) {
    int threads = 1;
    read_option(given, "threads", threads);
    if (threads != 1) pool_ = check(ThreadPool::create(threads));

    WorkerOptions options = {.jobs = pool_.scheduler()};
    read_option(given, "isa", options.isa);
    read_option(given, "seed", options.seed);
    read_option(given, "state_capacity", options.state_capacity);
    read_option(given, "data_sized_memory", options.data_sized_memory);
    read_option(given, "max_memory", options.max_memory);
    read_option(given, "max_loop_iterations", options.max_loop_iterations);
    read_option(given, "max_work", options.max_work);
    options.custom_layers = to_custom_layers(given["custom_layers"], storage_);
    worker_ = check(Worker::create(model, options));
  }

  Worker* operator->() { return &idle(); }

  /// Makes a call that may take long, and may reach custom layers.
  template <class Call>
  auto work(Call call) {
    Worker& worker = idle();
    return check_without_gil([&] {
      is_working_ = true;
      auto outcome = call(worker);
      is_working_ = false;
      return outcome;
    });
  }

  void set_input(int index, nb::handle tensor) {
    HeldTensor held(tensor);
    check(idle().set_input(index, held.view));
    inputs_[index] = std::move(held.buffer);
  }

  /// None unbinds.
  void bind_output(int index, nb::handle memory) {
    Buffer buffer = memory.is_none() ? Buffer() : Buffer(memory, Buffer::Access::write);
    check(idle().bind_output(index, buffer.bytes().data(), buffer.bytes().size()));
    outputs_[index] = std::move(buffer);
  }

  void set_random_streams(nb::handle streams) {
    std::vector<uint64_t> converted;
    for (const nb::handle stream : streams) converted.push_back(nb::cast<uint64_t>(stream));
    idle().set_random_streams(converted);
    streams_ = std::move(converted);
  }

 private:
  Worker& idle() {
    if (is_working_) check(Status(ErrorCode::invalid_argument, "a custom layer cannot call the worker that runs it"));
    return worker_;
  }

  bool is_working_ = false;
  Storage storage_;
  std::vector<Buffer> inputs_;
  std::vector<Buffer> outputs_;
  std::vector<uint64_t> streams_;
  ThreadPool pool_;
  Worker worker_;  // Last, so that it ends before all that it points at.
};

void reserve(HeldWorker& worker, nb::handle largest) {
  Storage storage;
  const std::span<const Shape> shapes = storage.list(largest, to_shape);
  worker.work([&](Worker& native) { return native.reserve(shapes); });
}

nb::tuple step(HeldWorker& worker, const Budget& budget) {
  const Progress progress = worker.work([&](Worker& native) { return native.step(budget); });
  return nb::make_tuple(progress.done, progress.fraction);
}

/// The bytes that `write` puts into a buffer of that size.
template <class Write>
nb::bytes written_by(size_t size, Write write) {
  std::vector<std::byte> buffer(size);
  check(write(std::span(buffer)));
  return nb::bytes(buffer.data(), size);
}

void define_runs(nb::class_<HeldWorker>& type) {
  type.def("reserve", reserve);
  type.def("set_input", &HeldWorker::set_input);
  type.def("bind_output", &HeldWorker::bind_output, nb::arg("index"), nb::arg("memory").none());
  type.def("prepare", [](HeldWorker& worker) { worker.work([&](Worker& native) { return native.prepare(); }); });
  type.def("run", [](HeldWorker& worker) { worker.work([&](Worker& native) { return native.run(); }); });
  type.def("start", [](HeldWorker& worker) { worker.work([&](Worker& native) { return native.start(); }); });
  type.def("step", [](HeldWorker& worker, int64_t time) { return step(worker, std::chrono::nanoseconds(time)); });
  type.def("step_work", [](HeldWorker& worker, int64_t work) { return step(worker, Budget::of_work(work)); });
  type.def("cancel", [](HeldWorker& worker) { worker->cancel(); });
  type.def("running", [](HeldWorker& worker) { return worker->running(); });
  type.def("describe_output", [](HeldWorker& worker, int index) { return describe(worker->output(index)); });
  type.def("copy_output", [](HeldWorker& worker, int index) { return copy_of(worker->output(index)); });
}

void define_state(nb::class_<HeldWorker>& type) {
  type.def("seed", [](HeldWorker& worker, uint64_t seed) { worker->seed(seed); });
  type.def("set_random_streams", &HeldWorker::set_random_streams);
  type.def("reset_state", [](HeldWorker& worker) { check(worker->reset_state()); });
  type.def("reset_state_row", [](HeldWorker& worker, int64_t row) { check(worker->reset_state(row)); });
  type.def("state_length", [](HeldWorker& worker) { return worker->state_length(); });
  type.def("state_capacity", [](HeldWorker& worker) { return worker->state_capacity(); });
  type.def("truncate_state", [](HeldWorker& worker, int64_t length) { check(worker->truncate_state(length)); });
  type.def("save_state", [](HeldWorker& worker) {
    return written_by(worker->state_size(), [&](std::span<std::byte> buffer) { return worker->save_state(buffer); });
  });
  type.def("restore_state",
           [](HeldWorker& worker, nb::handle saved) { check(worker->restore_state(Buffer(saved).bytes())); });
  type.def("read_state_row", [](HeldWorker& worker, int64_t row) {
    return written_by(worker->state_row_size(),
                      [&](std::span<std::byte> buffer) { return worker->read_state_row(row, buffer); });
  });
  type.def("write_state_row", [](HeldWorker& worker, int64_t row, nb::handle saved) {
    check(worker->write_state_row(row, Buffer(saved).bytes()));
  });
  type.def("move_state_row",
           [](HeldWorker& worker, int64_t from, int64_t to) { check(worker->move_state_row(from, to)); });
}

void define_facts(nb::class_<HeldWorker>& type) {
  type.def("isa", [](HeldWorker& worker) { return isa_name(worker->isa()); });
  type.def("threads", [](HeldWorker& worker) { return worker->threads(); });
  type.def("arithmetic_version", [](HeldWorker& worker) { return worker->arithmetic_version(); });
  type.def("data_sized_bytes", [](HeldWorker& worker) { return worker->data_sized_bytes(); });
  type.def("memory_bytes", [](HeldWorker& worker) { return worker->memory_bytes(); });
}

}  // namespace

void define_worker(nb::module_& module) {
  nb::class_<HeldWorker> type(module, "Worker");
  type.def(nb::init<const Model&, const nb::dict&>());
  define_runs(type);
  define_state(type);
  define_facts(type);
}

}  // namespace sennet::python

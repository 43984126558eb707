#include <doctest/doctest.h>

#include <random>

#include "allocators.h"
#include "networks.h"
#include "support/guarded_memory.h"

namespace sennet::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("memory: every byte comes from the host's allocator, and goes back") {
  for (const auto& net : networks()) {
    INFO(net.name);
    const Tensors inputs = random_inputs(net.model);
    const Tensors expected = run(net.model, inputs);
    WatchedAllocator allocator;
    Worker worker;
    const int64_t at_malloc = heap_calls_during([&] {
      worker = must(Worker::create(net.model, {.allocator = allocator.hooks()}));
      run_batch(worker, inputs, 2);
    });
    CHECK(at_malloc == allocator.calls);
    CHECK(worker.memory_bytes() == allocator.held);
    CHECK(worker.arena_bytes() < allocator.held);
    CHECK(outputs_of(worker, net.model) == expected);
  }
}

TEST_CASE("memory: 1,000 runs and 1,000 sliced runs allocate nothing") {
  const ThreadPool pool = must(ThreadPool::create(2));
  for (const auto& net : networks()) {
    INFO(net.name);
    const Tensors inputs[] = {random_inputs(net.model, 0, 1), random_inputs(net.model, 1, 1)};
    Worker alone = must(Worker::create(net.model));
    Worker helped = must(Worker::create(net.model, {.jobs = pool.scheduler()}));
    for (Worker* worker : {&alone, &helped}) {
      set_inputs(*worker, inputs[0]);
      must(worker->prepare());
    }
    CHECK(heap_calls_during([&] {
            for (int i = 0; i < 1000; ++i) {
              Worker& worker = i % 20 < 2 ? helped : alone;
              set_inputs(worker, inputs[i % 2]);
              must(worker.run());
              run_in_steps(worker, i % 2 ? Budget(20us) : Budget::of_work(100'000));
            }
          }) == 0);
  }
}

TEST_CASE("memory: after reserving a batch, any smaller one allocates nothing") {
  for (const auto& net : networks()) {
    INFO(net.name);
    const bool is_light = net.name == "policy" || net.name == "loop" || net.name == "shapes";
    const int64_t largest = is_light ? 1000 : 20;
    const Tensors inputs = random_inputs(net.model, 0, largest);
    const Tensors expected = run(net.model, inputs);
    WatchedAllocator allocator;
    Worker worker = must(Worker::create(net.model, {.allocator = allocator.hooks()}));
    must(worker.reserve(shapes_of(inputs)));

    std::mt19937 random(1);
    for (int64_t frame = 0; frame < (largest == 1000 ? 200 : 40); ++frame) {
      // The smallest batches come first, since prepare treats them differently.
      int64_t rows = frame;
      if (frame == 21) rows = largest;
      if (frame > 21) rows = static_cast<int64_t>(random() % (largest + 1));
      CAPTURE(rows);
      REQUIRE(heap_calls_during([&] { run_batch(worker, inputs, rows); }) == 0);
      for (int i = 0; i < net.model.output_count(); ++i) REQUIRE(Tensor(worker.output(i)) == expected[i].rows(0, rows));
    }
  }
}

TEST_CASE("memory: a worker lives in one block of the size that it asks for, at any alignment") {
  const ThreadPool pool = must(ThreadPool::create(2));
  for (const auto& net : networks()) {
    const Tensors inputs = random_inputs(net.model, 0, 5);
    const Tensors expected = run(net.model, inputs);
    const std::vector<Shape> largest = shapes_of(inputs);
    for (const size_t gap : {0, 1, 63}) {
      INFO(net.name, ", gap ", gap);
      const WorkerOptions options = {.jobs = gap == 1 ? pool.scheduler() : nullptr};
      const GuardedMemory block(must(Worker::block_size(net.model, largest, options)), Guard::after, gap);
      Worker worker;
      CHECK(heap_calls_during([&] {
              worker = must(Worker::create_in(block.bytes(), net.model, largest, options));
              for (const int rows : {1, 0, 3, 5}) run_batch(worker, inputs, rows);
            }) == 0);
      CHECK(outputs_of(worker, net.model) == expected);
      CHECK(block.margins_untouched());
    }
  }
}

TEST_CASE("memory: a block that is too small gives an error") {
  const Model& model = network("policy");
  const Tensors inputs = random_inputs(model, 0, 40);
  const Tensors too_many = random_inputs(model, 0, 4000);
  const size_t size = must(Worker::block_size(model, shapes_of(inputs)));
  for (const size_t too_small : {size_t{0}, size_t{100}, size_t{200}, size / 2}) {
    const GuardedMemory block(too_small);
    CHECK(Worker::create_in(block.bytes(), model, shapes_of(inputs)).status().code() == ErrorCode::out_of_memory);
  }

  const GuardedMemory block(size);
  Worker worker = must(Worker::create_in(block.bytes(), model, shapes_of(inputs)));
  set_inputs(worker, too_many);
  CHECK(worker.run().code() == ErrorCode::out_of_memory);
  CHECK(run(worker, model, inputs) == run(model, inputs));
}

TEST_CASE("memory: a tensor whose size depends on data grows, and keeps its capacity") {
  const Model& model = data_dependent_network();
  WatchedAllocator allocator;
  Worker worker = must(Worker::create(model, {.allocator = allocator.hooks()}));
  const Tensors none = {floats({50, 8}, {-1})};
  const Tensors all = {floats({50, 8}, {3})};
  CHECK(run(worker, model, none)[1] == floats({0}, {}));
  const int64_t before = allocator.calls;
  CHECK(run(worker, model, all)[1] == floats({400}, {6}));
  const int64_t grown = allocator.calls;
  CHECK(grown > before);
  for (const Tensors& inputs : {none, random_inputs(model, 0, 50), all}) run(worker, model, inputs);
  CHECK(allocator.calls == grown);
}

TEST_CASE("memory: a long chain needs no more arena than two of its tensors") {
  Onnx onnx("(float[256,64] x0) => (x12) {}");
  for (int i = 0; i < 12; ++i)
    onnx.nodes("x" + std::to_string(i + 1) + " = Tanh(MatMul(x" + std::to_string(i) + ", random[64,64]))");
  const Model model = imported(onnx);
  Worker worker = must(Worker::create(model));
  run(worker, model, random_inputs(model));
  CHECK(worker.arena_bytes() <= 1.25 * 2 * 256 * 64 * sizeof(float));
}

}  // namespace
}  // namespace sennet::test

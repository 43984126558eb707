#include <doctest/doctest.h>

#include "allocators.h"
#include "networks.h"

namespace sennet::test {
namespace {

/// Repeats a call that ran out of memory.
template <class Call>
void insist(Call call, int& failures) {
  const Status status = call();
  if (status) return;
  ++failures;
  REQUIRE_MESSAGE(status.code() == ErrorCode::out_of_memory, std::string(status.message()));
  must(call());
}

/// Lets each allocation of a worker's life fail in turn. The worker must go on as if none had.
void check_each_failure(const Model& model) {
  const Tensors frames[] = {random_inputs(model, 0, 1), random_inputs(model, 1, 3), random_inputs(model, 2, 9)};
  Tensors expected;
  Worker reference = must(Worker::create(model));
  for (const Tensors& inputs : frames) expected = run(reference, model, inputs);

  for (int64_t failing = 0;; ++failing) {
    CAPTURE(failing);
    WatchedAllocator allocator;
    allocator.failing_call = failing;
    int failures = 0;
    Worker worker;
    insist(
        [&] {
          Result<Worker> created = Worker::create(model, {.allocator = allocator.hooks()});
          worker = std::move(*created);
          return created.status();
        },
        failures);
    for (const Tensors& inputs : frames) {
      if (&inputs == &frames[1]) insist([&] { return worker.reserve(shapes_of(inputs)); }, failures);
      set_inputs(worker, inputs);
      insist([&] { return worker.run(); }, failures);
    }
    REQUIRE(outputs_of(worker, model) == expected);
    REQUIRE(failures == int{allocator.has_failed()});
    if (!allocator.has_failed()) return;
  }
}

TEST_CASE("out of memory: a worker survives each failing allocation") {
  for (const auto& net : networks()) {
    INFO(net.name);
    check_each_failure(net.model);
  }
  check_each_failure(data_dependent_network());
}

TEST_CASE("out of memory: state survives each failing allocation") {
  const Onnx onnx("(float[N,30] x, float[N,30] sum_in) => (sum_out) { sum_out = Add(x, sum_in) }");
  check_each_failure(imported(onnx, {.auto_state = true}));
}

TEST_CASE("out of memory: import survives each failing allocation") {
  for (const auto& net : networks()) {
    for (int64_t failing = 0;; ++failing) {
      INFO(net.name, ", call ", failing);
      WatchedAllocator allocator;
      allocator.failing_call = failing;
      const Result<Model> model = try_import(net.onnx, {.allocator = allocator.hooks()});
      if (allocator.has_failed()) {
        REQUIRE_MESSAGE(model.status().code() == ErrorCode::out_of_memory, std::string(model.status().message()));
        continue;
      }
      CHECK(model->content_hash() == net.model.content_hash());
      CHECK(allocator.held >= model->bytes().size());
      break;
    }
  }
}

TEST_CASE("out of memory: copying an asset, measuring a block and starting a pool") {
  const auto status_of = [](auto create) {
    WatchedAllocator allocator;
    allocator.failing_call = 0;
    return create(allocator.hooks()).status().code();
  };
  const Model& model = network("loop");
  const Shape largest[] = {{4, 20}};
  CHECK(status_of([&](Allocator a) { return Model::copy(model.bytes(), {a}); }) == ErrorCode::out_of_memory);
  CHECK(status_of([&](Allocator a) { return Worker::block_size(model, largest, {a}); }) == ErrorCode::out_of_memory);
  CHECK(status_of([](Allocator a) { return ThreadPool::create(2, a); }) == ErrorCode::out_of_memory);
}

TEST_CASE("out of memory: a worker never holds more than max_memory") {
  const Model& model = network("policy");
  const Tensors inputs = random_inputs(model);
  const Tensors huge = random_inputs(model, 0, 10'000);
  const Tensors expected = run(model, inputs);
  int runs = 0;
  for (uint64_t limit = 0; limit < 60'000; limit += 250) {
    CAPTURE(limit);
    WatchedAllocator allocator;
    Result<Worker> worker = Worker::create(model, {.allocator = allocator.hooks(), .max_memory = limit});
    if (worker) {
      set_inputs(*worker, huge);
      CHECK(worker->run().code() == ErrorCode::limit_exceeded);
      set_inputs(*worker, inputs);
    }
    const Status status = worker ? worker->run() : worker.status();
    runs += status.ok();
    CHECK((status ? outputs_of(*worker, model) == expected : status.code() == ErrorCode::limit_exceeded));
    REQUIRE(allocator.peak <= limit);
  }
  CHECK(runs > 0);
}

}  // namespace
}  // namespace sennet::test

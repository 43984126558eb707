#include <doctest/doctest.h>

#include "allocators.h"
#include "networks.h"

namespace sennet::test {
namespace {

/// Writes y before it has read x for the last time, so it goes wrong if the two share memory.
struct Mirror {
  Model model = imported(Onnx(R"((float[N] x) => (y, z) {
    y = Add(Slice(x, [-1], [-1000000], [0], [-1]), 1.0)
    z = Mul(x, 2.0)
  })"));
  WatchedAllocator allocator;
  Worker worker = must(Worker::create(model, {.allocator = allocator.hooks()}));
  std::vector<float> start = {1, 2, 3, 4};

  static Tensors results_for(const std::vector<float>& x) {
    std::vector<float> y(x.rbegin(), x.rend());
    std::vector<float> z = x;
    for (float& value : y) value += 1;
    for (float& value : z) value *= 2;
    return {floats({std::ssize(x)}, y), floats({std::ssize(x)}, z)};
  }
  void run_from_start() {
    must(worker.set_input(0, {start.data(), {4}}));
    must(worker.run());
  }
};

TEST_CASE_FIXTURE(Mirror, "feedback: an output is the next input, with no allocation after reserve") {
  const Shape largest[] = {{4}};
  must(worker.reserve(largest));
  const int64_t calls = allocator.calls;
  run_from_start();
  for (int frame = 0; frame < 6; ++frame) {
    const TensorView fed = worker.output(frame % 2);
    const Tensors expected = results_for(Tensor(fed).values());
    must(worker.set_input(0, fed));
    for (int repeat = 0; repeat < 2; ++repeat) {
      must(worker.run());
      CHECK(outputs_of(worker, model) == expected);
    }
  }
  CHECK(allocator.calls == calls);
}

TEST_CASE_FIXTURE(Mirror, "feedback: a part of an output outlasts a new arena") {
  run_from_start();
  must(worker.set_input(0, {worker.output(0).as<float>().data() + 1, {3}}));
  const Shape largest[] = {{10000}};
  must(worker.reserve(largest));
  must(worker.run());
  CHECK(outputs_of(worker, model) == results_for({4, 3, 2}));
}

TEST_CASE("feedback: outputs that grow or depend on data go back one after the other") {
  const Model model = imported(Onnx(R"((float[A] a, float[B] b) => (twice, positive) {
    twice = Concat<axis=0>(b, b)
    positive = Compress(a, Greater(a, 0.0))
  })"));
  WatchedAllocator allocator;
  Worker worker = must(Worker::create(model, {.allocator = allocator.hooks()}));
  run(worker, model, {floats({3}, {1, -1, 1}), floats({3}, {7})});
  for (int64_t size = 6; size < 5000; size *= 2) {
    const bool swaps = size == 6;
    must(worker.set_input(1, worker.output(0)));
    must(worker.set_input(0, worker.output(swaps ? 0 : 1)));
    must(worker.run());
    CHECK(outputs_of(worker, model) == Tensors{floats({2 * size}, {7}), floats({6}, {7})});
  }
}

TEST_CASE_FIXTURE(Mirror, "feedback: a cancelled run keeps its input, and has no result to give back") {
  run_from_start();
  const TensorView old = worker.output(0);
  must(worker.set_input(0, old));
  must(worker.start());
  REQUIRE(!must(worker.step(Budget::of_work(1))).done);
  worker.cancel();
  CHECK(mentions(worker.set_input(0, worker.output(0)), "without a result"));
  CHECK(mentions(worker.set_input(0, old), "no run has finished"));
  run_in_steps(worker, Budget::of_work(1));
  CHECK(outputs_of(worker, model) == results_for({5, 4, 3, 2}));
}

TEST_CASE_FIXTURE(Mirror, "feedback: bound memory may overlap an input, and only a finished run writes it") {
  for (const int shift : {0, 1}) {
    std::vector<float> memory = {1, 2, 3, 4, 5};
    must(worker.set_input(0, {memory.data(), {4}}));
    must(worker.bind_output(0, memory.data() + shift, 4 * sizeof(float)));
    must(worker.start());
    REQUIRE(!must(worker.step(Budget::of_work(1))).done);
    worker.cancel();
    CHECK(memory == std::vector<float>{1, 2, 3, 4, 5});
    for (int frame = 0; frame < 3; ++frame) {
      const Tensors expected = results_for({memory.begin(), memory.begin() + 4});
      must(worker.run());
      CHECK(worker.output(0).data == memory.data() + shift);
      CHECK(outputs_of(worker, model) == expected);
    }
  }
}

TEST_CASE_FIXTURE(Mirror, "feedback: a bound output is given back after a run that wrote straight into it") {
  float y[4];
  must(worker.bind_output(0, y, sizeof y));
  run_from_start();
  must(worker.set_input(0, worker.output(0)));
  must(worker.run());
  CHECK(outputs_of(worker, model) == results_for({5, 4, 3, 2}));
}

TEST_CASE_FIXTURE(Mirror, "feedback: bound outputs may not overlap each other or the worker") {
  float memory[8] = {};
  must(worker.set_input(0, {start.data(), {4}}));
  must(worker.bind_output(0, memory, sizeof memory));
  must(worker.bind_output(1, memory + 3, 5 * sizeof(float)));
  CHECK(mentions(worker.run(), "'y' and 'z' are bound to memory that overlaps"));
  must(worker.bind_output(1, memory + 4, 4 * sizeof(float)));
  must(worker.run());
  CHECK(outputs_of(worker, model) == results_for(start));

  must(worker.bind_output(1, nullptr, 0));
  must(worker.run());
  CHECK(mentions(worker.bind_output(0, const_cast<void*>(worker.output(1).data), 16), "worker's own memory"));
}

TEST_CASE_FIXTURE(Mirror, "feedback: output() shows only memory that holds the result") {
  float y[4];
  run_from_start();
  must(worker.bind_output(0, y, sizeof y));
  CHECK(outputs_of(worker, model) == results_for(start));
  must(worker.run());
  must(worker.bind_output(0, y, sizeof y));
  CHECK(worker.output(0).data == y);

  must(worker.bind_output(0, nullptr, 0));
  CHECK(!worker.output(0));
  CHECK(Tensor(worker.output(1)) == results_for(start)[1]);
  must(worker.prepare());
  CHECK(worker.output(0).shape == Shape{4});
  CHECK(worker.output(0).data != y);
}

}  // namespace
}  // namespace sennet::test

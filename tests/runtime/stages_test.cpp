#include <doctest/doctest.h>

#include <algorithm>

#include "allocators.h"
#include "networks.h"
#include "sennet/sennet.h"
#include "support/guarded_memory.h"
#include "voice.h"

// What follows a size that depends on data: its results, its memory, the bound on that memory, and progress.
namespace sennet::test {
namespace {

/// Enough for bands: each of the vocoder's tensors then takes 2 MB.
constexpr int64_t kLongLine = 2048;
constexpr size_t kLongTensorBytes = kLongLine * 8 * 32 * sizeof(float);

/// A loop of `count` iterations, whose stack and whose carried value grow.
const Model& growing_loop() {
  static const Model model = imported(Onnx(R"((float[3] x, int64[] count) => (y, z) {
    joined, rows = Loop<body = (int64[] i, bool[] go, float[N] before) => (go, after, row) {
      after = Concat<axis=0>(before, x)
      row = Mul(x, Cast<to=1>(i))
    }>(count, _, x)
    y = Neg(joined)
    z = ReduceSum<keepdims=0>(rows, [0])
  })"));
  return model;
}

TEST_CASE("stages: the results have the bits of a plan that knows the sizes ahead") {
  const ThreadPool pool = must(ThreadPool::create(2));
  Worker alone = must(Worker::create(voice()));
  Worker helped = must(Worker::create(voice(), {.jobs = pool.scheduler()}));
  for (const int64_t frames : {int64_t{8}, int64_t{200}, kLongLine, int64_t{16}}) {
    CAPTURE(frames);
    const Tensors line = line_of(frames);
    const Tensors expected = run(voice(Length::from_shape), line);
    REQUIRE(expected[0].shape == Shape{8 * frames});
    CHECK(run(alone, voice(), line) == expected);
    set_inputs(helped, line);
    run_in_steps(helped, std::chrono::microseconds(20));
    CHECK(outputs_of(helped, voice()) == expected);
  }
}

TEST_CASE("stages: values outlast later stages, also when the arena has to grow") {
  // Each Compress ends a stage, and each Tile makes the next one larger. The Neg between them is the plan's own.
  const Model model = imported(Onnx(R"((float[N] x) => (first, second, third, negated) {
    first = Compress(x, Greater(x, 0.0))
    more = Tile(first, [10])
    negated = Neg(x)
    second = Compress(more, Greater(more, 1.0))
    most = Tile(second, [10])
    third = Add(Compress(most, Greater(most, 2.0)), ReduceMax(first))
  })"));
  WatchedAllocator dirty;
  Worker worker = must(Worker::create(model, {.allocator = dirty.hooks()}));
  for (const int64_t repeats : {1, 70, 3, 500}) {
    CAPTURE(repeats);
    const auto repeated = [&](int64_t times, const std::vector<float>& pattern) {
      std::vector<float> all;
      for (int64_t i = 0; i < times * repeats; ++i) all.insert(all.end(), pattern.begin(), pattern.end());
      return floats({std::ssize(all)}, all);
    };
    const Tensors expected = {repeated(1, {1, 2, 3}), repeated(10, {2, 3}), repeated(100, {6}),
                              repeated(1, {-1, 4, -2, -3})};
    CHECK(run(worker, model, {repeated(1, {1, -4, 2, 3})}) == expected);
  }
}

TEST_CASE("stages: they reuse memory and run in bands, as a plan does") {
  Worker planned = must(Worker::create(voice(Length::from_shape)));
  Worker staged = must(Worker::create(voice()));
  run(planned, voice(Length::from_shape), line_of(kLongLine));
  run(staged, voice(), line_of(kLongLine));
  CHECK(planned.data_sized_bytes() == 0);
  CHECK(staged.data_sized_bytes() < planned.arena_bytes() * 11 / 10);
  // Whole layers would need three at once.
  CHECK(staged.data_sized_bytes() < 2 * kLongTensorBytes);
}

TEST_CASE("stages: with a bound, a worker lives in its block and no run allocates") {
  const std::pair<const Model*, std::vector<Tensors>> cases[] = {
      {&voice(), {line_of(400), line_of(8), line_of(120), line_of(400)}},
      {&growing_loop(), {{floats({3}, {1}), ints({}, {90})}, {floats({3}, {2}), ints({}, {7})}}},
      {&data_dependent_network(), {{floats({50, 8}, {3})}, {floats({50, 8}, {-1})}, {random_tensor({50, 8}, 0)}}},
  };
  for (const auto& [pointer, runs] : cases) {
    const Model& model = *pointer;
    Worker measured = must(Worker::create(model));
    run(measured, model, runs.front());
    const WorkerOptions options = {.data_sized_memory = measured.data_sized_bytes()};
    const std::vector<Shape> largest = shapes_of(runs.front());
    const GuardedMemory block(must(Worker::block_size(model, largest, options)));
    Worker worker = must(Worker::create_in(block.bytes(), model, largest, options));
    const size_t held = worker.memory_bytes();
    for (const Tensors& inputs : runs) {
      set_inputs(worker, inputs);
      CHECK(heap_calls_during([&] { run_in_steps(worker, Budget::of_work(100'000)); }) == 0);
      CHECK(outputs_of(worker, model) == run(model, inputs));
    }
    CHECK(worker.memory_bytes() == held);
    CHECK(worker.data_sized_bytes() == options.data_sized_memory);
    CHECK(block.margins_untouched());
  }
}

TEST_CASE("stages: a run that passes the bound fails, and the next one fits again") {
  const std::tuple<const Model*, Tensors, Tensors> cases[] = {
      {&voice(), line_of(400), line_of(40)},
      {&growing_loop(), {floats({3}, {1}), ints({}, {900})}, {floats({3}, {2}), ints({}, {2})}},
  };
  for (const auto& [model, large, small] : cases) {
    Worker measured = must(Worker::create(*model));
    run(measured, *model, large);
    Worker worker = must(Worker::create(*model, {.data_sized_memory = measured.data_sized_bytes() - 1}));
    set_inputs(worker, large);
    const Status status = worker.run();
    CHECK(status.code() == ErrorCode::limit_exceeded);
    CHECK(mentions(status, "data_sized_memory"));
    CHECK(!worker.output(0));
    CHECK(run(worker, *model, small) == run(*model, small));
  }
}

TEST_CASE("stages: the C API bounds the memory too, and tells what was needed") {
  const std::span<const std::byte> asset = data_dependent_network().bytes();
  const std::vector<float> ones(800, 1);
  const sennet_tensor input = {ones.data(), SENNET_FLOAT32, {2, {100, 8}}};
  sennet_model* model = nullptr;
  REQUIRE(sennet_model_borrow(asset.data(), asset.size(), nullptr, &model, nullptr) == SENNET_OK);
  size_t needed = 0;
  const auto run_within = [&](uint64_t bound) {
    const sennet_worker_options options = {.struct_size = sizeof options, .data_sized_memory = bound};
    sennet_worker* worker = nullptr;
    sennet_code code = sennet_worker_create(model, &options, &worker, nullptr);
    if (code == SENNET_OK) code = sennet_worker_set_input(worker, 0, &input, nullptr);
    if (code == SENNET_OK) code = sennet_worker_run(worker, nullptr);
    needed = sennet_worker_data_sized_bytes(worker);
    sennet_worker_destroy(worker);
    return code;
  };
  CHECK(run_within(0) == SENNET_OK);
  CHECK(run_within(needed) == SENNET_OK);
  CHECK(run_within(needed / 2) == SENNET_LIMIT_EXCEEDED);
  sennet_model_destroy(model);
}

TEST_CASE("stages: after a run, a layer tells its shape and its operations") {
  const Model model = imported(Onnx(R"((float[N,8] x, bool[N] keep) => (y) {
    y = MatMul(Compress<axis=0>(x, keep), random[8,32]) })"));
  const Tensors inputs = {random_tensor({5, 8}, 0), ints({5}, {1, 0, 1, 1, 0}).cast(DataType::boolean)};
  const int last = model.layer_count() - 1;
  Worker worker = must(Worker::create(model));
  set_inputs(worker, inputs);
  must(worker.prepare());
  CHECK(worker.layer_stats(last).type == DataType::undefined);
  must(worker.run());
  CHECK(worker.layer_stats(last).shape == Shape{3, 32});
  CHECK(worker.layer_stats(last).flops == 2 * 3 * 8 * 32);
}

TEST_CASE("stages: a model without such sizes takes nothing for the bound") {
  Worker worker = must(Worker::create(network("policy"), {.data_sized_memory = 1 << 30}));
  run(worker, network("policy"), random_inputs(network("policy")));
  CHECK(worker.memory_bytes() < 1 << 20);
}

TEST_CASE("stages: a loop's results of any length lead into a stage") {
  CHECK(run(growing_loop(), {floats({3}, {1, 2, 3}), ints({}, {2})}) ==
        Tensors{floats({9}, {-1, -2, -3, -1, -2, -3, -1, -2, -3}), floats({3}, {1, 2, 3})});
}

TEST_CASE("stages: progress follows the work, in a worker's first run too") {
  const Tensors line = line_of(kLongLine);
  Worker worker = must(Worker::create(voice()));
  set_inputs(worker, line);
  must(worker.start());
  std::vector<float> fractions;
  while (worker.running()) fractions.push_back(must(worker.step(Budget::of_work(1))).fraction);
  REQUIRE(fractions.size() > 100);
  CHECK(std::ranges::is_sorted(fractions));
  for (const float share : {0.1f, 0.5f, 0.9f}) {
    CHECK(std::abs(fractions[static_cast<size_t>(share * static_cast<float>(fractions.size()))] - share) < 0.1f);
  }
}

TEST_CASE("stages: a run can be cancelled while a stage is being planned") {
  // Each reading of this clock ends the step.
  int64_t now = 0;
  const Clock clock = {[](void* user) { return *static_cast<int64_t*>(user) += 1'000'000'000; }, &now};
  const Tensors long_line = line_of(kLongLine);
  const Tensors short_line = line_of(24);
  const Tensors expected = run(voice(), short_line);
  for (int steps = 0; steps < 40; ++steps) {
    WatchedAllocator dirty;
    Worker worker = must(Worker::create(voice(), {.allocator = dirty.hooks(), .clock = clock}));
    set_inputs(worker, long_line);
    must(worker.start());
    for (int i = 0; i < steps; ++i) must(worker.step(std::chrono::milliseconds(1)));
    worker.cancel();
    REQUIRE(run(worker, voice(), short_line) == expected);
  }
}

}  // namespace
}  // namespace sennet::test

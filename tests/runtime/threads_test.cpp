#include <doctest/doctest.h>

#include <future>

#include "job_systems.h"
#include "networks.h"

namespace sennet::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("threads: the same bits inline, on 2 and 7 threads, and sliced") {
  for (const int threads : {2, 7}) {
    const ThreadPool pool = must(ThreadPool::create(threads));
    for (const auto& net : networks()) {
      INFO(net.name, " on ", threads);
      const Tensors inputs = random_inputs(net.model, 0, net.name == "vision" ? 3 : 150);
      const Tensors expected = run(net.model, inputs);
      Worker worker = must(Worker::create(net.model, {.jobs = pool.scheduler()}));
      CHECK(worker.threads() == threads);
      for (int repeat = 0; repeat < 3; ++repeat) CHECK(run(worker, net.model, inputs) == expected);
      for (const Budget budget : {Budget(100us), Budget::of_work(1'000'000)}) {
        run_in_steps(worker, budget);
        CHECK(outputs_of(worker, net.model) == expected);
      }
    }
  }
}

TEST_CASE("threads: a job that starts at once does the tiles, with the same bits") {
  const Model model = imported(Onnx("(float[300,200] x) => (y) { y = MatMul(x, random[200,100]) }"));
  const Tensors inputs = random_inputs(model);
  const Tensors expected = run(model, inputs);
  Tensor y(DataType::float32, {300, 100});
  Tensor after_the_job;
  ManualJobs jobs(2, [&](const ManualJobs::Job& job) {
    job();
    after_the_job = y;
  });
  Worker worker = must(Worker::create(model, {.jobs = jobs.scheduler()}));
  must(worker.bind_output(0, y.bytes.data(), y.bytes.size()));
  run(worker, model, inputs);
  CHECK(after_the_job == expected[0]);
}

TEST_CASE("threads: jobs may run late, never, or after the worker's end, and their number is bounded") {
  const Model& model = network("vision");
  const Tensors inputs = random_inputs(model);
  const Tensors expected = run(model, inputs);
  ManualJobs jobs(4);
  Worker worker = must(Worker::create(model, {.jobs = jobs.scheduler()}));
  for (int repeat = 0; repeat < 3; ++repeat) CHECK(run(worker, model, inputs) == expected);
  CHECK(jobs.submitted == 3);

  must(worker.start());
  while (!must(worker.step(Budget::of_work(2'000'000))).done) {
    REQUIRE(jobs.queue.size() <= 3);
    jobs.run_queue();
  }
  CHECK(jobs.submitted > 3);
  CHECK(outputs_of(worker, model) == expected);

  must(worker.run());
  worker = {};
  REQUIRE(jobs.queue.size() == 3);
  jobs.run_queue();
  CHECK(run(model, inputs, {.jobs = jobs.scheduler()}) == expected);
  CHECK(jobs.queue.size() == 3);
}

TEST_CASE("threads: workers on many threads share a model and a pool, and end while jobs run") {
  const ThreadPool pool = must(ThreadPool::create(3));
  const Model& model = network("vision");
  std::vector<std::future<int>> mismatches;
  for (int thread = 0; thread < 4; ++thread) {
    const Tensors inputs = random_inputs(model, thread, 1 + thread % 2);
    const Tensors expected = run(model, inputs);
    mismatches.push_back(std::async(std::launch::async, [&, inputs, expected] {
      int count = 0;
      for (int life = 0; life < 15; ++life) count += run(model, inputs, {.jobs = pool.scheduler()}) != expected;
      return count;
    }));
  }
  for (std::future<int>& count : mismatches) CHECK(count.get() == 0);
}

TEST_CASE("threads: a run may move between threads from step to step") {
  const Model& model = network("recurrent");
  const Tensors inputs = random_inputs(model);
  Worker worker = must(Worker::create(model));
  set_inputs(worker, inputs);
  must(worker.start());
  while (worker.running()) std::async(std::launch::async, [&] { must(worker.step(Budget::of_work(20'000))); }).get();
  CHECK(outputs_of(worker, model) == run(model, inputs));
}

TEST_CASE("threads: an error in a shared tile ends the run, and the next one works") {
  const Model model = imported(Onnx("(int64[4000] at) => (y) { y = Gather(random[2,256], at) }"));
  const ThreadPool pool = must(ThreadPool::create(4));
  Worker worker = must(Worker::create(model, {.jobs = pool.scheduler()}));
  const Tensors bad = {ints({4000}, {2})};
  const Tensors good = random_inputs(model);
  for (int repeat = 0; repeat < 10; ++repeat) {
    set_inputs(worker, bad);
    CHECK(worker.run().code() == ErrorCode::invalid_input);
    CHECK(run(worker, model, good) == run(model, good));
  }
}

TEST_CASE("threads: imports and loads run side by side in the background") {
  std::vector<std::future<uint64_t>> hashes;
  for (const auto& net : networks()) {
    hashes.push_back(std::async(std::launch::async, [&net] {
      return must(Model::copy(imported(net.onnx).bytes(), {.check_hash = true})).content_hash();
    }));
  }
  for (size_t i = 0; i < hashes.size(); ++i) CHECK(hashes[i].get() == networks()[i].model.content_hash());
}

TEST_CASE("threads: counts out of range") {
  CHECK(ThreadPool::create(0).status().code() == ErrorCode::invalid_argument);
  CHECK(ThreadPool::create(kMaxThreads + 1).status().code() == ErrorCode::invalid_argument);
  CHECK(Scheduler({.threads = 8}).threads() == 1);
  CHECK(ManualJobs(1000).scheduler()->threads() == kMaxThreads);
}

}  // namespace
}  // namespace sennet::test

#include <doctest/doctest.h>

#include "job_systems.h"
#include "networks.h"

namespace sennet::test {
namespace {

using namespace std::chrono_literals;

int count_steps(const Model& model, const Tensors& inputs, const Budget& budget, const WorkerOptions& options = {}) {
  Worker worker = must(Worker::create(model, options));
  set_inputs(worker, inputs);
  const int steps = run_in_steps(worker, budget);
  CHECK(outputs_of(worker, model) == run(model, inputs, {.isa = options.isa}));
  return steps;
}

TEST_CASE("budget: a run can stop after every tile, and its progress never falls") {
  for (const auto& net : networks()) {
    INFO(net.name);
    const Tensors inputs = random_inputs(net.model);
    Worker worker = must(Worker::create(net.model));
    set_inputs(worker, inputs);
    must(worker.start());
    for (Progress before; !before.done;) {
      const Progress now = must(worker.step(Budget::of_work(1)));
      REQUIRE(now.fraction >= before.fraction);
      REQUIRE((now.done ? now.fraction == 1 : now.fraction < 1));
      REQUIRE(worker.running() == !now.done);
      before = now;
    }
    CHECK(outputs_of(worker, net.model) == run(net.model, inputs));
    CHECK(count_steps(net.model, inputs, {}) == 1);
  }
}

TEST_CASE("budget: one large layer is spread over as many steps as its work needs") {
  constexpr int64_t kBudget = 2'000'000;
  const std::pair<const char*, int64_t> multiply_adds[] = {
      {"(float[256,512] x) => (y) { y = MatMul(x, random[512,256]) }", 256 * 512 * 256},
      {"(float[1,16,68,68] x) => (y) { y = Conv(x, random[32,16,5,5]) }", 64 * 64 * 32 * 16 * 25},
      {"(float[200,2,64] x) => (y) { y = LSTM<hidden_size=128>(x, random[1,512,64], random[1,512,128]) }",
       400 * 512 * 192},
  };
  for (const auto& layer : multiply_adds) {
    INFO(std::string(layer.first));
    const Model model = imported(Onnx(layer.first));
    const int steps = count_steps(model, random_inputs(model), Budget::of_work(kBudget));
    CHECK(steps >= layer.second / kBudget / 2);
    CHECK(steps <= layer.second / kBudget * 8);
  }
}

TEST_CASE("budget: with units of work, the number of steps is the same on any threads and kernels") {
  const ThreadPool pool = must(ThreadPool::create(7));
  ManualJobs idle_jobs(2);
  for (const auto& net : networks()) {
    const Tensors inputs = random_inputs(net.model, 0, net.name == "vision" ? 2 : 60);
    for (const int64_t work : {1, 30'000, 1'000'000}) {
      INFO(net.name, " with ", work);
      const Budget budget = Budget::of_work(work);
      const int steps = count_steps(net.model, inputs, budget);
      CHECK(count_steps(net.model, inputs, budget, {.jobs = pool.scheduler()}) == steps);
      CHECK(count_steps(net.model, inputs, budget, {.jobs = idle_jobs.scheduler()}) == steps);
      if (isa_available(Isa::best_unfused))
        CHECK(count_steps(net.model, inputs, budget, {.isa = Isa::best_unfused}) == steps);
    }
  }
}

TEST_CASE("budget: time is read from the host's clock") {
  struct Ticker {
    int64_t now, tick;
  };
  const auto steps_with = [](int64_t tick, const Budget& budget) {
    Ticker ticker = {0, tick};
    const Clock clock = {[](void* user) { return static_cast<Ticker*>(user)->now += static_cast<Ticker*>(user)->tick; },
                         &ticker};
    return count_steps(network("vision"), random_inputs(network("vision")), budget, {.clock = clock});
  };
  const int tiles = steps_with(0, Budget::of_work(1));
  CHECK(steps_with(0, 1s) == 1);
  CHECK(steps_with(1'000'000'000, 500us) == tiles);
  CHECK(steps_with(0, 0s) == tiles);
  CHECK(steps_with(0, -1ms) == tiles);
}

TEST_CASE("budget: a run can be cancelled after any step") {
  for (const auto& net : networks()) {
    INFO(net.name);
    const Tensors first = random_inputs(net.model, 0, 1);
    const Tensors second = random_inputs(net.model, 1, 1);
    const Tensors expected = run(net.model, second);
    const Budget budget = Budget::of_work(net.name == "vision" ? 200'000 : 1);
    Worker worker = must(Worker::create(net.model));
    for (int steps = 0, total = count_steps(net.model, first, budget); steps < total; ++steps) {
      set_inputs(worker, first);
      must(worker.start());
      for (int i = 0; i < steps; ++i) must(worker.step(budget));
      worker.cancel();
      REQUIRE(!worker.running());
      REQUIRE(run(worker, net.model, second) == expected);
    }
  }
}

TEST_CASE("budget: calls that would disturb a started run are refused") {
  const Model& model = network("loop");
  const Tensors inputs = random_inputs(model);
  Worker worker = must(Worker::create(model));
  set_inputs(worker, inputs);
  CHECK(worker.step(1ms).status().code() == ErrorCode::invalid_argument);
  must(worker.start());
  must(worker.step(Budget::of_work(1)));
  for (const Status& status : {worker.start(), worker.run(), worker.prepare(), worker.reserve(shapes_of(inputs)),
                               worker.set_input(0, inputs[0].view()), worker.bind_output(0, nullptr, 0),
                               worker.reset_state(), worker.reset_state(0), worker.restore_state({})}) {
    CHECK(mentions(status, "a run is under way"));
  }
  CHECK(must(worker.step({})).done);
  CHECK(outputs_of(worker, model) == run(model, inputs));
}

TEST_CASE("budget: a loop pauses between iterations, and ends at max_loop_iterations") {
  const Model model = imported(Onnx(R"((float[] limit) => (y) {
    y = Loop<body = (int64[] i, bool[] go, float[] before) => (again, after) {
      after = Add(before, 1.0)
      again = Less(after, limit)
    }>(_, bool{1}, 0.0)
  })"));
  const Tensors hundred = {floats({}, {100})};
  const Tensors more = {floats({}, {101})};
  CHECK(count_steps(model, hundred, Budget::of_work(1)) >= 100);
  Worker worker = must(Worker::create(model, {.max_loop_iterations = 100}));
  set_inputs(worker, more);
  CHECK(worker.run().code() == ErrorCode::limit_exceeded);
  CHECK(run(worker, model, hundred) == hundred);
}

}  // namespace
}  // namespace sennet::test

#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "allocators.h"
#include "networks.h"
#include "support/cases.h"
#include "support/environment.h"

// The promises of a run, on real models. SENNET_CASE_RUNS=1000 makes the count of allocations thorough.
namespace sennet::test {
namespace {

using namespace std::chrono_literals;

void check_promises(const std::string& folder) {
  INFO(folder);
  const Case data = load_case(folder);
  const Model model = must(import_onnx(data.model_path.c_str()));
  Worker worker = must(Worker::create(model));
  set_inputs(worker, data.inputs);
  must(worker.prepare());

  CHECK(heap_calls_during([&] {
          for (int64_t left = number_from_environment("SENNET_CASE_RUNS", 1); left > 0; --left) {
            worker.seed(0);
            must(worker.run());
            worker.seed(0);
            run_in_steps(worker, 500us);
          }
        }) == 0);

  const Tensors sliced = outputs_of(worker, model);
  CHECK(run(model, data.inputs) == sliced);
  for (const int threads : {2, 7}) {
    const ThreadPool pool = must(ThreadPool::create(threads));
    CHECK(run(model, data.inputs, {.jobs = pool.scheduler()}) == sliced);
  }
}

TEST_CASE("published models: no allocation, and the same bits sliced and on threads" *
          doctest::skip(real_cases().empty())) {
  for (const std::string& folder : real_cases()) check_promises(folder);
}

/// Whether every input is a vector or a matrix with a free number of rows.
bool takes_rows_of_agents(const Model& model) {
  for (int i = 0; i < model.input_count(); ++i) {
    const Shape shape = model.input(i).shape;
    if (shape.rank() == 0 || shape.rank() > 2 || shape[0] != kDynamic || std::ranges::count(shape, kDynamic) > 1)
      return false;
  }
  return true;
}

TEST_CASE("published models: no allocation for policies whose batch varies up to 1,000" *
          doctest::skip(real_cases().empty())) {
  int policies = 0;
  for (const std::string& folder : real_cases()) {
    INFO(folder);
    const Model model = must(import_onnx((folder + "/model.onnx").c_str()));
    if (!takes_rows_of_agents(model)) continue;
    ++policies;
    const Tensors inputs = random_inputs(model, 0, 1000);
    Worker worker = must(Worker::create(model));
    must(worker.reserve(shapes_of(inputs)));
    std::mt19937 random(1);
    for (int64_t frame = 0; frame < 100 + number_from_environment("SENNET_CASE_RUNS", 0); ++frame) {
      const int64_t rows = frame < 70 ? frame : static_cast<int64_t>(random() % 1001);
      REQUIRE_MESSAGE(heap_calls_during([&] { run_batch(worker, inputs, rows); }) == 0, rows, " rows");
    }
  }
  CHECK(policies > 0);
}

TEST_CASE("published models: the arena is within 1.25 times the tensors alive at once, plus 1 MB" *
          doctest::skip(real_cases().empty())) {
  for (const std::string& folder : real_cases()) {
    INFO(folder);
    const Case data = load_case(folder);
    const Model model = must(import_onnx(data.model_path.c_str()));
    Worker worker = must(Worker::create(model));
    set_inputs(worker, data.inputs);
    must(worker.prepare());
    size_t alive = 0;
    for (int i = 0; i < model.layer_count(); ++i) alive = std::max(alive, worker.layer_stats(i).live_bytes);
    CHECK(worker.arena_bytes() <= alive + alive / 4 + (1 << 20));
  }
}

}  // namespace
}  // namespace sennet::test

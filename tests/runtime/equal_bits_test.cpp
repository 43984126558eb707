#include <doctest/doctest.h>

#include <cfenv>
#include <cfloat>
#include <cmath>
#include <map>

#include "job_systems.h"
#include "networks.h"

namespace sennet::test {
namespace {

/// A host that rounds otherwise, and traps invalid operations where the CPU can.
class UnusualFloatMode {
 public:
  explicit UnusualFloatMode(int rounding) {
    std::fegetenv(&before_);
    std::feclearexcept(FE_ALL_EXCEPT);
    std::fesetround(rounding);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  }
  ~UnusualFloatMode() { std::fesetenv(&before_); }

 private:
  std::fenv_t before_;
};

/// Shows the mode in what arithmetic gives: the direction of rounding, and whether denormals survive.
Tensor probe_mode() {
  volatile float one = 1;
  volatile float smallest = FLT_MIN;
  return floats({4}, {one / 3, -one / 3, one + 1e-10f, smallest / 2});
}

TEST_CASE("equal bits: an agent alone and in a batch") {
  for (const auto& net : networks()) {
    const int64_t batch = net.name == "vision" ? 3 : 70;
    const Tensors inputs = random_inputs(net.model, 0, batch);
    const Tensors together = run(net.model, inputs);
    Worker worker = must(Worker::create(net.model));
    for (int64_t row = 0; row < batch; ++row) {
      INFO(net.name, ", row ", row);
      Tensors own;
      Tensors expected;
      for (const Tensor& input : inputs) own.push_back(input.rows(row, 1));
      for (const Tensor& output : together) expected.push_back(output.rows(row, 1));
      REQUIRE(run(worker, net.model, own) == expected);
    }
  }
}

TEST_CASE("equal bits: kernel sets with the same arithmetic version") {
  for (const auto& net : networks()) {
    const Tensors inputs = random_inputs(net.model);
    std::map<uint32_t, Tensors> by_version;
    for (int number = 0; number <= static_cast<int>(Isa::best_unfused); ++number) {
      INFO(net.name, " with ", std::string(isa_name(Isa{number})));
      Result<Worker> worker = Worker::create(net.model, {.isa = Isa{number}});
      CHECK(worker.status().code() == (isa_available(Isa{number}) ? ErrorCode::ok : ErrorCode::unsupported));
      if (!worker) continue;
      const Tensors outputs = run(*worker, net.model, inputs);
      CHECK(by_version.try_emplace(worker->arithmetic_version(), outputs).first->second == outputs);
      CHECK(difference(outputs, by_version.begin()->second, {1e-4, 1e-4}) == "");
    }
  }
}

TEST_CASE("equal bits: in any floating-point mode of the host and its jobs, which is then restored") {
  for (const auto& net : networks()) {
    const Tensors inputs = random_inputs(net.model);
    const Tensors expected = run(net.model, inputs);
    for (const int rounding : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
      INFO(net.name, ", rounding ", rounding);
      ManualJobs jobs(2, [](const ManualJobs::Job& job) {
        const UnusualFloatMode mode_of_job(FE_UPWARD);
        const Tensor before = probe_mode();
        job();
        CHECK(probe_mode() == before);
      });
      const UnusualFloatMode mode(rounding);
      const Tensor before = probe_mode();
      const Model model = imported(net.onnx);
      CHECK(model.content_hash() == net.model.content_hash());
      Worker worker = must(Worker::create(model, {.jobs = jobs.scheduler()}));
      CHECK(run(worker, model, inputs) == expected);
      run_in_steps(worker, Budget::of_work(50'000));
      CHECK(outputs_of(worker, model) == expected);
      CHECK(probe_mode() == before);
    }
  }
}

TEST_CASE("equal bits: a run traps nothing, raises no flag, and flushes denormals") {
  const Model model = imported(Onnx("(float[4] a, float[4] b) => (y) { y = Div(a, b) }"));
  const Tensors inputs = {floats({4}, {1, FLT_MAX, FLT_MIN, FLT_MIN / 2}), floats({4}, {0, 0.5f, 2, 0.25f})};
  const Tensors expected = {floats({4}, {INFINITY, INFINITY, 0, 0})};
  const UnusualFloatMode mode(FE_TONEAREST);
  const Tensors outputs = run(model, inputs);
  CHECK(std::fetestexcept(FE_ALL_EXCEPT) == 0);
  CHECK(outputs == expected);
}

}  // namespace
}  // namespace sennet::test

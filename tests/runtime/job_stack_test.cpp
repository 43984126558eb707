#include <doctest/doctest.h>

#include "fiber.h"
#include "job_systems.h"
#include "networks.h"
#include "sanitizers.h"
#include "support/cases.h"

namespace sennet::test {
namespace {

/// The most stack that a job took, when jobs do all the tiles that are offered.
size_t deepest_job(const Model& model, const Tensors& inputs) {
  size_t deepest = 0;
  ManualJobs jobs(2, [&](const ManualJobs::Job& job) { deepest = std::max(deepest, run_on_small_stack(job)); });
  CHECK(run(model, inputs, {.jobs = jobs.scheduler()}) == run(model, inputs));
  return deepest;
}

TEST_CASE("job stack: jobs run on fibers of 32 KB" * doctest::skip(SENNET_SANITIZED)) {
  for (const auto& net : networks()) {
    INFO(net.name);
    CHECK(deepest_job(net.model, random_inputs(net.model, 0, net.name == "vision" ? 4 : 1000)) > 0);
  }
}

TEST_CASE("job stack: published models too" * doctest::skip(SENNET_SANITIZED || real_cases().empty())) {
  size_t deepest = 0;
  for (const std::string& folder : real_cases()) {
    INFO(folder);
    const Case data = load_case(folder);
    deepest = std::max(deepest, deepest_job(must(import_onnx(data.model_path.c_str())), data.inputs));
  }
  MESSAGE("the deepest job took ", deepest, " bytes of stack");
  CHECK(deepest > 0);
}

}  // namespace
}  // namespace sennet::test

#include <doctest/doctest.h>

#include <algorithm>

#include "allocators.h"
#include "networks.h"

// What a game that imports while it runs can watch and limit.
namespace sennet::test {
namespace {

struct ProgressLog {
  size_t cancels_at = SIZE_MAX;
  std::vector<float> fractions;

  ImportObserver observer() {
    const auto progress = [](void* user, float fraction) {
      ProgressLog& self = *static_cast<ProgressLog*>(user);
      self.fractions.push_back(fraction);
      return self.fractions.size() != self.cancels_at;
    };
    return {.progress = progress, .user = this};
  }
};

TEST_CASE("import: progress rises to 1, and any report can cancel") {
  for (const auto& net : networks()) {
    INFO(net.name);
    ProgressLog whole;
    imported(net.onnx, {.observer = whole.observer()});
    REQUIRE(whole.fractions.size() >= 3);
    CHECK(std::ranges::is_sorted(whole.fractions));
    CHECK(whole.fractions.front() >= 0);
    CHECK(whole.fractions.back() == 1);

    for (size_t report = 1; report < whole.fractions.size(); ++report) {
      CAPTURE(report);
      WatchedAllocator allocator;
      ProgressLog log = {report};
      const Result<Model> model = try_import(net.onnx, {.allocator = allocator.hooks(), .observer = log.observer()});
      REQUIRE(model.status().code() == ErrorCode::cancelled);
      REQUIRE(log.fractions.size() == report);
    }
  }
}

TEST_CASE("import: tensors and the asset stay under the memory cap") {
  const Onnx& onnx = networks()[1].onnx;
  const size_t asset = networks()[1].model.bytes().size();
  int successes = 0;
  for (uint64_t cap = asset / 4; cap < 16 * asset; cap += cap / 4) {
    CAPTURE(cap);
    WatchedAllocator allocator;
    const Result<Model> model = try_import(onnx, {.allocator = allocator.hooks(), .limits = {.max_memory = cap}});
    successes += model.ok();
    CHECK((model ? cap >= asset : model.status().code() == ErrorCode::limit_exceeded));
    CHECK(allocator.peak <= cap);
  }
  CHECK(successes > 0);
}

TEST_CASE("import: a small file cannot bake its way past the memory cap") {
  const Onnx onnx("(float[1] x) => (y) { y = Add(x, Sin(CumSum(ConstantOfShape<value=float[1]{1}>([50000000]), 0))) }");
  WatchedAllocator allocator;
  const Result<Model> model = try_import(onnx, {.allocator = allocator.hooks(), .limits = {.max_memory = 1 << 20}});
  CHECK((model || model.status().code() == ErrorCode::limit_exceeded));
  CHECK(allocator.peak <= 1 << 20);
}

}  // namespace
}  // namespace sennet::test

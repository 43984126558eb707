#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "allocators.h"
#include "networks.h"
#include "voice.h"

// start() leaves what is long in a prepare to the steps. Time would make a flaky test, so these use a clock that ends
// each step at once, and count what the step has done.
namespace sennet::test {
namespace {

constexpr std::chrono::milliseconds kBudget(1);
/// Enough for an arena of several megabytes, and for bands.
constexpr int64_t kLongLine = 4096;

struct HastyClock {
  int64_t now = 0;

  Clock hooks() {
    return {[](void* user) { return static_cast<HastyClock*>(user)->now += 1'000'000'000; }, this};
  }
};

/// Tells how many pages of its large blocks have been written, as the system would have to map them.
class PageCounter {
 public:
  static constexpr size_t kPage = 4096;

  Allocator hooks() { return {allocate, free, this}; }
  size_t written_pages() const {
    size_t pages = 0;
    for (const std::span<std::byte> block : blocks_) {
      for (size_t at = 0; at < block.size(); at += kPage) pages += block[at] != kFresh;
    }
    return pages;
  }

 private:
  static constexpr std::byte kFresh{0xa5};

  static void* allocate(void* user, size_t size, size_t /*alignment*/) {
    auto* memory = static_cast<std::byte*>(::operator new(size, std::align_val_t{64}));
    std::memset(memory, static_cast<int>(kFresh), size);
    if (size > 16 * kPage) static_cast<PageCounter*>(user)->blocks_.emplace_back(memory, size);
    return memory;
  }
  static void free(void* user, void* memory, size_t /*size*/) {
    std::erase_if(static_cast<PageCounter*>(user)->blocks_, [&](auto block) { return block.data() == memory; });
    ::operator delete(memory, std::align_val_t{64});
  }

  std::vector<std::span<std::byte>> blocks_;
};

/// Hundreds of layers that no pass merges.
const Model& deep_model() {
  static const Model model = [] {
    Onnx onnx("(float[N,8] x0, float[N,8] sum_in) => (x400, sum_out) { sum_out = Add(x0, sum_in) }");
    for (int i = 0; i < 400; ++i) onnx.nodes("x" + std::to_string(i + 1) + " = Softmax(x" + std::to_string(i) + ")");
    return imported(onnx, {.auto_state = true});
  }();
  return model;
}

TEST_CASE("paused prepare: no call touches much fresh memory, for a plan, a stage or a bound") {
  constexpr size_t kMostPagesAtStart = 600;
  constexpr size_t kMostPagesInStep = 64;
  const Tensors line = line_of(kLongLine);
  const Tensors expected = run(voice(), line);
  const std::pair<Length, uint64_t> cases[] = {
      {Length::from_shape, 0}, {Length::from_data, 0}, {Length::from_data, 12 << 20}};
  for (const auto& [length, bound] : cases) {
    HastyClock clock;
    PageCounter pages;
    Worker worker = must(Worker::create(
        voice(length), {.allocator = pages.hooks(), .clock = clock.hooks(), .data_sized_memory = bound}));
    set_inputs(worker, line);
    must(worker.start());
    size_t written = pages.written_pages();
    CHECK(written <= kMostPagesAtStart);
    size_t most_in_step = 0;
    while (worker.running()) {
      must(worker.step(kBudget));
      const size_t before = std::exchange(written, pages.written_pages());
      most_in_step = std::max(most_in_step, written - std::min(before, written));
    }
    CHECK(written > kMostPagesAtStart);
    CHECK(most_in_step <= kMostPagesInStep);
    CHECK(outputs_of(worker, voice(length)) == expected);
  }
}

TEST_CASE("paused prepare: the steps plan a deep model, and write its bound output in place") {
  const Tensors inputs = {random_tensor({3, 8}, 0)};
  HastyClock clock;
  Worker worker = must(Worker::create(deep_model(), {.clock = clock.hooks()}));
  Tensor bound(DataType::float32, {3, 8});
  must(worker.bind_output(0, bound.bytes.data(), bound.bytes.size()));
  set_inputs(worker, inputs);
  must(worker.start());
  CHECK(worker.output(1).shape == Shape{3, 8});
  int planning_steps = 0;
  while (must(worker.step(kBudget)).fraction == 0) ++planning_steps;
  CHECK(planning_steps > 4);
  must(worker.step({}));
  CHECK(bound == run(deep_model(), inputs)[0]);
}

TEST_CASE("paused prepare: a budget of work takes as many steps as after prepare") {
  const Tensors inputs = {random_tensor({3, 8}, 0)};
  Worker worker = must(Worker::create(deep_model()));
  set_inputs(worker, inputs);
  const int first = run_in_steps(worker, Budget::of_work(5000));
  CHECK(run_in_steps(worker, Budget::of_work(5000)) == first);
}

TEST_CASE("paused prepare: cancelling it or running out of memory keeps the state") {
  const Tensors three = {floats({3, 8}, {1})};
  const Tensors four = {floats({4, 8}, {1})};
  const Tensors one = {floats({1, 8}, {1})};
  const Tensors many = {floats({50'000, 8}, {1})};
  HastyClock clock;
  Worker worker = must(Worker::create(deep_model(), {.clock = clock.hooks(), .max_memory = 4 << 20}));
  float runs = 1;
  run(worker, deep_model(), three);
  for (int steps = 0; steps < 30; steps += 3) {
    set_inputs(worker, four);
    must(worker.start());
    for (int i = 0; i < steps; ++i) must(worker.step(kBudget));
    worker.cancel();
    CHECK(run(worker, deep_model(), three)[1] == floats({3, 8}, {++runs}));
  }

  set_inputs(worker, many);
  must(worker.start());
  CHECK(worker.step({}).status().code() == ErrorCode::limit_exceeded);
  CHECK(!worker.running());
  CHECK(run(worker, deep_model(), one)[1] == floats({1, 8}, {++runs}));
}

}  // namespace
}  // namespace sennet::test

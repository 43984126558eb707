#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "networks.h"

namespace sennet::test {
namespace {

struct Noise {
  Model model = imported(Onnx(R"((float[N,W] x) => (uniform, twin, normal) {
    uniform = RandomUniformLike<low=2.0, high=6.0>(x)
    twin = RandomUniformLike<low=2.0, high=6.0>(x)
    normal = RandomNormalLike<mean=1.0, scale=3.0>(x)
  })"));
  Worker worker = must(Worker::create(model, {.seed = 5}));
  Tensors inputs = {floats({4, 9}, {0})};

  Tensors draw() { return run(worker, model, inputs); }
};

/// Kolmogorov and Smirnov's statistic, which exceeds 1.95 for one true sample in a thousand.
double distance(std::vector<float> sample, double (*share_below)(double)) {
  std::ranges::sort(sample);
  const auto count = static_cast<double>(sample.size());
  double largest = 0;
  for (size_t i = 0; i < sample.size(); ++i)
    largest = std::max(largest, std::abs(share_below(sample[i]) - (i + 0.5) / count));
  return largest * std::sqrt(count);
}

TEST_CASE_FIXTURE(Noise, "random: draws follow their distributions, whatever the threads and steps") {
  inputs = {floats({100, 300}, {0})};
  const Tensors drawn = draw();
  CHECK(distance(drawn[0].values(), [](double x) { return (x - 2) / 4; }) < 1.95);
  CHECK(distance(drawn[2].values(), [](double x) { return std::erfc((1 - x) / 3 / std::sqrt(2.0)) / 2; }) < 1.95);
  CHECK(drawn[0] != drawn[1]);

  const ThreadPool pool = must(ThreadPool::create(3));
  Worker other = must(Worker::create(model, {.jobs = pool.scheduler(), .seed = 5}));
  set_inputs(other, inputs);
  run_in_steps(other, Budget::of_work(500'000));
  CHECK(outputs_of(other, model) == drawn);
}

TEST_CASE_FIXTURE(Noise, "random: each run draws anew, and a seed repeats the sequence") {
  const Tensors first = draw();
  const Tensors second = draw();
  CHECK(first != second);
  worker.seed(6);
  CHECK(draw() != first);
  worker.seed(5);
  CHECK(draw() == first);

  must(worker.start());
  REQUIRE(!must(worker.step(Budget::of_work(1))).done);
  worker.cancel();
  CHECK(draw() == second);
}

TEST_CASE_FIXTURE(Noise, "random: the generator is saved with the state") {
  draw();
  std::vector<std::byte> saved(worker.state_size());
  must(worker.save_state(saved));
  const Tensors expected = draw();
  worker = must(Worker::create(model));
  must(worker.restore_state(saved));
  CHECK(draw() == expected);
}

TEST_CASE_FIXTURE(Noise, "random: with its stream, an agent draws the same alone and in a batch") {
  const uint64_t agents[] = {40, 7, 1000, 3};
  worker.set_random_streams(agents);
  const Tensors together = draw();
  CHECK(together[0].rows(0, 1) != together[0].rows(1, 1));
  inputs = {floats({1, 9}, {0})};
  for (int row = 0; row < 4; ++row) {
    worker.seed(5);
    worker.set_random_streams({agents + row, 1});
    const Tensors alone = draw();
    for (size_t i = 0; i < alone.size(); ++i) CHECK(alone[i] == together[i].rows(row, 1));
  }
}

TEST_CASE("random: draws in and after a loop do not depend on how long other loops ran") {
  const Model model = imported(Onnx(R"((float[N,3] x) => (counted, inside, after) {
    counted = Loop<body = (int64[] i, bool[] go) => (again, n) { again = Identity(go) n = RandomUniform<shape=[1]>()
    }>(Gather(Shape(x), 0), _)
    noisy = Add(x, Mul(ReduceSum(counted), 0.0))
    inside = Loop<body = (int64[] j, bool[] on, float sum) => (more, next) {
      more = Identity(on) next = Add(sum, RandomNormalLike(noisy)) }>(2, _, noisy)
    after = RandomUniformLike(inside)
  })"));
  const Tensors alone = run(model, {floats({1, 3}, {0})});
  const Tensors together = run(model, {floats({4, 3}, {0})});
  CHECK(alone[1] == together[1].rows(0, 1));
  CHECK(alone[2] == together[2].rows(0, 1));
}

TEST_CASE("random: a row keeps its draws when the batch is not the first axis") {
  for (const std::string draw : {"RandomNormalLike(t)", "Bernoulli(t)", "Dropout(t, 0.5, bool{1})"}) {
    const Model model = imported(Onnx("(float[N,4,5] x) => (y) { t = Transpose<perm=[1,0,2]>(x) d = " + draw +
                                      " y = Transpose<perm=[1,0,2]>(d) }"));
    const Tensor together = run(model, {floats({3, 4, 5}, {0.5f})})[0];
    Worker worker = must(Worker::create(model));
    const uint64_t streams[] = {2};
    worker.set_random_streams(streams);
    CHECK_MESSAGE(run(worker, model, {floats({1, 4, 5}, {0.5f})})[0] == together.rows(2, 1), draw);
  }
}

TEST_CASE("random: each iteration of a loop draws anew") {
  const Model model = imported(Onnx(R"(() => (all) {
    all = Loop<body = (int64[] i, bool[] go) => (again, drawn) {
      again = Identity(go)
      drawn = RandomUniform<shape=[4]>()
    }>(2, _)
  })"));
  const Tensor all = run(model, {})[0];
  CHECK(all.rows(0, 1) != all.rows(1, 1));
}

}  // namespace
}  // namespace sennet::test

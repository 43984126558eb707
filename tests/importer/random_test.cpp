#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "support/models.h"

// Seeds are fixed, so these pass always or never. The bounds are those that a true generator keeps 9,999 times in
// 10,000.
namespace sennet::test {
namespace {

Tensors drawn(const std::string& graph, int opset = 17, const Tensors& inputs = {}, uint64_t seed = 1) {
  return run(imported(Onnx(graph, opset)), inputs, {.seed = seed});
}

/// Kolmogorov and Smirnov's test.
void check_distribution(std::vector<double> samples, const std::function<double(double)>& share_below) {
  std::sort(samples.begin(), samples.end());
  const auto count = static_cast<double>(samples.size());
  double distance = 0;
  for (size_t i = 0; i < samples.size(); ++i) {
    distance = std::max(distance, std::abs(share_below(samples[i]) - (static_cast<double>(i) + 0.5) / count));
  }
  CHECK(distance * std::sqrt(count) < 2.23);
}

void check_share(const Tensor& samples, double value, double chance) {
  const std::vector<double> values = samples.values<double>();
  const auto count = static_cast<double>(values.size());
  const auto hits = static_cast<double>(std::count(values.begin(), values.end(), value));
  CAPTURE(value);
  CHECK(std::abs(hits - chance * count) <= 3.9 * std::sqrt(count * chance * (1 - chance)));
}

/// Of standard normal samples.
void check_uncorrelated(const Tensor& a, const Tensor& b) {
  const std::vector<double> x = a.values<double>();
  const std::vector<double> y = b.values<double>();
  double sum = 0;
  for (size_t i = 0; i < x.size(); ++i) sum += x[i] * y[i];
  CHECK(std::abs(sum) < 3.9 * std::sqrt(x.size()));
}

TEST_CASE("RandomUniform is uniform between its bounds") {
  const auto samples =
      drawn("() => (y) { y = RandomUniform<shape=[100,500], low=-2.0, high=6.0>() }")[0].values<double>();
  CHECK(*std::min_element(samples.begin(), samples.end()) >= -2);
  CHECK(*std::max_element(samples.begin(), samples.end()) <= 6);
  check_distribution(samples, [](double x) { return (x + 2) / 8; });
}

TEST_CASE("RandomNormal is normal, with its mean and scale") {
  for (const std::string shape : {"[50000]", "[1,50000]", "[250,200]"}) {
    const Tensor y = drawn("() => (y) { y = RandomNormal<shape=" + shape + ", mean=3.0, scale=0.5>() }")[0];
    check_distribution(y.values<double>(), [](double x) { return std::erfc((3 - x) / 0.5 / std::sqrt(2)) / 2; });
  }
}

TEST_CASE("the Like operators take the shape of their input, and its type unless they name one") {
  const Tensors y = drawn("(float16[N,3] x) => (y, z) { y = RandomNormalLike(x) z = RandomUniformLike<dtype=1>(x) }",
                          17, {Tensor(DataType::float16, {5, 3})});
  CHECK(y[0].type == DataType::float16);
  CHECK(y[1].type == DataType::float32);
  CHECK(y[0].shape == Shape{5, 3});
  CHECK(y[1].shape == Shape{5, 3});
}

TEST_CASE("draws are independent between nodes, rows, runs and seeds") {
  const Model model = imported(Onnx(R"(() => (a, b) {
    a = RandomNormal<shape=[2,10000], seed=4.0>()
    b = RandomNormal<shape=[2,10000], seed=4.0>()
  })"));
  Worker worker = must(Worker::create(model));
  const Tensors first = run(worker, model, {});
  check_uncorrelated(first[0], first[1]);
  check_uncorrelated(first[0].rows(0, 1), first[0].rows(1, 1));
  check_uncorrelated(first[0], run(worker, model, {})[0]);
  check_uncorrelated(first[0], run(model, {}, {.seed = 1})[0]);
  CHECK(run(model, {}) == first);
  check_uncorrelated(drawn("() => (y) { y = RandomNormal<shape=[9999], seed=1.0>() }")[0],
                     drawn("() => (y) { y = RandomNormal<shape=[9999], seed=2.0>() }")[0]);
}

TEST_CASE("Bernoulli gives 1 with the chance of its input") {
  const Tensor y = drawn("() => (y) { y = Bernoulli<dtype=9>(Expand(float[3,1]{0,0.3,1}, [3,20000])) }")[0];
  CHECK(y.type == DataType::boolean);
  check_share(y.rows(0, 1), 1, 0);
  check_share(y.rows(1, 1), 1, 0.3);
  check_share(y.rows(2, 1), 1, 1);
}

TEST_CASE("Multinomial draws classes by the softmax of each row, and never a masked one") {
  const std::vector<float> chances = {0.1f, 0.2f, 0.3f, 0.4f, 0, 0.75f, 0.25f, 0};
  std::vector<float> logits;
  for (const float chance : chances) logits.push_back(std::log(chance) + 100);
  const Tensor y =
      drawn("(float[N,4] x) => (y) { y = Multinomial<sample_size=20000>(x) }", 17, {floats({2, 4}, logits)})[0];
  REQUIRE(y.shape == Shape{2, 20000});
  CHECK(y.type == DataType::int32);
  for (int i = 0; i < 8; ++i) check_share(y.rows(i / 4, 1), i % 4, chances[i]);
}

TEST_CASE("Dropout drops its ratio in training, and scales the rest") {
  const std::string graph =
      "(float[N] x, bool[] training) => (y, mask) { y, mask = Dropout<seed=3>(x, 0.75, training) }";
  const Tensor x = floats({20000}, {2});
  const Tensors trained = drawn(graph, 13, {x, ints({}, {1}).cast(DataType::boolean)});
  check_share(trained[0], 8, 0.25);
  check_share(trained[0], 0, 0.75);
  CHECK(trained[0].cast(DataType::boolean) == trained[1]);

  const Tensors inferred = drawn(graph, 13, {x, Tensor(DataType::boolean, {})});
  CHECK(inferred[0] == x);
  check_share(inferred[1], 1, 1);
}

TEST_CASE("Dropout's old forms") {
  const Tensor x = floats({20000}, {2});
  check_share(drawn("(float[N] x) => (y) { y = Dropout<is_test=0>(x) }", 6, {x})[0], 4, 0.5);
  CHECK(drawn("(float[N] x) => (y) { y = Dropout<is_test=1, ratio=0.2>(x) }", 6, {x})[0] == x);
  const std::string with_mask = "(float[N] x) => (y, mask) { y, mask = Dropout(x) }";
  CHECK(drawn(with_mask, 7, {x}) == Tensors{x, floats({20000}, {1})});
  CHECK(drawn(with_mask, 10, {x})[1].type == DataType::boolean);
}

}  // namespace
}  // namespace sennet::test

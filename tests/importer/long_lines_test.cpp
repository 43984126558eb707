#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "support/models.h"

// Lines whose tiles and merges take several blocks or rounds, against the formulas in double.
namespace sennet::test {
namespace {

TEST_CASE("long lines: the softmax of short rows, of blocks of rows, and of a row whose merge takes two rounds") {
  for (const Shape& shape : {Shape{300, 6}, Shape{140, 16}, Shape{30, 320}, Shape{1, 530'000}}) {
    CAPTURE(shape);
    const Tensor x = random_tensor(shape, 1, -4, 4);
    std::vector<float> logarithms = x.values();
    std::vector<float> shares;
    for (auto row = logarithms.begin(); row != logarithms.end(); row += shape[1]) {
      double sum = 0;
      for (int64_t i = 0; i < shape[1]; ++i) sum += std::exp(double{row[i]});
      const double log_sum = std::log(sum);
      for (int64_t i = 0; i < shape[1]; ++i) {
        shares.push_back(static_cast<float>(std::exp(row[i] - log_sum)));
        row[i] = static_cast<float>(row[i] - log_sum);
      }
    }
    const Model model = imported(Onnx("() => (y, z) {}").input("x", shape).nodes("y = Softmax(x) z = LogSoftmax(x)"));
    const Tensors results = run(model, {x});
    CHECK(difference(results[0], floats(shape, shares), {.absolute = 0}) == "");
    CHECK(difference(results[1], floats(shape, logarithms)) == "");
  }
}

TEST_CASE("long lines: a normalization whose merge takes two rounds") {
  // Halves of 1 and of 3 have a mean of 2 and a variance of 1, which neither round sees alone.
  constexpr int64_t kLength = 2'100'000;
  std::vector<float> values(kLength, 1);
  std::fill_n(values.begin(), kLength / 2, 3.0f);
  const Onnx onnx("(float[1,2100000] x) => (y) { y = LayerNormalization<epsilon=0.0>(x, float[1]{1}) }");
  const std::vector<float> result = run(imported(onnx), {floats({1, kLength}, values)})[0].values();
  CHECK(result.front() == doctest::Approx(1));
  CHECK(result.back() == doctest::Approx(-1));
}

TEST_CASE("long lines: a local response across more channels than a tile takes") {
  constexpr int64_t kChannels = 9000;
  const Tensor x = random_tensor({2, kChannels, 1}, 1);
  const std::vector<float> values = x.values();
  std::vector<float> expected;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    double squares = 0;
    for (int64_t j = std::max<int64_t>(i - 1, 0); j <= i + 2; ++j) {
      if (j / kChannels == i / kChannels) squares += values[j] * values[j];
    }
    expected.push_back(static_cast<float>(values[i] / std::pow(1 + squares / 2, 0.75)));
  }
  const Model model = imported(Onnx("(float[2,9000,1] x) => (y) { y = LRN<size=4, alpha=2.0>(x) }"));
  CHECK(difference(run(model, {x})[0], floats(x.shape, expected)) == "");
}

}  // namespace
}  // namespace sennet::test

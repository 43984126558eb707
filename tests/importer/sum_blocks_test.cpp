#include <doctest/doctest.h>

#include "support/models.h"

// Deep products sum their terms in blocks.
namespace sennet::test {
namespace {

constexpr int64_t kDeepTerms = 2304;
/// Adding 1 to it changes nothing, while adding a block of ones is exact.
constexpr float kAbsorbing = 1 << 25;

/// Rows of ones that start with kAbsorbing. One chain of sums would lose all the ones, and blocks only those of the
/// first.
Tensor absorbing_rows(int64_t rows) {
  std::vector<float> values(rows * kDeepTerms, 1);
  for (int64_t row = 0; row < rows; ++row) values[row * kDeepTerms] = kAbsorbing;
  return floats({rows, kDeepTerms}, values);
}

TEST_CASE("sum blocks: small terms survive a large one, whatever the batch and the way to compute it") {
  const std::pair<std::string, float> graphs_and_blocks[] = {
      {"(float[N,2304] x) => (y) { y = MatMul(x, float[2304,40]{1}) }", 128},
      {"(float[N,2304] x) => (y) { y = Flatten(Conv(Reshape(x, [0,2304,1,1]), float[40,2304,1,1]{1})) }", 128},
      {"(float[N,2304] x) => (y) { y = Flatten(Conv(Reshape(x, [0,768,3]), float[40,768,3]{1})) }", 64},
  };
  for (const auto& entry : graphs_and_blocks) {
    for (const bool optimize : {false, true}) {
      const Model model = imported(Onnx(entry.first), {.optimize = optimize});
      for (const int64_t rows : {1, 3, 70}) {
        INFO(entry.first, " at ", rows);
        CHECK(run(model, {absorbing_rows(rows)})[0] == floats({rows, 40}, {kAbsorbing + kDeepTerms - entry.second}));
      }
    }
  }
}

TEST_CASE("sum blocks: the bias, a residual and a clamp each count once") {
  for (const int64_t rows : {1, 30}) {
    Onnx onnx("() => (y) { y = Clip(Add(Gemm(x, float[900,20]{1}, float[20]{5}), r), 0.0, 1000.0) }");
    const Model model = imported(onnx.input("x", {rows, 900}).input("r", {rows, 20}));
    CHECK(layer_types(model) == "Dense");
    // Without the residual, the sum would be clamped to 0 on the way.
    CHECK(run(model, {floats({rows, 900}, {-1}), floats({rows, 20}, {1000})})[0] == floats({rows, 20}, {105}));
    CHECK(run(model, {floats({rows, 900}, {2}), floats({rows, 20}, {-7})})[0] == floats({rows, 20}, {1000}));
  }
}

}  // namespace
}  // namespace sennet::test

#include <doctest/doctest.h>

#include <cmath>

#include "support/models.h"

// Graphs on which a rewrite that is equal in exact arithmetic would give other numbers.
namespace sennet::test {
namespace {

constexpr int64_t kImageSide = 24;
constexpr int64_t kPatchSide = 9;

/// 16 channels that are 1 in the top left corner and 0 elsewhere.
Tensor patch_image() {
  std::vector<float> pixels(16 * kImageSide * kImageSide);
  for (size_t index = 0; index < pixels.size(); ++index)
    pixels[index] = index / kImageSide % kImageSide < kPatchSide && index % kImageSide < kPatchSide ? 1 : 0;
  return floats({1, 16, kImageSide, kImageSide}, pixels);
}

/// How many of the outputs that lie over 2 pixels from the patch differ from `expected`.
int wrong_beside_the_patch(const std::string& body, float expected) {
  const Onnx onnx("(float[1,16,24,24] x) => (y) { c = Conv<pads=[1,1,1,1]>(x, random[16,16,3,3]{0.01,0.2}) " + body +
                  " }");
  const std::vector<float> result = run(imported(onnx), {patch_image()})[0].values();
  int wrong = 0;
  for (size_t index = 0; index < result.size(); ++index) {
    const bool is_far = index / kImageSide % kImageSide >= kPatchSide + 2 || index % kImageSide >= kPatchSide + 2;
    wrong += is_far && !(std::fabs(result[index] - expected) <= 1e-6f * std::fabs(expected));
  }
  return wrong;
}

TEST_CASE("a sum of zeros is 0 where a step or a pole follows") {
  const std::string mask = "Add(Conv<pads=[1,1,1,1]>(Sign(x), random[16,16,3,3]{0.01,0.2}), 0.00000001)";
  CHECK(wrong_beside_the_patch("y = Identity(c)", 0) > 0);  // So this convolution does get Winograd, if it may.
  CHECK(wrong_beside_the_patch("y = Sqrt(c)", 0) == 0);
  CHECK(wrong_beside_the_patch("y = Pow(Tanh(c), 0.45)", 0) == 0);
  CHECK(wrong_beside_the_patch("y = Log(Add(c, 0.00000001))", std::log(1e-8f)) == 0);
  CHECK(wrong_beside_the_patch("y = Sqrt(Sub(1.0, Exp(Neg(c))))", 0) == 0);
  CHECK(wrong_beside_the_patch("y = Div(c, " + mask + ")", 0) == 0);
  CHECK(wrong_beside_the_patch("y = Mul(c, Div(9.0, " + mask + "))", 0) == 0);
  CHECK(wrong_beside_the_patch("y = Sqrt(Conv(c, random[16,16,1,1]{0,1}))", 0) == 0);
  CHECK(wrong_beside_the_patch("y = Sign(Conv(Relu(c), random[16,16,1,1]))", 0) == 0);
  CHECK(wrong_beside_the_patch("y = Sign(Slice(Conv(c, random[2,16,1,1], [0.0,1.0]), [0], [1], [1]))", 0) == 0);
  CHECK(wrong_beside_the_patch("y = LpNormalization<axis=1>(c)", 0) == 0);
  CHECK(wrong_beside_the_patch("y = Cast<to=1>(ArgMax<axis=1>(c))", 0) == 0);
}

TEST_CASE("a sum over weights with a bias shields what comes before it from an edge") {
  const auto weight_bytes = [](const std::string& result) {
    const std::string body = "c = Conv(Relu(Conv(x, random[16,16,3,3])), random[16,16,1,1], random[16]) y = " + result;
    return imported(Onnx("(float[1,16,24,24] x) => (y) { " + body + " }")).weight_bytes();
  };
  CHECK(weight_bytes("Sqrt(c)") == weight_bytes("Abs(c)"));
}

TEST_CASE("an infinite input of a convolution reaches only the outputs that read it") {
  std::vector<float> pixels(16 * 40 * 40, 1);
  pixels[20 * 40 + 20] = 0;
  for (const int outputs : {1, 16}) {
    const std::string weights = "random[" + std::to_string(outputs) + ",16,3,3]{0.1,1}";
    const Model model = imported(Onnx("(float[1,16,40,40] x) => (y) { y = Conv(Log(x), " + weights + ") }"));
    const std::vector<float> result = run(model, {floats({1, 16, 40, 40}, pixels)})[0].values();
    CHECK(std::count(result.begin(), result.end(), -INFINITY) == 9 * outputs);
    CHECK(std::count(result.begin(), result.end(), 0.0f) == (38 * 38 - 9) * outputs);
  }
}

TEST_CASE("a huge input of a convolution leaves no noise in the outputs that do not read it") {
  std::vector<float> mask(24 * 24);
  mask[0] = -1e9f;
  std::vector<float> pixels(16 * 24 * 24, 1);
  pixels[0] = 1e-9f;
  const std::string conv = "Conv<pads=[1,1,1,1]>(h, float[16,16,3,3]{0.125})";
  for (const std::string& body : {
           "h = Add(x, mask) y = " + conv,
           "h = Where(Less(x, 0.5), -1000000000.0, x) y = " + conv,
           "h = Clip(Reciprocal(x), 0.0) y = " + conv,
           "last, all = Loop<body = (int64[] i, bool[] go, float[1,16,24,24] h) => (more, next, c) { more = "
           "Identity(go) "
           "next = Reciprocal(h) c = " +
               conv + " }>(2, _, x) y = Gather(all, 1)",
       }) {
    INFO(body);
    Onnx onnx("(float[1,16,24,24] x) => (y) { " + body + " }");
    onnx.constant("mask", floats({24, 24}, mask));
    const std::vector<float> result = run(imported(onnx), {floats({1, 16, 24, 24}, pixels)})[0].values();
    CHECK(result[3 * 24 + 3] == 16 * 9 * 0.125f);  // In the corner's square of 4 x 4, but outside its window.
    CHECK(result[2 * 24 + 2] == 16 * 9 * 0.125f);
  }
}

TEST_CASE("a mean is subtracted first wherever what follows would magnify its rounding") {
  constexpr int kInputs = 64;
  const std::vector<float> weights = random_floats(kInputs, 1);
  for (const float mean_size : {3.0f, 200.0f}) {
    const std::vector<float> means = random_floats(kInputs, 2, mean_size / 2, mean_size);
    std::vector<float> inputs = random_floats(kInputs, 3, -1e-4f, 1e-4f);
    double sum = 0;
    for (int index = 0; index < kInputs; ++index) {
      inputs[index] += means[index];
      sum += (double{inputs[index]} - means[index]) * weights[index];
    }
    for (const std::string formula : {
             "MatMul(Sub(x, mean), Mul(w, 3000.0))",
             "MatMul(Mul(Sub(x, mean), 3000.0), w)",
             "MatMul(Mul(Sub(x, mean), 1.5), Mul(w, 2000.0))",
             "MatMul(MatMul(Sub(x, mean), w), float[1,1]{3000})",
             "MatMul(BatchNormalization<epsilon=0.0>(x, float[64]{3000}, float[64]{0}, mean, float[64]{1}), w)",
         }) {
      INFO(formula, " around ", mean_size);
      Onnx onnx("(float[1,64] x) => (y) { y = " + formula + " }");
      onnx.constant("mean", floats({kInputs}, means)).constant("w", floats({kInputs, 1}, weights));
      const Tensor expected = floats({1, 1}, {static_cast<float>(sum * 3000)});
      CHECK(difference(run(imported(onnx), {floats({1, kInputs}, inputs)})[0], expected) == "");
    }
  }
}

TEST_CASE("an epsilon behind a product survives in front of a pole") {
  const Onnx onnx("(float[1,2] x) => (y) { y = Log(Add(MatMul(x, float[2,1]{1,-1}), 0.00000001)) }");
  CHECK(difference(run(imported(onnx), {floats({1, 2}, {3, 3})})[0], floats({1, 1}, {std::log(1e-8f)})) == "");
}

TEST_CASE("narrow weights are rounded without the normalizer in front of them") {
  constexpr int kInputs = 48;
  constexpr int kOutputs = 32;
  const std::vector<float> weights = random_floats(kInputs * kOutputs, 1);
  const std::vector<float> normalized = random_floats(kInputs, 2);
  std::vector<float> deviations;
  std::vector<float> means;
  std::vector<float> inputs;
  std::vector<float> expected(kOutputs);
  for (int input = 0; input < kInputs; ++input) {
    deviations.push_back(std::ldexp(1.0f, input % 16 - 10));
    means.push_back(deviations.back() * 3);
    inputs.push_back(means.back() + normalized[input] * deviations.back());
    for (int output = 0; output < kOutputs; ++output)
      expected[output] += normalized[input] * weights[input * kOutputs + output];
  }
  Onnx onnx("(float[1,48] x) => (y) { y = MatMul(Div(Sub(x, mean), deviation), w) }");
  onnx.constant("mean", floats({kInputs}, means)).constant("deviation", floats({kInputs}, deviations));
  onnx.constant("w", floats({kInputs, kOutputs}, weights));
  // Four times the deviation of a sum of 48 errors of up to half a step.
  for (const auto& [format, step] : {std::pair{WeightFormat::int8, 1.0 / 127}, {WeightFormat::float16, 0x1p-11}}) {
    const Tensor result = run(imported(onnx, {.weights = format}), {floats({1, kInputs}, inputs)})[0];
    CHECK(difference(result, floats({1, kOutputs}, expected), {0, 5 * step}) == "");
  }
}

}  // namespace
}  // namespace sennet::test

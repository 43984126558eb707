#include <doctest/doctest.h>

#include <cmath>
#include <limits>
#include <numbers>

#include "support/models.h"

// Single operators at the edges of their types and shapes. Every graph runs with and without the passes.
namespace sennet::test {
namespace {

constexpr float kEndless = std::numeric_limits<float>::infinity();
constexpr float kLargestFloat = std::numeric_limits<float>::max();

Model imported_with_passes(const std::string& graph, int opset, bool optimize) {
  ImportOptions options;
  options.optimize = optimize;
  return imported(Onnx(graph, opset), options);
}

void check_gives(const std::string& graph, const Tensors& inputs, const Tensors& expected, Tolerance tolerance = {},
                 int opset = 25) {
  CAPTURE(graph);
  for (const bool optimize : {true, false}) {
    CAPTURE(optimize);
    CHECK(difference(run(imported_with_passes(graph, opset, optimize), inputs), expected, tolerance) == "");
  }
}

void check_run_fails(const std::string& graph, const Tensors& inputs, const char* message) {
  CAPTURE(graph);
  for (const bool optimize : {true, false})
    CHECK_THROWS_WITH(run(imported_with_passes(graph, 25, optimize), inputs), doctest::Contains(message));
}

Tensor float64s(const Shape& shape, const std::vector<double>& values) { return Tensor({values.data(), shape}); }

TEST_CASE("a convolution of an empty image reads its padding") {
  check_gives("(float[1,2,N] x) => (y) { y = Conv(Pad(x, [0,0,2,0,0,2]), random[2,2,3], [1.0,2]) }",
              {floats({1, 2, 0}, {})}, {floats({1, 2, 2}, {1, 1, 2, 2})});
  const std::string padded = "(float[1,16,H,W] x) => (y) { p = Pad(x, [0,0,2,2,0,0,2,2]) ";
  for (const char* conv :
       {"Conv(p, random[16,16,3,3], float[16]{7})", "Conv<group=16>(p, random[16,1,3,3], float[16]{7})"}) {
    check_gives(padded + "y = " + conv + "}", {floats({1, 16, 0, 9}, {})}, {floats({1, 16, 2, 11}, {7})});
    check_gives(padded + "y = " + conv + "}", {floats({1, 16, 9, 0}, {})}, {floats({1, 16, 11, 2}, {7})});
  }
  check_run_fails(R"((float[1,2,N] x) => (y) { y = Conv(Pad<mode="edge">(x, [0,0,2,0,0,2]), random[2,2,3]) })",
                  {floats({1, 2, 0}, {})}, "empty");
}

TEST_CASE("a Slice may leave nothing of a convolution") {
  const std::string conv = "(float[1,2,N] x) => (y) { c = Conv<pads=[2,2]>(x, random[3,2,3]) ";
  check_gives(conv + "y = Slice(c, [0], [-2], [2]) }", {floats({1, 2, 0}, {})}, {floats({1, 3, 0}, {})});
  check_gives(conv + "y = Slice(c, [2], [-2], [2]) }", {floats({1, 2, 1}, {1})}, {floats({1, 3, 0}, {})});
}

TEST_CASE("a measured 0 copies a size in Reshape") {
  const std::string swapped = "(float[A,B] x) => (y) { y = Shape(Reshape(x, Concat<axis=0>(Shape<start=1>(x), ";
  check_gives(swapped + "[0,3]))) }", {floats({4, 0}, {})}, {ints({3}, {4, 0, 3})});
  check_gives(swapped + "[-1]))) }", {floats({4, 0}, {})}, {ints({2}, {4, 0})});
  check_gives(swapped + "[-1]))) }", {floats({4, 2}, {1})}, {ints({2}, {2, 4})});
  check_gives("(float[A,B] x, float[C,D] z) => (y) { y = Shape(Reshape(x, Shape(z))) }",
              {floats({2, 3}, {1}), floats({0, 3}, {})}, {ints({2}, {2, 3})});
}

TEST_CASE("a bound that Clip lacks is the largest finite number") {
  const Tensor x = floats({3}, {-kEndless, 3, kEndless});
  check_gives("(float[3] x, float[] b) => (y, z, w) { y = Clip(x, 0.0) z = Clip(x, _, b) w = Clip(x) }",
              {x, floats({}, {2})},
              {floats({3}, {0, 3, kLargestFloat}), floats({3}, {-kLargestFloat, 2, 2}),
               floats({3}, {-kLargestFloat, 3, kLargestFloat})});
  check_gives("(float16[3] x) => (y) { y = Clip(x) }", {x.cast(DataType::float16)},
              {floats({3}, {-65504, 3, 65504}).cast(DataType::float16)});
}

TEST_CASE("Pow with a constant exponent has the edges of C's pow") {
  const std::vector<float> bases = {-kEndless, -kLargestFloat, -2, -1, -0.0f, 0, 1, 4, kEndless, std::nanf("")};
  for (const float exponent : {0.5f, -0.5f, 0.0f, 1.0f, -1.0f, 2.0f, -2.0f, 3.0f, 4.0f, 1.5f, -1.5f}) {
    std::vector<float> expected;
    for (const float base : bases) expected.push_back(std::pow(base, exponent));
    check_gives("(float[10] x) => (y) { y = Pow(x, " + std::to_string(exponent) + ") }", {floats({10}, bases)},
                {floats({10}, expected)});
  }
}

TEST_CASE("Pow keeps integers beyond 2^24 exact") {
  check_gives("(int64[5] x, float[5] e) => (y) { y = Pow(x, e) }",
              {ints({5}, {3, -7, 10, 25, 2}), floats({5}, {20, 11, 12, 0.5f, -1})},
              {ints({5}, {3486784401, -1977326743, 1000000000000, 5, 0})});
  check_gives("(float[2] x, int64[2] e) => (y) { y = Pow(x, e) }", {floats({2}, {-1}), ints({2}, {16777217, 16777218})},
              {floats({2}, {-1, 1})});
}

TEST_CASE("a shift to the right keeps the sign") {
  check_gives(R"((int64[4] x, int64[4] n) => (y) { y = BitShift<direction="RIGHT">(x, n) })",
              {ints({4}, {-8, -8, 8, 8}), ints({4}, {1, 64, 1, 64})}, {ints({4}, {-4, -1, 4, 0})});
}

TEST_CASE("Cast rounds to 4 bits, and a denormal is true") {
  check_gives("(float[5] x) => (y, z) { y = Cast<to=7>(Cast<to=22>(x)) z = Cast<to=7>(Cast<to=21>(x)) }",
              {floats({5}, {-2.7f, 0.6f, 1.5f, 2.5f, 6.8f})},
              {ints({5}, {-3, 1, 2, 2, 7}), ints({5}, {13, 1, 2, 2, 7})});
  const Tensors expected = {ints({4}, {0, 0, 1, 1}), ints({1, 2}, {2, 3})};
  const std::string body = "[4] x) => (y, z) { y = Cast<to=7>(Cast<to=9>(x)) z = NonZero(x) }";
  check_gives("(float" + body, {floats({4}, {0, -0.0f, 1e-40f, -1e-45f})}, expected);
  check_gives("(double" + body, {float64s({4}, {0, -0.0, 1e-310, -1e-60})}, expected);
}

TEST_CASE("Range counts in float64") {
  const std::string graph = "(double[] a, double[] b, double[] c) => (y) { y = Range(a, b, c) }";
  std::vector<double> hundredths;
  for (int i = 0; i < 100; ++i) hundredths.push_back(i * 0.01);
  const Tensor zero = float64s({}, {0});
  const Tensor one = float64s({}, {1});
  check_gives(graph, {zero, one, float64s({}, {0.01})}, {float64s({100}, hundredths)}, {0, 0});
  check_gives(graph, {one, zero, one}, {float64s({0}, {})});
  check_run_fails(graph, {zero, one, zero}, "the step is 0");
}

TEST_CASE("float64 keeps its digits on the way to an index") {
  const Tensor x = float64s({5}, {2 - 1e-12, -2 - 1e-12, 16777217.25, 16777217.5, 2});
  const auto check_indices = [&](const std::string& formula, const Tensor& expected) {
    check_gives("(double[5] x) => (y) { y = Cast<to=7>(" + formula + ") }", {x}, {expected});
  };
  check_indices("Floor(x)", ints({5}, {1, -3, 16777217, 16777217, 2}));
  check_indices("Ceil(x)", ints({5}, {2, -2, 16777218, 16777218, 2}));
  check_indices("Round(x)", ints({5}, {2, -2, 16777217, 16777218, 2}));
  check_indices("Abs(Neg(x))", ints({5}, {1, 2, 16777217, 16777217, 2}));
  check_indices("Clip(x, double{0})", ints({5}, {1, 0, 16777217, 16777217, 2}));
  check_indices("Less(x, double{2})", ints({5}, {1, 1, 0, 0, 0}));
  check_indices("Gather(Concat<axis=0>(x, Reshape(x, [5])), [0,7])", ints({2}, {1, 16777217}));
  check_indices("Relu(x)", ints({5}, {1, 0, 16777217, 16777217, 2}));
  check_indices("ReduceMax(x)", ints({1}, {16777217}));
  check_indices("ArgMax(x)", ints({1}, {3}));
  check_gives("(double[5] x) => (y, i) { y, i = TopK<largest=0>(x, [2]) }", {x},
              {float64s({2}, {-2 - 1e-12, 2 - 1e-12}), ints({2}, {1, 0})}, {0, 0});
}

TEST_CASE("FusedGemm takes Selu") {
  check_gives(R"((float[2,1] x) => (y) {
    y = com.microsoft.FusedGemm<activation="Selu", activation_alpha=2.0, activation_gamma=3.0>(x, float[1,1]{1}) })",
              {floats({2, 1}, {-1, 2})}, {floats({2, 1}, {6 * std::expm1(-1.0f), 6})});
}

TEST_CASE("sizes that only a run knows must split the whole axis") {
  const std::string inputs = "(float[N] x, int64[K] s) => (y) { ";
  const Tensor x = floats({5}, {1, 2, 3, 4, 5});
  for (const char* body : {"y, b, c = Split(x, s) }", "y = SequenceAt(SplitToSequence(x, s), 0) }"}) {
    check_gives(inputs + body, {x, ints({3}, {2, 0, 3})}, {floats({2}, {1, 2})});
    for (const std::vector<int64_t>& sizes :
         std::vector<std::vector<int64_t>>{{1, 1, 1}, {2, 2, 2}, {6, -1, 0}, {INT64_MAX, INT64_MAX, 7}})
      check_run_fails(inputs + body, {x, ints({3}, sizes)}, "add up");
  }
  check_run_fails(inputs + "y, b = Split(x, s) }", {x, ints({3}, {2, 3, 4})}, "one size");
  CHECK_THROWS_WITH(run(imported(Onnx("(float[N] x) => (y, z) { y, z = Split(x) }", 13)), {x}),
                    doctest::Contains("add up"));
}

/// PyTorch's `angle` of the parts `re` and `im`, as the output y.
constexpr const char* kExportedAngle = R"(
  a = Atan(Div(im, re))
  y = Where(Less(re, 0.0), Where(Greater(im, 0.0), Add(a, 3.14159274), Sub(a, 3.14159274)), a) })";

TEST_CASE("the phase of a spectrum is 0 in an empty bin and pi in a negative real one") {
  constexpr float kHalfTurn = std::numbers::pi_v<float>;
  // The spectra are (-4, 0, 0, 0) and (0, -2i, 0, 2i).
  const Tensor x = floats({2, 4, 1}, {-1, -1, -1, -1, 0, 1, 0, -1});
  const Tensor phases = floats({2, 4}, {kHalfTurn, 0, 0, 0, 0, -kHalfTurn / 2, 0, kHalfTurn / 2});
  for (const char* parts : {"s = DFT(x) re = Gather<axis=2>(s, 0) im = Gather<axis=2>(s, 1)",
                            "s = Squeeze(STFT<onesided=0>(x, 4, _, 4), [1]) r, i = Split<axis=2>(Mul(s, 0.5), [1,1]) "
                            "re = Squeeze(r, [2]) im = Squeeze(i, [2])",
                            "s = Cast<to=1>(Cast<to=10>(Transpose<perm=[2,0,1]>(DFT(x)))) "
                            "re = Squeeze(Slice(s, [0], [1]), [0]) im = Gather(s, 1)"}) {
    check_gives(std::string("(float[2,4,1] x) => (y) {") + parts + kExportedAngle, {x}, {phases});
    check_gives(std::string("() => (y) { x = float[2,4,1]{-1,-1,-1,-1,0,1,0,-1} ") + parts + kExportedAngle, {},
                {phases});
  }
}

TEST_CASE("the middle bin of a real signal has a phase of exactly 0 or pi") {
  const Tensor x = random_tensor({32, 20, 1}, 1);
  const std::vector<float> samples = x.values();
  std::vector<float> phases;
  for (int line = 0; line < 32; ++line) {
    double bin = 0;
    for (int i = 0; i < 20; i += 2) bin += samples[line * 20 + i] - samples[line * 20 + i + 1];
    phases.push_back(bin < 0 ? std::numbers::pi_v<float> : 0);
  }
  check_gives(std::string("(float[32,20,1] x) => (y) { s = Gather<axis=1>(DFT(x), 10) "
                          "re = Gather<axis=1>(s, 0) im = Gather<axis=1>(s, 1)") +
                  kExportedAngle,
              {x}, {floats({32}, phases)});
}

TEST_CASE("an angle of anything but a spectrum means what it says") {
  check_gives(std::string("(float[2] re, float[2] im) => (y) {") + kExportedAngle,
              {floats({2}, {0, -1}), floats({2}, {0})}, {floats({2}, {std::nanf(""), -std::numbers::pi_v<float>})});
}

TEST_CASE("Attention places its masks as ONNX says") {
  // All scores are equal, so a query gives the mean of the values that it sees.
  const auto check_means = [](const std::string& attributes, const std::string& more, const std::vector<float>& means) {
    check_gives("(float[1,1,3,1] q) => (y) { y = Attention<" + attributes +
                    ">(q, float[1,1,4,1]{1}, float[1,1,4,1]{1,3,8,20}" + more + ") }",
                {floats({1, 1, 3, 1}, {1})}, {floats({1, 1, 3, 1}, means)});
  };
  check_means("is_causal=1", "", {1, 2, 4});
  check_means("is_causal=1", ", _, _, _, [4]", {2, 4, 8});
  check_means("is_causal=1", ", _, _, _, [2]", {0, 1, 2});
  check_means("softcap=0.5", ", bool[3,4]{1,1,0,0, 0,0,0,0, 0,0,0,1}", {2, 0, 20});
  check_means("left_window_size=1, right_window_size=0", "", {1, 2, 5.5f});
  check_means("left_window_size=0, right_window_size=1", ", _, _, _, [4]", {5.5f, 14, 20});
}

TEST_CASE("Attention gives each stage of its scores") {
  const float capped = 2 * std::tanh(1.5f);
  const std::vector<float> stages[] = {{3, 3}, {capped, capped}, {capped, -kEndless}, {1, 0}};
  for (int mode = 0; mode < 4; ++mode) {
    check_gives("(float[1,1,2,1] q) => (s) { y, k, v, s = Attention<softcap=2.0, qk_matmul_output_mode=" +
                    std::to_string(mode) + ">(q, float[1,1,1,1]{1}, float[1,1,1,1]{1}, bool[2,1]{1,0}) }",
                {floats({1, 1, 2, 1}, {3})}, {floats({1, 1, 2, 1}, stages[mode])});
  }
}

TEST_CASE("attention that a graph spells out gives NaN for a row that is all masked") {
  check_gives("(float[1,2,2] x, float[2,2] m) => (y) { y = MatMul(Softmax(Add(MatMul(x, x), m)), x) }",
              {floats({1, 2, 2}, {1}), floats({2, 2}, {0, 0, -kEndless, -kEndless})},
              {floats({1, 2, 2}, {1, 1, std::nanf(""), std::nanf("")})});
}

}  // namespace
}  // namespace sennet::test

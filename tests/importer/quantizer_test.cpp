// What the quantizer makes of each kind of graph. quantizer_options_test.cpp has its report, options and errors.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "quantize/histogram.h"
#include "quantizing.h"

namespace sennet::test {
namespace {

/// Each lies on one of 256 levels from -2 in steps of 1/64, and both ends occur twice. So the right range loses
/// nothing. The second half mirrors the first, so that with an even first axis each channel has a mean of 0.
Tensor on_levels(const Shape& shape) {
  std::vector<float> values(shape.count());
  const size_t half = values.size() / 2;
  for (size_t i = 0; i < half; ++i) {
    values[i] = (static_cast<float>(i * 37 * (i % 7) % 255) - 127) / 64;
    values[half + i] = -values[i];
  }
  for (const size_t i : {size_t{0}, half - 1}) {
    values[i] = -2;
    values[half + i] = 127.0f / 64;
  }
  return floats(shape, values);
}

/// Weights whose channels along `axis` differ much in size, and the same after rounding each channel to 255 steps.
std::pair<Tensor, Tensor> weights_and_rounded(const Shape& shape, int axis) {
  int64_t inner = 1;
  for (int later = axis + 1; later < shape.rank(); ++later) inner *= shape[later];
  const auto channel = [&](size_t i) { return static_cast<int>(static_cast<int64_t>(i) / inner % shape[axis]); };
  std::vector<float> weights = random_floats(shape.count(), 3);
  std::vector<float> largest(shape[axis]);
  for (size_t i = 0; i < weights.size(); ++i) {
    // The third channel is dead.
    weights[i] = channel(i) == 2 ? 0 : std::ldexp(weights[i], -(channel(i) % 5));
    largest[channel(i)] = std::max(largest[channel(i)], std::fabs(weights[i]));
  }
  std::vector<float> rounded(weights.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    const float step = largest[channel(i)] / 127;
    rounded[i] = step > 0 ? std::nearbyint(weights[i] / step) * step : 0;
  }
  return {floats(shape, weights), floats(shape, rounded)};
}

TEST_CASE("the quantizer rounds each output channel's weights to 255 steps, and leaves the model's outputs unrounded") {
  struct Kind {
    const char* nodes;
    Shape input;
    Shape weights;
    int channel_axis;
  };
  for (const Kind& kind : {
           Kind{"y = MatMul(x, w)", {32, 70}, {70, 20}, 1},
           Kind{"y = Relu(Gemm<transB=1>(x, w, random[20]))", {32, 70}, {20, 70}, 0},
           Kind{"y = Conv<pads=[1,1,1,1], group=2>(x, w, random[6])", {2, 8, 9, 9}, {6, 4, 3, 3}, 0},
           Kind{"y = Conv(Pad<mode=\"reflect\">(x, [0,0,1,2,0,0,2,1]), w)", {2, 8, 9, 9}, {6, 8, 3, 3}, 0},
           Kind{"y = Conv<group=8>(x, w, random[8])", {2, 8, 9, 9}, {8, 1, 3, 3}, 0},
           Kind{"y = BatchNormalization(Conv(x, w), random[6], random[6], random[6], random[6]{0.5,2})",
                {2, 8, 9, 9},
                {6, 8, 1, 1},
                0},
           Kind{"y = ConvTranspose<strides=[2,2]>(x, w, random[6])", {2, 8, 9, 9}, {8, 6, 3, 3}, 1},
       }) {
    INFO(std::string(kind.nodes));
    const auto with = [&](const Tensor& weights) {
      return Onnx(Onnx().input("x", kind.input).outputs("y").nodes(kind.nodes).constant("w", weights));
    };
    const auto [weights, rounded] = weights_and_rounded(kind.weights, kind.channel_axis);
    const Tensors inputs = {on_levels(kind.input)};
    const Tensors expected = run(imported(with(rounded), {.optimize = false}), inputs);
    CHECK(difference(run(imported(with(weights)), inputs), expected, {1e-4, 1e-4}) != "");
    for (const bool optimize : {true, false}) {
      const Model model = Quantizing(with(weights), {inputs}, {.optimize = optimize}).quantize();
      CHECK(difference(run(model, inputs), expected, {1e-4, 1e-4}) == "");
      if (optimize) CHECK(count_layers(model, "QuantizedDense") + count_layers(model, "QuantizedConv") == 1);
    }
  }
}

TEST_CASE("the bias makes up for what rounded weights add on average") {
  struct Kind {
    const char* nodes;
    Shape input;
    Shape weights;
  };
  for (const Kind& kind : {Kind{"y = MatMul(x, w)", {1, 8}, {8, 20}}, Kind{"y = Gemm<transB=1>(x, w)", {1, 8}, {20, 8}},
                           Kind{"y = Conv<group=2>(x, w)", {1, 8, 3, 3}, {6, 4, 3, 3}},
                           Kind{"y = Conv<group=8>(x, w)", {1, 8, 3, 3}, {8, 1, 3, 3}}}) {
    INFO(std::string(kind.nodes));
    // Each channel has one value, which lies on a level and so is its own mean.
    std::vector<float> values;
    for (const float level : {255, 10, 200, 255, 0, 77, 130, 250})
      values.insert(values.end(), kind.input.count() / 8, level);
    const Onnx onnx = Onnx().input("x", kind.input).outputs("y").nodes(kind.nodes).random("w", kind.weights);
    Quantizing test(onnx, {{floats(kind.input, values)}});
    // Without the correction it is about 4e-3.
    CHECK(test.largest_error(test.quantize()) < 1e-5);
  }
}

TEST_CASE("a true 0 in front of a root stays one") {
  Quantizing test(Onnx("(float[N,8] x) => (y) { y = Sqrt(MatMul(x, random[8,20]{0,1})) }"),
                  random_samples(2, {16, 8}, 0, 1));
  CHECK(run(test.quantize(), {floats({1, 8}, {0})})[0] == floats({1, 20}, {0}));
  CHECK(test.float_layers() == "");
}

TEST_CASE("a model with nothing to quantize gets a warning") {
  Quantizing test(Onnx("(float[N,8] x) => (y) { y = Relu(Softmax(x)) }"), random_samples(1, {2, 8}));
  CHECK(test.quantize().warning(0).starts_with("no layer is quantized"));
  CHECK(test.reported_errors.at("y") == 0);
}

TEST_CASE("dynamic quantization finds the range of each run, in the Dense layers that are large enough") {
  const auto [weights, rounded] = weights_and_rounded({128, 64}, 1);
  const auto with = [](const Tensor& matrix) {
    Onnx onnx("(float[N,128] x) => (y, z) { y = MatMul(x, w) z = MatMul(x, random[128,4]) }");
    return Onnx(onnx.constant("w", matrix));
  };
  Quantizing test(with(weights), {}, {.quantize = {.mode = QuantizeMode::dynamic}});
  const Model model = test.quantize();
  REQUIRE(test.layers.size() == 1);
  CHECK(test.layers[0].name == "y");
  CHECK(test.reported_errors.empty());

  for (const float gain : {1.0f, 1024.0f}) {
    std::vector<float> levels = on_levels({4, 128}).values();
    for (float& value : levels) value *= gain;
    // Less than half a step, which rounding takes away again.
    std::vector<float> values = levels;
    for (float& value : values) value += std::fabs(value) < gain ? gain / 200 : 0;
    const Tensors got = run(model, {floats({4, 128}, values)});
    CHECK(difference(got[0], run(imported(with(rounded)), {floats({4, 128}, levels)})[0], {1e-4, 1e-4 * gain}) == "");
    CHECK(got[1] == run(test.exact, {floats({4, 128}, values)})[1]);
  }
}

constexpr const char* kSmallNetwork = R"((float[N,3,H,W] x) => (y) {
  a = MaxPool<kernel_shape=[2,2], strides=[2,2]>(Relu(Conv<pads=[1,1,1,1]>(x, random[16,3,3,3], random[16])))
  b = HardSwish(Conv<pads=[1,1,1,1], group=16>(a, random[16,1,3,3]{-0.3,0.3}, random[16]))
  gate = Sigmoid(Conv(GlobalAveragePool(b), random[16,16,1,1]{-0.2,0.2}))
  c = Relu(Add(a, Conv(Mul(b, gate), random[16,16,1,1]{-0.3,0.3})))
  up = Resize<mode="nearest">(AveragePool<kernel_shape=[2,2], strides=[2,2]>(c), _, [1.0,1,2,2])
  d = Clip(Conv(Concat<axis=1>(c, up), random[16,32,1,1]{-0.3,0.3}), 0.0, 6.0)
  y = Gemm(Flatten(GlobalAveragePool(d)), random[16,10])
})";

TEST_CASE("a quantized network stays close to float at any size, and its asset does not depend on the samples' order") {
  Quantizing test(Onnx(kSmallNetwork), random_samples(3, {2, 3, 12, 12}));
  test.samples.push_back({random_tensor({1, 3, 8, 16}, 7)});
  const Model model = test.quantize();
  CHECK(test.layers.size() == 6);
  // It never leaves 8 bits.
  INFO(layer_types(model));
  CHECK(count_layers(model, "Quantize") == 1);
  for (const char* type : {"Dequantize", "Conv", "Dense", "Elementwise"}) CHECK(count_layers(model, type) == 0);
  CHECK(test.float_layers() == "");
  CHECK(test.reported_errors.at("y") == doctest::Approx(test.largest_error(model)));

  std::reverse(test.samples.begin(), test.samples.end());
  CHECK(std::ranges::equal(test.quantize().bytes(), model.bytes()));

  test.samples = {{random_tensor({3, 3, 16, 12}, 8)}};
  CHECK(test.largest_error(model) < 0.02);
  CHECK(test.largest_error(model) > 1e-4);
}

TEST_CASE("a normalizer is not folded into the layer that is to round its input") {
  // Raw, the first feature would take up the whole range.
  const Onnx onnx("(float[N,2] x) => (y) { y = MatMul(Mul(x, [0.01,1.0]), random[2,16]) }");
  std::vector<float> values = random_floats(128, 1);
  for (size_t i = 0; i < values.size(); i += 2) values[i] *= 100;
  Quantizing test(onnx, {{floats({64, 2}, values)}});
  CHECK(test.largest_error(test.quantize()) < 0.015);
}

TEST_CASE("calibration carries the state from sample to sample") {
  // The state is 0 in the first run, and grows to about 10.
  const Onnx onnx(R"((float[1,16] x, float[1,16] sum_in) => (y, sum_out) {
    sum_out = Add(x, sum_in)
    y = MatMul(sum_in, random[16,16])
  })");
  Quantizing test(onnx, random_samples(20, {1, 16}, 0, 1), {.auto_state = true});
  const Model model = test.quantize();
  CHECK(test.float_layers() == "");
  CHECK(test.largest_error(model) < 0.015);
  CHECK(test.reported_errors.at("y") == doctest::Approx(test.largest_error(model)));
  CHECK(test.reported_errors.at("sum_out") == 0);

  // A sample may also set it.
  test.samples = {{random_tensor({1, 16}, 1), random_tensor({1, 16}, 2, -50, 50)}};
  CHECK(test.largest_error(test.quantize()) < 0.015);
}

TEST_CASE("calibration sees every pass of a loop") {
  // The carried value grows up to the middle pass, and then shrinks.
  const Onnx onnx(R"((float[4,16] x, int64[] trips) => (all) {
    last, all = Loop<body = (i, c, v) => (c, next, product) {
      next = Mul(v, Gather([4.0,4,0.25,0.25,1], i))
      product = MatMul(v, random[16,16])
    }>(trips, bool{1}, x)
  })");
  Quantizing test(onnx, {{random_tensor({4, 16}, 1), ints({}, {5})}});
  const Model model = test.quantize();
  CHECK(test.float_layers() == "");
  CHECK(test.largest_error(model) < 0.015);
  CHECK(test.largest_error(model) > 1e-4);
}

TEST_CASE("a layer stays float32, with a warning, where the samples give no range") {
  const Onnx onnx(R"((float[4,16] x, bool[] c) => (y) {
    h = Relu(MatMul(x, random[16,16]))
    y = If<then_branch = () => (t) { t = MatMul(h, random[16,8]) },
           else_branch = () => (e) { e = MatMul(Exp(h), random[16,8]) }>(c)
  })");
  const Tensor yes = ints({}, {1}).cast(DataType::boolean);
  const Tensor no = ints({}, {0}).cast(DataType::boolean);
  Quantizing test(onnx, {{random_tensor({4, 16}, 1), yes}});
  Model model = test.quantize();
  CHECK(test.float_layers() == "e ");
  CHECK(model.warning(0) == "node 'e': it stays float32, since the samples never reach it");

  test.samples.push_back({random_tensor({4, 16}, 2), no});
  model = test.quantize();
  CHECK(test.float_layers() == "");
  CHECK(model.warning_count() == 0);
  CHECK(test.largest_error(model) < 0.05);

  const Onnx dense("(float[1,4] x) => (y) { y = MatMul(x, random[4,4]) }");
  for (const auto& [value, words] :
       {std::pair{0.0f, "only zeros"}, {INFINITY, "an infinity"}, {NAN, "a NaN"}, {-1e30f, "huge values"}}) {
    Quantizing flawed(dense, {{floats({1, 4}, {value, 0, 0, 0})}});
    model = flawed.quantize();
    CHECK(model.warning(0).find(words) != std::string_view::npos);
    CHECK(model.warning(1).starts_with("no layer is quantized"));
    const Tensors inputs = {random_tensor({1, 4}, 1)};
    CHECK(run(model, inputs) == run(flawed.exact, inputs));
  }
}

TEST_CASE("a range cuts off what costs less than coarser steps would") {
  using importer::Histogram;
  const std::vector<float> edges = Histogram::edges();
  Histogram even;
  even.add(random_floats(10'000, 1, -16, 6));
  // There is room beyond the samples, unless they show a bound.
  CHECK(even.best_range(edges).low == -18);
  even.add(std::vector{-16.0f, 6.0f, -16.0f, 6.0f});
  CHECK(even.best_range(edges).low == -16);
  CHECK(even.best_range(edges).high == 6);

  // A hard swish gives 0 for all that lies below -3.
  std::vector<float> response = edges;
  for (float& x : response) x *= std::clamp(x / 6 + 0.5f, 0.0f, 1.0f);
  CHECK(even.best_range(response).low == doctest::Approx(-3).epsilon(0.05));
  CHECK(even.best_range(response).high == 6);

  // One in a hundred million.
  Histogram many;
  many.add(random_floats(1500, 1, 0, 1));
  for (int doubling = 0; doubling < 16; ++doubling) many.add(Histogram(many));
  many.add(std::vector{10.0f});
  CHECK(many.best_range(edges).low == 0);
  CHECK(many.best_range(edges).high < 6);
  CHECK(many.best_range(edges).high >= 1);
}

}  // namespace
}  // namespace sennet::test

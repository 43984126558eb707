#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "support/models.h"

namespace sennet::test {
namespace {

constexpr WeightFormat kNarrow[] = {WeightFormat::float16, WeightFormat::int8};
constexpr int kChannels = 40;

/// Channels whose sizes run from far below the range of float16 to far above it.
std::vector<float> spread_weights(bool channels_are_rows) {
  std::vector<float> weights = random_floats(int64_t{kChannels} * kChannels, 1);
  for (int i = 0; i < kChannels * kChannels; ++i)
    weights[i] = std::ldexp(weights[i], 2 * (channels_are_rows ? i / kChannels : i % kChannels) - kChannels);
  return weights;
}

/// Each weight must be within half a step, where a step is a share of its channel's largest.
void check_rounding(const std::vector<float>& got, const std::vector<float>& weights, WeightFormat format,
                    bool channels_are_rows) {
  const auto channel = [&](int i) { return channels_are_rows ? i / kChannels : i % kChannels; };
  std::vector<float> largest(kChannels);
  for (int i = 0; i < kChannels * kChannels; ++i)
    largest[channel(i)] = std::max(largest[channel(i)], std::fabs(weights[i]));
  double worst = 0;
  for (int i = 0; i < kChannels * kChannels; ++i)
    worst = std::max<double>(worst, std::fabs(got[i] - weights[i]) / largest[channel(i)]);
  const double half_step = format == WeightFormat::int8 ? 0.5 / 127 : 0x1p-11;
  CHECK(worst <= half_step + 0x1p-22);
  CHECK(worst > half_step / 8);
}

TEST_CASE("narrow weights of a product are rounded within their own output channel") {
  const std::vector<float> weights = spread_weights(false);
  std::vector<float> identity(weights.size());
  for (int i = 0; i < kChannels; ++i) identity[i * kChannels + i] = 1;
  Onnx onnx("(float[N,40] x) => (y) { y = MatMul(x, w) }");
  onnx.constant("w", floats({kChannels, kChannels}, weights));
  for (const WeightFormat format : kNarrow) {
    for (const bool optimize : {true, false}) {
      const Model model = imported(onnx, {.optimize = optimize, .weights = format});
      check_rounding(run(model, {floats({kChannels, kChannels}, identity)})[0].values(), weights, format, false);
    }
  }
}

TEST_CASE("a narrow embedding is rounded within each row") {
  const std::vector<float> weights = spread_weights(true);
  std::vector<int64_t> all(kChannels);
  for (int i = 0; i < kChannels; ++i) all[i] = i;
  Onnx onnx("(int64[N] x) => (y) { y = Gather(w, x) }");
  onnx.constant("w", floats({kChannels, kChannels}, weights));
  for (const WeightFormat format : kNarrow)
    check_rounding(run(imported(onnx, {.weights = format}), {ints({kChannels}, all)})[0].values(), weights, format,
                   true);
}

TEST_CASE("each kind of layer shrinks, and gives the same results where its weights lose nothing") {
  struct Kind {
    const char* graph;
    Shape weights;
    double int8_share = 0.32;
  };
  for (const Kind& kind : {
           Kind{"(float[1,300] x) => (y) { y = Relu(Gemm(x, w, random[140])) }", {300, 140}},
           Kind{"(float[1,64,9,9] x) => (y) { y = Add(x, Conv<pads=[1,1,1,1]>(x, w, random[64])) }", {64, 64, 3, 3}},
           Kind{"(float[2,96,17] x) => (y) { y = Conv<group=2>(x, w, random[60]) }", {60, 48, 15}},
           Kind{"(float[1,64,3,3] x) => (y) { y = ConvTranspose<group=2>(x, w, random[60]) }", {64, 30, 5, 5}},
           Kind{"(float[3,2,1] x) => (y, h, c) { y, h, c = LSTM<hidden_size=128>(x, random[1,512,1]{0,0}, w, "
                "random[1,1024]) }",
                {1, 512, 128},
                0.55},
       }) {
    INFO(std::string(kind.graph));
    // Clamping puts the largest weight into every channel, so that int8 takes steps of exactly 2^-10.
    std::vector<float> weights = random_floats(kind.weights.count(), 2, -160, 160);
    for (float& weight : weights) weight = std::clamp(std::round(weight), -127.0f, 127.0f) * 0x1p-10f;
    Onnx onnx(kind.graph);
    onnx.constant("w", floats(kind.weights, weights));
    const Model exact = imported(onnx, {.prefer_size = true});
    const Tensors inputs = random_inputs(exact);
    for (const WeightFormat format : kNarrow) {
      const Model narrow = imported(onnx, {.weights = format});
      CHECK(difference(run(narrow, inputs), run(exact, inputs)) == "");
      CHECK(layer_types(narrow) == layer_types(exact));
      CHECK(narrow.bytes().size() <= exact.bytes().size() * (format == WeightFormat::int8 ? kind.int8_share : 0.55));
    }
  }
}

TEST_CASE("weights of 4 bits are rounded within their own block, as well as even steps allow") {
  constexpr int kDepth = 77;
  constexpr int kBlock = 32;
  std::vector<float> identity(int64_t{kDepth} * kDepth);
  for (int i = 0; i < kDepth; ++i) identity[i * kDepth + i] = 1;
  // The second spread of sizes is too wide for float16 scales.
  for (const int spread : {0, 2}) {
    const auto size_at = [&](int i) {
      return std::ldexp(1.0f, spread * (i % kChannels - 20) - 2 * (i / kChannels / kBlock));
    };
    std::vector<float> weights = random_floats(int64_t{kDepth} * kChannels, 1);
    for (int i = 0; i < kDepth * kChannels; ++i) weights[i] *= size_at(i);
    Onnx onnx("(float[N,77] x) => (y) { y = MatMul(x, w) }");
    const Model model =
        imported(onnx.constant("w", floats({kDepth, kChannels}, weights)), {.weights = WeightFormat::int4});
    CHECK(layer_types(model) == "BlockDense");
    const std::vector<float> got = run(model, {floats({kDepth, kDepth}, identity)})[0].values();
    double squares = 0;
    for (int i = 0; i < kDepth * kChannels; ++i) squares += std::pow((got[i] - weights[i]) / size_at(i), 2);
    // 16 even steps across the range leave this much.
    CHECK(std::sqrt(squares / (kDepth * kChannels)) < 1.05 * (2.0 / 16) / std::sqrt(12.0));
  }
}

TEST_CASE("products and their tied tables take 4 bits, and other layers 8") {
  struct Kind {
    const char* graph;
    Shape weights;
    const char* layers;
    double share;
  };
  for (const Kind& kind : {
           Kind{"(float[3,300] x) => (y) { y = Relu(Gemm(x, w, random[144])) }", {300, 144}, "BlockDense", 0.15},
           Kind{
               "(float[1,96,3,3] x) => (y) { y = Conv(x, w) }", {64, 96, 1, 1}, "Transpose BlockDense Transpose", 0.15},
           Kind{"(int64[5] x) => (y) { y = Gemm<transB=1>(Gather(w, x), w) }",
                {208, 64},
                "GatherBlocks BlockDense",
                0.15},
           Kind{"(float[1,96,4,4] x) => (y) { y = Conv<strides=[2,2]>(x, w) }",
                {64, 96, 1, 1},
                "Transpose Conv Transpose",
                0.3},
           Kind{"(float[3,24] x) => (y) { y = MatMul(x, w) }", {24, 160}, "Dense", 0.4},
       }) {
    INFO(std::string(kind.graph));
    // Either type holds one magnitude and 0 exactly, or as good as.
    std::vector<float> weights = random_floats(kind.weights.count(), 2, -1.5f, 1.5f);
    for (float& weight : weights) weight = std::round(weight) * 7 / 64;
    Onnx onnx(kind.graph);
    onnx.constant("w", floats(kind.weights, weights));
    const Model exact = imported(onnx, {.prefer_size = true});
    const Model narrow = imported(onnx, {.weights = WeightFormat::int4});
    const Tensors inputs = random_inputs(exact);
    CHECK(difference(run(narrow, inputs), run(exact, inputs)) == "");
    CHECK(layer_types(narrow) == kind.layers);
    CHECK(narrow.weight_bytes() <= exact.weight_bytes() * kind.share);
  }
}

TEST_CASE("weights of 4 bits that are not finite stay float32") {
  std::vector<float> weights(1024, 0.1f);
  weights[0] = INFINITY;
  Onnx onnx("(float[1,32] x) => (y) { y = MatMul(x, w) }");
  onnx.constant("w", floats({32, 32}, weights));
  const Tensors ones = {floats({1, 32}, {1})};
  CHECK(run(imported(onnx, {.weights = WeightFormat::int4}), ones) == run(imported(onnx), ones));
}

TEST_CASE("weights that are not finite stay float32") {
  std::vector<float> weights(1024, 0.1f);
  weights[0] = INFINITY;
  Onnx onnx("(float[1,1] x) => (y) { y = MatMul(x, w) }");
  onnx.constant("w", floats({1, 1024}, weights));
  for (const WeightFormat format : kNarrow)
    CHECK(run(imported(onnx, {.weights = format}), {floats({1, 1}, {1})})[0].values() == weights);
}

}  // namespace
}  // namespace sennet::test

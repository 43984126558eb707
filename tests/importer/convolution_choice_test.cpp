#include <doctest/doctest.h>

#include <cmath>

#include "asset/asset.h"
#include "layers/params.h"
#include "optimized.h"

// The ways to compute a convolution, against the direct one, which the conformance cases hold against other runtimes.
namespace sennet::test {
namespace {

using runtime::ConvParams;
using runtime::WeightLayout;

/// Of the model's first Conv, and zeros if it has none.
ConvParams conv_params(const Model& model) {
  const runtime::Asset asset(model.bytes());
  for (size_t i = 0; i < asset.layers().size(); ++i) {
    if (asset.layer(i).type == runtime::LayerType::Conv) return asset.layer(i).as<ConvParams>();
  }
  return {};
}

/// Imported without optimization, and with each Conv's sums in one chain, as lanes across pixels take them.
Model direct_in_one_chain(const Onnx& onnx, WeightFormat weights = WeightFormat::float32) {
  const Model model = imported(onnx, {.optimize = false, .weights = weights});
  const runtime::Asset asset(model.bytes());
  std::vector<std::byte> bytes(model.bytes().begin(), model.bytes().end());
  for (size_t i = 0; i < asset.layers().size(); ++i) {
    const runtime::Layer layer = asset.layer(i);
    if (layer.type != runtime::LayerType::Conv || layer.as<ConvParams>().sum_block == 0) continue;
    const std::byte* block = std::as_bytes(layer.params).data() + offsetof(ConvParams, sum_block);
    std::fill_n(bytes.begin() + (block - model.bytes().data()), sizeof(int64_t), std::byte{0});
  }
  return must(Model::copy(bytes));
}

/// Whole steps with the largest in every channel, which float16 and int8 hold exactly.
Tensor stepped_weights(const Shape& shape) {
  std::vector<float> weights = random_floats(shape.count(), 2, -200, 200);
  for (float& weight : weights) weight = std::clamp(std::round(weight), -127.0f, 127.0f) * 0x1p-10f;
  return floats(shape, weights);
}

TEST_CASE("lanes across pixels give the bits of the direct convolution") {
  struct Kind {
    const char* input;
    const char* body;
  };
  for (const Kind& kind : {
           Kind{"2,16,21,37", "Relu(Conv<pads=[2,2,2,2]>(x, random[3,16,5,5], random[3]))"},
           Kind{"1,3,41,90", "Tanh(Conv<pads=[3,3,3,3], strides=[2,2]>(x, random[5,3,7,7], random[5]))"},
           Kind{"1,1,30,70", "Conv<dilations=[2,3], strides=[3,1]>(x, random[2,1,5,5])"},
           Kind{"1,8,19,101", "Conv<auto_pad=\"SAME_LOWER\", strides=[1,2], dilations=[1,3]>(x, random[4,8,4,8])"},
           Kind{"1,4,20,33", "Conv(Pad<mode=\"reflect\">(x, [0,0,4,3,0,0,2,4]), random[3,4,7,7])"},
           Kind{"1,20,17,30", "Add(x, Conv<group=5, pads=[1,1,1,1]>(x, random[20,4,3,3], random[20]))"},
           Kind{"1,6,17,30", "Conv<group=6, pads=[2,2,2,2]>(x, random[18,1,5,5])"},
           Kind{"3,9,2000", "Conv<pads=[9,2]>(x, random[1,9,15], random[1])"},
           Kind{"1,5,4,9,31", "Conv<pads=[1,1,2,1,1,2], dilations=[2,1,1]>(x, random[6,5,2,3,5])"},
       }) {
    INFO(std::string(kind.body));
    const Onnx onnx(std::string("(float[") + kind.input + "] x) => (y) { y = " + kind.body + " }");
    const Model model = imported(onnx);
    const Tensors inputs = random_inputs(model);
    CHECK(conv_params(model).across_pixels);
    CHECK(run(model, inputs)[0].values() == run(direct_in_one_chain(onnx), inputs)[0].values());
  }
}

TEST_CASE("lanes across pixels serve any size, and narrow weights") {
  Onnx onnx("(float[1,12,H,W] x) => (y) { y = Conv<pads=[2,2,2,2], group=2>(x, w, random[6]) }");
  onnx.constant("w", stepped_weights({6, 6, 5, 5}));
  for (const WeightFormat format : {WeightFormat::float32, WeightFormat::float16, WeightFormat::int8}) {
    const Model model = imported(onnx, {.weights = format});
    const Model direct = direct_in_one_chain(onnx, format);
    CHECK(conv_params(model).across_pixels);
    for (const int size : {0, 1, 3, 4, 17, 50}) {
      const Tensors inputs = random_inputs(model, 1, size);
      CHECK(run(model, inputs)[0].values() == run(direct, inputs)[0].values());
    }
  }
}

TEST_CASE("narrow weights keep Winograd, and stay small") {
  struct Kind {
    const char* input;
    Shape weights;
    WeightLayout layout;
  };
  // The first three are transformed whole, and the others in pieces with ragged ends.
  for (const Kind& kind : {
           Kind{"2,32,26,23", {48, 32, 3, 3}, WeightLayout::winograd4},
           Kind{"1,64,8,8", {64, 64, 3, 3}, WeightLayout::winograd2},
           Kind{"1,40,18,17", {48, 40, 5, 5}, WeightLayout::winograd2_of_5x5},
           Kind{"1,70,18,17", {77, 70, 3, 3}, WeightLayout::winograd4},
           Kind{"1,150,8,8", {78, 150, 3, 3}, WeightLayout::winograd2},
       }) {
    INFO(std::string(kind.input));
    Onnx onnx(std::string("(float[") + kind.input + "] x) => (y) { y = Relu(Conv(x, w, b)) }");
    onnx.constant("w", stepped_weights(kind.weights)).random("b", {kind.weights[0]});
    const Model direct = imported(onnx, {.prefer_size = true});
    const Tensors inputs = random_inputs(direct);
    const Tensors expected = run(direct, inputs);
    for (const WeightFormat format : {WeightFormat::float16, WeightFormat::int8}) {
      const Model narrow = imported(onnx, {.weights = format});
      CHECK(conv_params(narrow).layout == kind.layout);
      CHECK(narrow.weight_bytes() <= direct.weight_bytes() * (format == WeightFormat::int8 ? 0.27 : 0.51));
      CHECK(rounding_difference(run(narrow, inputs), expected) == "");
    }
  }
}

TEST_CASE("Winograd serves dilated windows, with a residual and a program, at any size") {
  for (const int dilation : {2, 3, 4, 5}) {
    const std::string d = std::to_string(dilation);
    const std::string conv = "Conv<dilations=[" + d + "," + d + "], pads=[" + d + "," + d + "," + d + "," + d + "]>";
    const std::string text =
        "(float[2,24,H,W] x) => (y) { y = Tanh(Add(" + conv + "(x, random[24,24,3,3]{-0.1,0.1}), x)) }";
    for (const int size : {1, 3, 17, 22}) {
      INFO(dilation, " ", size);
      CHECK(conv_params(Optimized(text, 17, {}, size).model).layout == WeightLayout::winograd4);
    }
  }
  const Optimized reflected(
      "(float[1,32,15,24] x) => (y) { y = Conv<dilations=[2,2]>(Pad<mode=\"reflect\">(x, [0,0,4,3,0,0,4,5]), "
      "random[48,32,5,5]{-0.1,0.1}) }");
  CHECK(conv_params(reflected.model).layout == WeightLayout::winograd2_of_5x5);
}

TEST_CASE("a float16 file's Winograd weights stay float16, and give the bits of transformed ones") {
  const std::string start = "(float[1,32,20,20] x) => (y) { y = Conv(x, ";
  const Tensor weights = stepped_weights({32, 32, 3, 3});
  const Model half = imported(Onnx(start + "Cast<to=1>(w)) }").constant("w", weights.cast(DataType::float16)));
  const Model full = imported(Onnx(start + "w) }").constant("w", weights));
  CHECK(half.weight_bytes() / (32 * 32) == 9 * sizeof(uint16_t));
  CHECK(full.weight_bytes() / (32 * 32) == 36 * sizeof(float));
  // An older release would take the taps for transformed weights.
  CHECK(runtime::Asset(half.bytes()).header().version == 3);
  CHECK(runtime::Asset(full.bytes()).header().version == 1);
  const Tensors inputs = random_inputs(half);
  CHECK(run(half, inputs)[0].values() == run(full, inputs)[0].values());
}

TEST_CASE("a transposed convolution is split into its phases, with any cropping, and keeps its activation") {
  for (const char* attributes :
       {"strides=[2,2]", "strides=[2,2], pads=[1,1,1,1]", "strides=[2,2], pads=[3,0,1,2], output_padding=[1,0]",
        "strides=[3,3], pads=[1,2,0,2], output_padding=[0,2]", "strides=[4,4]", "pads=[1,0,2,3]",
        "strides=[2,2], auto_pad=\"SAME_UPPER\"", "strides=[3,3], auto_pad=\"SAME_LOWER\""}) {
    for (const std::string sizes : {"23,26", "H,W"}) {
      INFO(std::string(attributes), " ", sizes);
      const Optimized split("(float[2,8," + sizes + "] x) => (y) { y = Tanh(Mul(ConvTranspose<" + attributes +
                            ">(x, random[8,3,4,4], random[3]), 0.1)) }");
      CHECK(count_layers(split.model, "ConvTranspose") == 0);
      CHECK(count_layers(split.model, "Elementwise") == 0);
    }
  }
  for (const char* attributes : {"strides=[8], pads=[4,4]", "strides=[5], pads=[11,0], output_padding=[4]",
                                 "strides=[2], pads=[0,16]", "strides=[4], output_shape=[169]"}) {
    INFO(std::string(attributes));
    const Optimized split(std::string("(float[2,8,40] x) => (y) { y = ConvTranspose<") + attributes +
                          ">(x, random[8,5,16], random[5]) }");
    CHECK(count_layers(split.model, "ConvTranspose") == 0);
  }
}

TEST_CASE("a transposed convolution is split where its weights leave a tile few pixels, as a vocoder's do") {
  const Optimized split(
      "(float[1,128,20] x) => (y) { y = ConvTranspose<strides=[8], pads=[4,4]>(x, random[128,96,16]) }");
  CHECK(count_layers(split.model, "ConvTranspose") == 0);
}

TEST_CASE("a transposed convolution gets no taps that are zero if its input may be infinite") {
  const auto is_split = [](const std::string& input, const std::string& taps) {
    const std::string body = "y = ConvTranspose<strides=[2,2]>(" + input + ", random[8,3," + taps + "])";
    return count_layers(imported(Onnx("(float[1,8,20,20] x) => (y) { " + body + " }")), "ConvTranspose") == 0;
  };
  CHECK(is_split("x", "3,3"));
  CHECK(is_split("Log(x)", "4,4"));
  CHECK(!is_split("Log(x)", "3,3"));
}

}  // namespace
}  // namespace sennet::test
